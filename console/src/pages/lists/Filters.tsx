import type { VNode } from "preact";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import { status } from "../../api/ops";
import { formatLocalTime } from "../../text/time";
import { formatSubscriptionName } from "../../text/format";
import { getCurrentHref, navigate, type Params } from "../../ui/route";
import { useStore } from "../../ui/store";
import { Line } from "../../ui/Text";
import { parseFilter, isFiltered } from "./filter";

const getFilterHref = (changes: Params): string => getCurrentHref({ ...changes, after: undefined });

/** Live renders leave what is being typed alone; only a change of the address replaces it. */
function Input(props: {
  label: string;
  type?: string;
  value?: string;
  hint?: string;
  set: (renderTextFilter: string) => Params;
}): VNode {
  const show = (input: HTMLInputElement | null): void => {
    if (!input || input.dataset.shown === (props.value ?? "")) return;
    input.dataset.shown = props.value ?? "";
    // A date changes with each digit, and setting it would start its year again.
    if (input.type === "text" || input !== document.activeElement) input.value = input.dataset.shown;
  };
  return (
    <label>
      {props.label}
      <input
        ref={show}
        type={(props.type ?? "text") as "text"}
        class={props.value ? undefined : "unset"}
        placeholder={props.hint}
        spellcheck={false}
        onChange={(event) => navigate(getFilterHref(props.set(event.currentTarget.value)))}
      />
    </label>
  );
}

function TimeInput({ label, name, value }: { label: string; name: string; value?: string }): VNode {
  return (
    <Input
      label={label}
      type="datetime-local"
      value={value && formatLocalTime(Date.parse(value)).slice(0, -3)}
      set={(renderTextFilter) => ({ [name]: renderTextFilter ? new Date(renderTextFilter).toISOString() : undefined })}
    />
  );
}

/** A cause's id comes from a link, and means nothing to read. */
function CauseChip({ cause }: { cause: string }): VNode {
  const { data } = useLive(
    cause,
    (signal) => getBody(api.GET("/v1/causes", { params: { query: { cause, limit: 1 } }, signal })),
    { once: true },
  );
  return (
    <div class="field">
      Cause
      <span class="chip">
        <span class="code cut">
          <Line of={data?.causes[0]?.pattern ?? cause} />
        </span>
        <a href={getFilterHref({ cause: undefined })} aria-label="Remove the filter: Cause">
          ×
        </a>
      </span>
    </div>
  );
}

function SubscriptionChoice({ params: { service, subscription } }: { params: Params }): VNode {
  const known = useStore(status).data?.subscriptions.map(formatSubscriptionName) ?? [];
  const chosen = subscription === undefined ? (service ?? "") : `${service ?? ""}/${subscription}`;
  const choose = (name: string): void => {
    const [service, subscription] = name.split("/");
    navigate(getFilterHref({ service: service || undefined, subscription }));
  };
  return (
    <label>
      Subscription
      <select value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
        {[...new Set(["", ...known, chosen])].map((name) => (
          <option key={name} value={name}>
            {name || "Any"}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The archive knows no reasons, and only exact keys. */
export function Filters({ params, ofArchive }: { params: Params; ofArchive?: boolean }): VNode {
  const renderTextFilter = (label: string, name: string, hint: string): VNode => (
    <Input label={label} hint={hint} value={params[name]} set={(typed) => ({ [name]: typed.trim() || undefined })} />
  );
  const { cause } = params;
  return (
    <div class="filters" role="group" aria-label="Filters">
      {ofArchive || params.key !== undefined
        ? renderTextFilter("Exact key", "key", "Any")
        : renderTextFilter("Key", "search", "Its start or number")}
      {!ofArchive &&
        (cause && /^[\da-f]{8}$/.test(cause) ? (
          <CauseChip cause={cause} />
        ) : (
          renderTextFilter("Reason", "cause", "Words in it")
        ))}
      <SubscriptionChoice params={params} />
      {renderTextFilter("Topic", "topic", "Any")}
      <TimeInput label="Since" name="since" value={params.since} />
      <TimeInput label="Until" name="until" value={params.until} />
      <a class={isFiltered(params) ? "" : "invisible"} href={getFilterHref(parseFilter({}))}>
        Clear
      </a>
    </div>
  );
}
