import type { VNode } from "preact";
import { ActionButtons } from "../../actions/ActionButtons";
import { openReplaceDialog } from "../../actions/replace";
import { openEntryDialog } from "../../actions/single";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import { status } from "../../api/ops";
import type { Entry, EntryDetail } from "../../api/types";
import { formatDuration } from "../../text/time";
import { formatCount, formatSubscriptionName } from "../../text/format";
import { EntryStatus, isStuck, formatKey, getKey, getStatusLabel } from "../../ui/entry";
import { Badge, Panel, useTitle, Loading } from "../../ui/parts";
import { href, type Params } from "../../ui/route";
import { useStore } from "../../ui/store";
import { states } from "../../ui/subscription";
import { Name, Text } from "../../ui/Text";
import { When } from "../../ui/When";
import { History } from "./History";
import { Records } from "./Records";
import { useAcknowledgedEntry } from "./acknowledged";

/** What happens next, in a sentence. */
function NextStep({ entry }: { entry: Entry }): VNode {
  if (entry.resolved_at) {
    return (
      <>
        {getStatusLabel(entry).hint} Resolved <When at={entry.resolved_at} />.
      </>
    );
  }
  if (entry.status === "draining")
    return <>Its held records are being delivered in order: {formatCount(entry.held, "is", "are")} left.</>;
  const behind =
    entry.held > 1 && ` ${formatCount(entry.held - 1, "later record waits", "later records wait")} behind it.`;
  if (entry.status === "scheduled" && entry.next_retry_at) {
    return (
      <>
        A record failed, and is due for a retry <When at={entry.next_retry_at} form="in" />.{behind}
      </>
    );
  }
  return (
    <>
      A record failed. {getStatusLabel(entry).hint}
      {behind}
    </>
  );
}

/** Why a retry would wait or be refused. */
function BlockingState({ entry }: { entry: Entry }): VNode | null {
  const ownSubscription = useStore(status).data?.subscriptions.find(
    (candidate) => formatSubscriptionName(candidate) === formatSubscriptionName(entry),
  );
  if (
    !ownSubscription ||
    entry.resolved_at ||
    ownSubscription.state === "running" ||
    ownSubscription.state === "unwatched"
  )
    return null;
  return (
    <>
      Its subscription:{" "}
      <a href={href("", { shards: formatSubscriptionName(ownSubscription) })}>
        <Badge {...states[ownSubscription.state]} />
      </a>
    </>
  );
}

function Reasons({ entry }: { entry: Entry }): VNode {
  const { service, subscription, cause } = entry;
  const reason = (text: string): VNode => (
    <p class="reason code" tabIndex={0}>
      <Text of={text || "(no reason was given)"} lines />
    </p>
  );
  const sameCauseLink = <a href={href("entries", { service, subscription, cause })}>All parked with this cause</a>;
  return (
    <Panel title="Latest reason" tools={sameCauseLink}>
      {reason(entry.reason)}
      {entry.first_reason !== entry.reason && (
        <>
          <h3>First reason</h3>
          {reason(entry.first_reason)}
        </>
      )}
    </Panel>
  );
}

function EntryProperties({ entry }: { entry: Entry }): VNode {
  const { service, subscription, retry_spec: spec } = entry;
  const properties = {
    Subscription: <a href={href("entries", { service, subscription })}>{formatSubscriptionName(entry)}</a>,
    Topic: <Text of={entry.topic} />,
    Position: entry.offset >= 0 && `partition ${entry.partition}, offset ${entry.offset}`,
    "First failed": <When at={entry.failed_at} />,
    "Last failed": <When at={entry.last_failed_at} />,
    Retries: `${entry.retries} automatic`,
    "Next retry": entry.next_retry_at ? (
      <When at={entry.next_retry_at} form="in" />
    ) : (
      isStuck(entry) && "none scheduled"
    ),
    Schedule:
      spec &&
      `${formatCount(spec.max_retries, "retry", "retries")}, waiting ${formatDuration(spec.backoff)} to ${formatDuration(spec.max_backoff)}`,
    Id: <code>{entry.id}</code>,
  };
  return (
    <Panel title="Details">
      <dl class="facts">
        {Object.entries(properties).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </Panel>
  );
}

function EntryView({ latest, from }: { latest: EntryDetail; from?: string }): VNode {
  const { entry, isStale, changedByOthers, catchUp } = useAcknowledgedEntry(latest);
  useTitle(formatKey(entry));
  return (
    <>
      <header class="heading">
        <h1 class="key">
          <Name of={getKey(entry)} what="key" />
        </h1>
        <EntryStatus entry={entry} />
        {!entry.resolved_at && (
          <ActionButtons
            extraItems={[{ text: "Replace value…", choose: () => openReplaceDialog(entry) }]}
            onSelect={(kind) => openEntryDialog(kind, entry)}
            disabled={isStale || !isStuck(entry)}
          />
        )}
      </header>
      <p class="outlook">
        {changedByOthers ? (
          <span role="alert">
            <strong class="warn">This key has moved on from the record shown here.</strong>{" "}
            <button class="plain" onClick={catchUp}>
              Show how it is now
            </button>
          </span>
        ) : (
          <>
            <NextStep entry={entry} /> <BlockingState entry={entry} />
          </>
        )}
      </p>
      <div class="columns">
        <div>
          <Reasons entry={entry} />
          {isStuck(entry) && <Records entry={entry} from={Number(from) || 0} frozen={isStale} />}
        </div>
        <div>
          <EntryProperties entry={entry} />
          <History entry={latest} />
        </div>
      </div>
    </>
  );
}

export function EntryPage({ params: { id = "", from } }: { params: Params }): VNode {
  const loaded = useLive(id, (signal) =>
    getBody(api.GET("/v1/entries/{entry}", { params: { path: { entry: id || "-" } }, signal })),
  );
  return loaded.data && loaded.failure?.status !== 404 ? (
    <EntryView latest={loaded.data} from={from} />
  ) : (
    <Loading loaded={loaded} />
  );
}
