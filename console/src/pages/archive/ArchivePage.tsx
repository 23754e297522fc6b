import type { VNode } from "preact";
import { getBody, api } from "../../api/client";
import { useLive } from "../../api/live";
import { useCanAct } from "../../api/ops";
import type { ArchivedRecord, ArchiveFilter } from "../../api/types";
import { toJsonLines } from "../../payload/lines";
import { RecordView } from "../../payload/RecordView";
import { formatCount, formatSubscriptionName } from "../../text/format";
import { DownloadButton } from "../../ui/DownloadButton";
import { getEntryHref, getKey } from "../../ui/entry";
import { Empty, Pager, useTitle, Loading } from "../../ui/parts";
import { getCurrentHref, href, type Params, toQueryString } from "../../ui/route";
import { useStableRowOrder } from "../../ui/stable-rows";
import { Line, Name } from "../../ui/Text";
import { When } from "../../ui/When";
import { Filters } from "../lists/Filters";

const causes = { skipped: "Skipped", replaced: "Replaced" };

const getRowKey = ({ action, topic, partition, offset }: ArchivedRecord): string =>
  [action, topic, partition, offset].join();

async function exportLines(filter: ArchiveFilter): Promise<Blob[]> {
  const parts: Blob[] = [];
  let after: string | undefined;
  do {
    const page = await getBody(
      api.GET("/v1/archive/records", { params: { query: { ...filter, after, limit: 1000 } } }),
    );
    parts.push(toJsonLines(page.records));
    after = page.next ?? undefined;
  } while (after !== undefined);
  return parts;
}

function Table({ records }: { records: ArchivedRecord[] }): VNode {
  const [rows, handlers] = useStableRowOrder(records, getRowKey);
  return (
    <table {...handlers}>
      <thead>
        <tr>
          <th class="w-key">Key</th>
          <th class="w-status">What</th>
          <th class="w-name widest">Subscription</th>
          <th class="w-name wide">By</th>
          <th class="wide">Note</th>
          <th class="figure">Archived</th>
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, item: record }) => (
          <tr key={key}>
            <td class="cut">
              <a href={getArchiveHref(record)} data-row>
                <Name of={getKey(record)} what="key" />
              </a>
            </td>
            <td class="cut">{causes[record.cause]}</td>
            <td class="cut widest">{formatSubscriptionName(record)}</td>
            <td class="cut wide">
              <Line of={record.by} />
            </td>
            <td class="cut wide">
              <Line of={record.note} />
            </td>
            <td class="figure quiet">
              <When at={record.at} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const getArchiveHref = ({
  service,
  subscription,
  entry,
}: Pick<ArchivedRecord, "service" | "subscription" | "entry">): string =>
  href("archive", { service, subscription, entry });

/** A list of all that matches, or with `entry`, for an operator, that entry's records themselves. */
export function ArchivePage({ params }: { params: Params }): VNode {
  useTitle("Archive");
  const { service, subscription, topic, key, entry, since, until, after } = params;
  const filter = { service, subscription, topic, key, entry, since, until };
  const canAct = useCanAct();
  const whole = canAct && entry !== undefined;
  const query = { ...filter, after, limit: whole ? 20 : 100 };
  const path = whole ? "/v1/archive/records" : "/v1/archive";
  // A page of whole records may be megabytes.
  const loaded = useLive([path, query], (signal) => getBody(api.GET(path, { params: { query }, signal })), {
    once: whole,
    minInterval: 1000,
  });
  const { records, next = null, total } = loaded.data ?? {};
  const first = records?.[0];
  return (
    <>
      <header class="heading">
        <h1>
          Archive
          {entry && first && (
            <>
              {" "}
              of <Name of={getKey(first)} what="key" />
            </>
          )}
        </h1>
        {entry === undefined ? (
          <p class="quiet">Records that were skipped or replaced, kept until their key is erased.</p>
        ) : (
          <a href={getEntryHref(entry)}>Its entry and history</a>
        )}
      </header>
      {entry === undefined && <Filters params={params} ofArchive />}
      <div class="panel">
        <div class="toolbar">
          <p class="quiet">{total === undefined ? records && "A later page" : formatCount(total, "record")}</p>
          <Pager
            first={after !== undefined && getCurrentHref({ after: undefined })}
            next={next !== null && getCurrentHref({ after: next })}
          />
          {canAct && first && (
            <DownloadButton name="archive.jsonl" load={() => exportLines(filter)}>
              Download all
            </DownloadButton>
          )}
        </div>
        {!records && <Loading loaded={loaded} />}
        {records && !first && <Empty title="No record is archived here" />}
        {first && !whole && <Table key={toQueryString(params)} records={records} />}
        {whole &&
          records?.map((record) => (
            <RecordView key={getRowKey(record)} record={record} label={causes[record.cause]} open={record === first} />
          ))}
      </div>
    </>
  );
}
