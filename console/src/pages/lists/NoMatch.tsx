import type { VNode } from "preact";
import { useLive } from "../../api/live";
import { formatCount } from "../../text/format";
import { Empty } from "../../ui/parts";
import { getCurrentHref, type Params } from "../../ui/route";
import { parseFilter, isFiltered } from "./filter";
import { countQueues, countOpen } from "./QueueTabs";

const emptyQueues: Partial<Record<string, string>> = {
  attention: "Nothing needs attention",
  scheduled: "No retry is scheduled",
  draining: "Nothing is draining",
  resolved: "Nothing has been resolved yet",
};

/** Alternative queries for a search without matches. */
function getAlternativeQueries({ search }: Params): [string, Params][] {
  const queries: [string, Params][] = [["", {}]];
  if (search === undefined) return queries;
  const lastNumber = /(\d+)\D*$/.exec(search)?.[1];
  if (lastNumber && lastNumber !== search) queries.push([` with the number ${lastNumber}`, { search: lastNumber }]);
  if (/[a-z]{2}/i.test(search)) queries.push([" with these words in the reason", { search: undefined, cause: search }]);
  return queries;
}

/** An empty list, with links to the nearest ones that are not. */
export function NoMatch({ params }: { params: Params }): VNode {
  const { data: links } = useLive(params, async (signal) => {
    const alternatives = getAlternativeQueries(params).map(async ([words, changes]) => {
      const queues = await countQueues(parseFilter({ ...params, ...changes }), signal).catch(() => null);
      const makeLinks = (total: number, kind: string, status?: string): { text: string; to: string }[] =>
        total > 0
          ? [
              {
                text: formatCount(total, `${kind} key`) + words,
                to: getCurrentHref({ ...changes, status, after: undefined }),
              },
            ]
          : [];
      return queues
        ? [...makeLinks(countOpen(queues), "parked"), ...makeLinks(queues.resolved, "resolved", "resolved")]
        : [];
    });
    return (await Promise.all(alternatives)).flat();
  });
  const title = isFiltered(params) ? "Nothing here matches" : (emptyQueues[params.status ?? ""] ?? "No key is parked");
  return (
    <Empty title={title}>
      {links?.map(({ text, to }) => (
        <a href={to}>See {text}</a>
      ))}
      {params.search !== undefined && links?.length === 0 && (
        <p>If its record has not been handled, look on the overview for lag, a pause or a handler that is down.</p>
      )}
    </Empty>
  );
}
