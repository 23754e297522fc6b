import type { VNode } from "preact";
import { openBulkDialog } from "../../actions/bulk";
import { useCanAct } from "../../api/ops";
import { escapeHidden } from "../../text/hidden";
import { formatCount, formatSubscriptionName } from "../../text/format";
import { Figure } from "../../ui/parts";
import { href, type Params, toQueryString } from "../../ui/route";
import { useStableRowOrder } from "../../ui/stable-rows";
import { Line } from "../../ui/Text";
import { getCauseKey, type RankedCause } from "./causes";

interface Props {
  causes: RankedCause[];
  /** The filter that they were counted under. */
  within?: Params;
  maxRows?: number;
  /** Shown if there are none. */
  children: VNode;
}

export function CauseTable({ causes, within = {}, maxRows, children }: Props): VNode {
  const canAct = useCanAct() && within.status !== "resolved";
  const [rows, handlers] = useStableRowOrder(causes.slice(0, maxRows), getCauseKey, { maxRows });
  if (rows.length === 0) return children;
  return (
    <table class="causes" {...handlers}>
      <thead>
        <tr>
          <th>Cause</th>
          <th class="figure slim">Keys</th>
          <th class="figure slim wide">Held</th>
          {canAct && (
            <th class="figure">
              <span class="unseen">Actions</span>
            </th>
          )}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, item, removed }) => {
          const filter = { ...within, service: item.service, subscription: item.subscription, cause: item.cause };
          return (
            <tr key={key} class={removed ? "removed" : undefined}>
              <td class="cut">
                <a class="code" href={href("entries", filter)} data-row>
                  <Line of={item.pattern || "(no reason)"} />
                </a>
                <div class="under cut">
                  {formatSubscriptionName(item)}
                  {!removed && item.attention > 0 && (
                    <span class="bad aside">{formatCount(item.attention, "needs", "need")} attention</span>
                  )}
                </div>
              </td>
              <td class="figure strong">{removed ? "–" : <Figure of={item.entries} />}</td>
              <td class="figure wide">{removed ? "–" : <Figure of={item.held} />}</td>
              {canAct && (
                <td class="figure">
                  <button
                    class="small"
                    aria-label={`Retry: ${escapeHidden(item.pattern)}`}
                    aria-keyshortcuts="r"
                    onClick={() => openBulkDialog("retry", { filter: toQueryString(filter) })}
                  >
                    Retry…
                  </button>
                </td>
              )}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
