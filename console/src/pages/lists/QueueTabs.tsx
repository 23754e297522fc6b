import type { VNode } from "preact";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Filter, Queues } from "../../api/types";
import { formatNumber } from "../../text/format";
import { Tabs } from "../../ui/parts";
import { getCurrentHref, type Params } from "../../ui/route";
import { parseFilter } from "./filter";

export const countQueues = (query: Filter, signal: AbortSignal): Promise<Queues> =>
  getBody(api.GET("/v1/queues", { params: { query }, signal }));

export const countOpen = (queues: Queues): number => queues.attention + queues.scheduled + queues.draining;

const queues: [keyof Queues | undefined, string][] = [
  [undefined, "All parked"],
  ["attention", "Needs attention"],
  ["scheduled", "Scheduled"],
  ["draining", "Draining"],
  ["resolved", "Resolved"],
];

export function QueueTabs({ params }: { params: Params }): VNode {
  const filter = parseFilter(params);
  const { data } = useLive(filter, (signal) => countQueues(filter, signal));
  const tabs = queues.map(([status, name]) => ({
    href: getCurrentHref({ status, after: undefined }),
    current: status === params.status,
    content: (
      <>
        {name} <span class="count">{data && formatNumber(status ? data[status] : countOpen(data))}</span>
      </>
    ),
  }));
  return <Tabs label="Queues" variant="tabs" tabs={tabs} />;
}
