import type { VNode } from "preact";
import type { Job } from "../../api/types";
import { Badge, type Label } from "../../ui/parts";
import { formatCount } from "../../text/format";

export const countProblems = (job: Job): number => job.failed + job.refused + job.not_parked;

function getStateLabel(job: Job): Label {
  if (job.state === "running") return { text: "Running", tone: "busy" };
  if (job.state === "cancelled") return { text: "Cancelled", tone: "quiet" };
  if (job.state !== "finished") return { text: "Not started", tone: "quiet" };
  const problems = countProblems(job);
  if (problems === 0) return { text: "Finished", tone: "good" };
  return { text: `Finished, ${formatCount(problems, "problem")}`, tone: job.failed > 0 ? "bad" : "warn" };
}

export function JobState({ job }: { job: Job }): VNode {
  return <Badge {...getStateLabel(job)} />;
}

export function Progress({ job }: { job: Job }): VNode {
  const parts = { good: job.done, bad: job.failed, warn: job.refused + job.not_parked, busy: job.pending };
  return (
    <div
      class="progress"
      role="progressbar"
      aria-label="Answered"
      aria-valuemax={job.entries}
      aria-valuenow={job.done + countProblems(job)}
    >
      {Object.entries(parts).map(([tone, entries]) => (
        <span class={tone} style={{ width: `${(100 * entries) / Math.max(job.entries, 1)}%` }} />
      ))}
    </div>
  );
}
