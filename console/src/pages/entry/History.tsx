import type { VNode } from "preact";
import { kinds, getResultLabel } from "../../actions/kinds";
import type { Action, EntryDetail, EntryEvent, Outcome } from "../../api/types";
import { formatCount } from "../../text/format";
import { outcomes } from "../../ui/entry";
import { Badge, Panel } from "../../ui/parts";
import { href } from "../../ui/route";
import { Line, Text } from "../../ui/Text";
import { When } from "../../ui/When";
import { getArchiveHref } from "../archive/ArchivePage";

export const getActionName = ({ kind }: Action): string => (kind ? kinds[kind].name : "Action");

export const getActor = ({ by }: Action): string => by ?? "the service's own code";

function ActionItem({ action }: { action: Action }): VNode {
  return (
    <div>
      <p>
        <strong>{getActionName(action)}</strong> by <Text of={getActor(action)} />
        {action.job && (
          <>
            , in a <a href={href("job", { id: action.job })}>bulk job</a>
          </>
        )}
      </p>
      {action.note && (
        <p class="note">
          <Text of={action.note} lines />
        </p>
      )}
      <p class="quiet clamp">
        <Badge {...getResultLabel(action.kind, action.result)} />{" "}
        {action.result !== "done" && <Line of={action.detail} />}
      </p>
    </div>
  );
}

function EventItem({ event: { event, detail, retries } }: { event: EntryEvent }): VNode {
  const title = { parked: "Parked", failed: "Failed", resolved: "Resolved" }[event];
  return (
    <div>
      <p>
        <strong>{title}</strong>
        {event === "failed" && retries > 0 && ` after ${formatCount(retries, "retry", "retries")}`}
      </p>
      {event === "resolved" ? (
        <p class="quiet">{detail in outcomes ? outcomes[detail as Outcome].hint : detail}</p>
      ) : (
        <p class="quiet code clamp">
          <Line of={detail} />
        </p>
      )}
    </div>
  );
}

const hasArchivedRecords = ({ kind, result }: Action): boolean =>
  (kind === "skip" || kind === "skip_all" || kind === "replace") && (result === "done" || result === "failed");

export function History({ entry }: { entry: EntryDetail }): VNode {
  const items = [
    ...entry.events.map((event) => ({ at: event.at, item: <EventItem event={event} /> })),
    ...entry.history.map((action) => ({ at: action.at, item: <ActionItem action={action} /> })),
  ].sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
  return (
    <Panel
      title="History"
      tools={entry.history.some(hasArchivedRecords) && <a href={getArchiveHref(entry)}>Archived records</a>}
    >
      <ol class="history">
        {items.map(({ at, item }) => (
          <li>
            {item}
            <When at={at} />
          </li>
        ))}
      </ol>
    </Panel>
  );
}
