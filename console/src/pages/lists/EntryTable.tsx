import type { VNode } from "preact";
import { useCanAct } from "../../api/ops";
import type { Entry } from "../../api/types";
import { formatSubscriptionName } from "../../text/format";
import { EntryLink, EntryStatus, isStuck, formatKey } from "../../ui/entry";
import { Badge, Figure } from "../../ui/parts";
import { useStableRowOrder } from "../../ui/stable-rows";
import { Line } from "../../ui/Text";
import { When } from "../../ui/When";

/** Entries as they were when they were ticked, which is what an action on them binds to. */
export type Selection = ReadonlyMap<string, Entry>;

interface Props {
  entries: Entry[];
  maxRows: number;
  actionable: boolean;
  selection: Selection;
  setSelection: (selection: Selection) => void;
  /** Shown if there are none. */
  children: VNode;
}

function Cells({ entry, removed }: { entry: Entry; removed: boolean }): VNode {
  return (
    <>
      <td class="cut w-key">
        <EntryLink entry={entry} />
      </td>
      <td class="cut">
        {removed ? <Badge text="Left this list" tone="quiet" /> : <EntryStatus entry={entry} />}
        {!removed && entry.status === "scheduled" && entry.next_retry_at && (
          <span class="aside quiet wide">
            <When at={entry.next_retry_at} form="in" />
          </span>
        )}
      </td>
      <td class="cut code wide">
        <Line of={entry.reason} />
      </td>
      <td class="cut quiet widest" title={`Topic ${entry.topic}`}>
        {formatSubscriptionName(entry)}
      </td>
      <td class="figure wide">
        <Figure of={entry.held} />
      </td>
      <td class="figure widest">
        <Figure of={entry.retries} />
      </td>
      <td class="figure">
        <When at={entry.resolved_at ?? entry.failed_at} form="age" />
      </td>
    </>
  );
}

export function EntryTable({ entries, maxRows, actionable, selection, setSelection, children }: Props): VNode {
  const selectable = useCanAct() && actionable;
  const [rows, handlers] = useStableRowOrder(entries, ({ entry }) => entry, { hold: selection.size > 0, maxRows });
  if (rows.length === 0) return children;

  const stuck = rows.filter(({ item, removed }) => !removed && isStuck(item));
  const toggle = (entry: Entry): void => {
    const changed = new Map(selection);
    if (!changed.delete(entry.entry)) changed.set(entry.entry, entry);
    setSelection(changed);
  };
  const all = stuck.length > 0 && stuck.every(({ key }) => selection.has(key));
  return (
    <table class="entries" {...handlers}>
      <thead>
        <tr>
          {selectable && (
            <th class="tick">
              <input
                type="checkbox"
                aria-label="Select this page"
                checked={all}
                indeterminate={!all && selection.size > 0}
                onChange={() => setSelection(new Map(all ? [] : stuck.map(({ key, item }) => [key, item])))}
              />
            </th>
          )}
          <th class="w-key">Key</th>
          <th class="w-status timed">Status</th>
          <th class="wide">Latest reason</th>
          <th class="w-name widest">Subscription</th>
          <th class="figure slim wide">Held</th>
          <th class="figure slim widest">Retries</th>
          <th class="figure slim">Age</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, item, removed }) => (
          <tr key={key} data-entry={key} class={removed ? "removed" : undefined}>
            {selectable && (
              <td class="tick">
                <input
                  type="checkbox"
                  aria-label={`Select ${formatKey(item)}`}
                  aria-keyshortcuts="x"
                  checked={selection.has(key)}
                  disabled={!selection.has(key) && (removed || !isStuck(item))}
                  onChange={() => toggle(item)}
                />
              </td>
            )}
            <Cells entry={item} removed={removed} />
          </tr>
        ))}
      </tbody>
    </table>
  );
}
