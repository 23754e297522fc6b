import type { VNode } from "preact";
import { getResultLabel } from "../../actions/kinds";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import type { Job } from "../../api/types";
import { formatNumber } from "../../text/format";
import { EntryLink, EntryStatus } from "../../ui/entry";
import { Badge, Empty, Pager, Tabs, Loading } from "../../ui/parts";
import { getCurrentHref, type Params } from "../../ui/route";
import { Line } from "../../ui/Text";
import { countProblems } from "./Progress";

/** The result for each entry in a job's set. */
export function JobEntries({ job, params: { only, from } }: { job: Job; params: Params }): VNode {
  const query = { only: only === "problems" ? only : undefined, from: Number(from) || 0, limit: 100 } as const;
  const params = { path: { job: job.job }, query };
  const loaded = useLive(params, (signal) => getBody(api.GET("/v1/jobs/{job}/entries", { params, signal })));
  const makeTab = (
    name: string,
    total: number,
    result?: "problems",
  ): { href: string; current: boolean; content: VNode } => ({
    href: getCurrentHref({ only: result, from: undefined }),
    current: result === query.only,
    content: (
      <>
        {name} <span class="count">{formatNumber(total)}</span>
      </>
    ),
  });
  const { entries, next = null } = loaded.data ?? {};
  return (
    <div class="panel">
      <header class="with-tabs">
        <Tabs
          label="Keys"
          variant="tabs"
          tabs={[makeTab("All keys", job.entries), makeTab("Problems", countProblems(job), "problems")]}
        />
        <Pager
          first={query.from > 0 && getCurrentHref({ from: undefined })}
          next={next !== null && getCurrentHref({ from: String(next) })}
        />
      </header>
      {!entries && <Loading loaded={loaded} />}
      {entries?.length === 0 && <Empty title={query.only ? "No problems" : "No keys"} />}
      {!!entries?.length && (
        <table>
          <thead>
            <tr>
              <th class="w-key">Key</th>
              <th class="w-status">Result</th>
              <th class="wide">Detail</th>
              <th class="w-status wide">Now</th>
            </tr>
          </thead>
          <tbody>
            {entries.map(({ index, id, entry, result, detail }) => (
              <tr key={index}>
                <td class="cut">{entry ? <EntryLink entry={entry} /> : id}</td>
                <td>
                  <Badge {...getResultLabel(job.kind, result)} />
                </td>
                <td class="cut quiet wide">
                  <Line of={detail} />
                </td>
                <td class="wide">{entry && <EntryStatus entry={entry} />}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </div>
  );
}
