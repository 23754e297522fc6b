// The confirmation dialog of a bulk job. Ops fixes the set first, so the count that is shown is what the job touches.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { getBody, api, toApiError, generateId } from "../api/client";
import { useLive } from "../api/live";
import type { Job, JobEntry, JobKind, RetrySpec } from "../api/types";
import { formatApproximateDuration } from "../text/time";
import { formatCount, formatNumber, toSentence } from "../text/format";
import { getKey } from "../ui/entry";
import { Loading } from "../ui/parts";
import { href, navigate } from "../ui/route";
import { Store } from "../ui/store";
import { Line, Name, Text } from "../ui/Text";
import { getClaimedName } from "./claimed-name";
import { Confirm, getFormField, activeDialog, ScheduleFields, parseRetrySpec, defaultRetrySpec } from "./Confirm";
import { kinds } from "./kinds";

export type JobSelection = { ids: string[] } | { filter: string };

const sampleSize = 5;
/** Low enough not to overload a handler that has just recovered. */
const defaultRate = "100";

export const parseRate = (text: string): number | null => (text === "" ? null : Number(text));

export const formatJobTitle = (job: Job): string => `${kinds[job.kind].name}: ${formatCount(job.entries, "key")}`;

function formatConfirmLabel(job: Job): string {
  if (job.kind === "retry") return `Retry ${formatCount(job.entries, "key")}`;
  if (job.kind === "skip") return `Skip ${formatCount(job.entries, "record")}`;
  return job.kind === "skip_all"
    ? `Skip ${formatCount(job.records, "record")}`
    : `Change ${formatCount(job.entries, "key")}`;
}

function Preview({ job, sample }: { job: Job; sample: JobEntry[] }): VNode {
  if (job.entries === 0) return <p class="subject">None of these is stuck any longer.</p>;
  return (
    <div class="subject">
      <p>
        <strong>{formatCount(job.entries, "key")}</strong> holding {formatCount(job.records, "record")}, in{" "}
        {job.subscriptions.join(", ")}
      </p>
      <ul class="sample">
        {sample.map(({ id, entry }) => (
          <li>
            <span class="cut">{entry ? <Name of={getKey(entry)} what="key" /> : id}</span>
            <span class="code cut quiet">{entry && <Line of={entry.reason} />}</span>
          </li>
        ))}
      </ul>
      <p class="quiet">
        {job.entries > sample.length && `And ${formatNumber(job.entries - sample.length)} more. `}
        Keys that park from now on are not touched.
      </p>
    </div>
  );
}

/** The id of a confirmed job whose cancel request failed. The job's page shows the error. */
export const failedCancellation = new Store<string | null>(null);

/** Ops expires an unconfirmed job. A confirmed job may be starting, so its page must show the result. */
function cancelJob(job: string, confirmed: boolean): void {
  const request = api.POST("/v1/jobs/{job}/cancel", { params: { path: { job } }, body: { user: getClaimedName() } });
  getBody(request).catch(() => {
    if (confirmed) failedCancellation.set(job);
  });
  if (confirmed) navigate(href("job", { id: job }));
}

function BulkDialog(props: { job: string; kind: JobKind; selection: JobSelection; schedule?: RetrySpec }): VNode {
  const { job, kind, selection, schedule } = props;
  const path = { job };
  const [rate, setRate] = useState(defaultRate);
  const [errorMessage, setErrorMessage] = useState("");
  const [starting, setStarting] = useState(false);
  const stage = useRef<"previewed" | "confirmed" | "started">("previewed");

  const preview = useLive(
    job,
    async (signal) => {
      const body = { job, kind, ...selection, retry_spec: schedule, user: getClaimedName() };
      let created: Job;
      do created = await getBody(api.POST("/v1/jobs", { body, signal }));
      while (created.state === "preparing");
      const params = { path, query: { limit: sampleSize } };
      return { job: created, sample: (await getBody(api.GET("/v1/jobs/{job}/entries", { params, signal }))).entries };
    },
    { once: true },
  );
  useEffect(
    () => () => {
      if (stage.current !== "started") cancelJob(job, stage.current === "confirmed");
    },
    [],
  );

  const start = async (form: FormData): Promise<void> => {
    stage.current = "confirmed";
    setStarting(true);
    try {
      const body = { rate: parseRate(rate), note: getFormField(form, "note"), user: getClaimedName() };
      await getBody(api.POST("/v1/jobs/{job}/start", { params: { path }, body }));
      stage.current = "started";
      navigate(href("job", { id: job }));
    } catch (error) {
      const { message, retriable } = toApiError(error);
      setErrorMessage(toSentence(message) + (retriable ? " The job may yet start: confirm again, or cancel it." : ""));
    }
    setStarting(false);
  };

  const ready = preview.data?.job;
  const seconds = ready && Number(rate) > 0 ? ready.entries / Number(rate) : 0;
  return (
    <Confirm
      kind={kind}
      title={ready ? formatJobTitle(ready) : kinds[kind].name}
      confirm={ready?.entries ? formatConfirmLabel(ready) : null}
      busy={starting}
      onConfirm={(form) => void start(form)}
    >
      {preview.data ? <Preview {...preview.data} /> : <Loading loaded={preview} />}
      <div class="fields">
        <RateField rate={rate} onInput={setRate} />
        <p class="quiet">
          {seconds >= 2 && `At least ${formatApproximateDuration(seconds * 1000)}. You can change the rate as it runs.`}
        </p>
      </div>
      {errorMessage && (
        <p class="bad" role="alert">
          <Text of={errorMessage} />
        </p>
      )}
    </Confirm>
  );
}

export function RateField({ rate, onInput }: { rate: string; onInput: (rate: string) => void }): VNode {
  return (
    <label class="rate">
      Keys a second
      <input
        type="number"
        min={1}
        placeholder="No limit"
        value={rate}
        onInput={(e) => onInput(e.currentTarget.value)}
      />
    </label>
  );
}

export function openBulkDialog(kind: JobKind, selection: JobSelection): void {
  const preview = (schedule?: RetrySpec): void => {
    const job = generateId();
    activeDialog.set(<BulkDialog key={job} {...{ job, kind, selection, schedule }} />);
  };
  if (kind !== "set_retry_spec") return preview();
  activeDialog.set(
    <Confirm
      kind={kind}
      title={kinds[kind].name}
      confirm="Continue"
      onConfirm={(form) => preview(parseRetrySpec(form))}
      hideNote
    >
      <ScheduleFields from={defaultRetrySpec} />
    </Confirm>,
  );
}
