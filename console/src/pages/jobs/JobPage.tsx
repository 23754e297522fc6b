import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { formatJobTitle, RateField, parseRate, failedCancellation } from "../../actions/bulk";
import { getClaimedName } from "../../actions/claimed-name";
import { getResultLabel } from "../../actions/kinds";
import { getBody, api, toApiError } from "../../api/client";
import { refresh, useLive } from "../../api/live";
import { useCanAct } from "../../api/ops";
import type { Job } from "../../api/types";
import { formatApproximateDuration } from "../../text/time";
import { formatNumber, toSentence } from "../../text/format";
import { useTitle, Loading } from "../../ui/parts";
import { href, type Params } from "../../ui/route";
import { useStore } from "../../ui/store";
import { Text } from "../../ui/Text";
import { When } from "../../ui/When";
import { JobEntries } from "./JobEntries";
import { JobState, Progress } from "./Progress";

function Controls({ job }: { job: Job }): VNode {
  const [rate, setRate] = useState(String(job.rate ?? ""));
  const [errorMessage, setErrorMessage] = useState("");
  const params = { path: { job: job.job } };
  const send = (request: Promise<Job>): void => {
    setErrorMessage("");
    request.then(refresh, (error: unknown) => setErrorMessage(toSentence(toApiError(error).message)));
  };
  const cancel = (): void =>
    send(getBody(api.POST("/v1/jobs/{job}/cancel", { params, body: { user: getClaimedName() } })));
  return (
    <form
      class="fields"
      onSubmit={(event) => {
        event.preventDefault();
        send(getBody(api.POST("/v1/jobs/{job}/rate", { params, body: { rate: parseRate(rate) } })));
      }}
    >
      <RateField rate={rate} onInput={setRate} />
      <button>Set rate</button>
      <p class="bad grow" role="alert">
        <Text of={errorMessage} />
      </p>
      <button type="button" onClick={cancel}>
        Cancel the rest
      </button>
    </form>
  );
}

function JobSummary({ job }: { job: Job }): VNode {
  return (
    <p class="outlook">
      {job.started_at ? "Started" : "Previewed"} by <Text of={job.by} /> <When at={job.started_at ?? job.created_at} />,
      in {job.subscriptions.join(", ")}.
      {job.state === "running" &&
        job.rate !== null &&
        ` At ${formatNumber(job.rate)} a second, at least ${formatApproximateDuration((1000 * job.unsent) / job.rate)} to go.`}
      {job.cancelled_by !== null && (
        <>
          {" "}
          Cancelled by <Text of={job.cancelled_by} />.
          {job.pending > 0 && " What was already sent will still take effect."}
        </>
      )}
    </p>
  );
}

function JobView({ job, params }: { job: Job; params: Params }): VNode {
  useTitle(formatJobTitle(job));
  const canAct = useCanAct();
  const results = ["done", "failed", "refused", "not_parked", "pending", "unsent"] as const;
  return (
    <>
      <header class="heading">
        <h1>{formatJobTitle(job)}</h1>
        <span role="status">
          <JobState job={job} />
        </span>
        {job.filter !== null && job.ended_at !== null && (
          <a href={href("entries", Object.fromEntries(new URLSearchParams(job.filter)))}>
            See what its filter matches now
          </a>
        )}
      </header>
      <JobSummary job={job} />
      <section class="panel job" aria-label="Progress">
        {job.note && (
          <p class="note">
            <Text of={job.note} lines />
          </p>
        )}
        <Progress job={job} />
        <dl>
          {results.map((result) => {
            const { text, tone } = getResultLabel(job.kind, result);
            return (
              <div>
                <dt>{text}</dt>
                <dd class={job[result] > 0 ? tone : "quiet"}>{formatNumber(job[result])}</dd>
              </div>
            );
          })}
        </dl>
        {canAct && job.state === "running" && <Controls job={job} />}
      </section>
      <JobEntries job={job} params={params} />
    </>
  );
}

export function JobPage({ params }: { params: Params }): VNode {
  const path = { job: params.id || "-" };
  const loaded = useLive(path, (signal) => getBody(api.GET("/v1/jobs/{job}", { params: { path }, signal })));
  const canRun = useStore(failedCancellation) === params.id && !loaded.data?.ended_at;
  return (
    <>
      {canRun && (
        <p class="bad strong" role="alert">
          Ops did not take your cancel, so this job may still run. If it does, cancel it here.
        </p>
      )}
      {loaded.data ? <JobView job={loaded.data} params={params} /> : <Loading loaded={loaded} />}
    </>
  );
}
