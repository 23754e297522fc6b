import type { VNode } from "preact";
import { formatJobTitle } from "../../actions/bulk";
import type { Job } from "../../api/types";
import { href } from "../../ui/route";
import { useStableRowOrder } from "../../ui/stable-rows";
import { Line } from "../../ui/Text";
import { When } from "../../ui/When";
import { JobState, Progress } from "./Progress";

export function JobTable({ jobs }: { jobs: Job[] }): VNode {
  const [rows, handlers] = useStableRowOrder(jobs, ({ job }) => job);
  return (
    <table {...handlers}>
      <thead>
        <tr>
          <th class="w-key">Job</th>
          <th class="w-name">State</th>
          <th class="w-name widest">Progress</th>
          <th class="w-name wide">By</th>
          <th class="wide">Note</th>
          <th class="figure">Started</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, item: job }) => (
          <tr key={key}>
            <td class="cut">
              <a href={href("job", { id: key })} title={job.subscriptions.join(", ")} data-row>
                {formatJobTitle(job)}
              </a>
            </td>
            <td class="cut">
              <JobState job={job} />
            </td>
            <td class="widest">
              <Progress job={job} />
            </td>
            <td class="cut wide">
              <Line of={job.by} />
            </td>
            <td class="cut wide">
              <Line of={job.note} />
            </td>
            <td class="figure quiet">{job.started_at && <When at={job.started_at} />}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
