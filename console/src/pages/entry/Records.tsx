import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { readHeld } from "../../api/held";
import { useLive } from "../../api/live";
import { useCanAct } from "../../api/ops";
import type { Entry, HeldRecord } from "../../api/types";
import { toJsonLines } from "../../payload/lines";
import { RecordView } from "../../payload/RecordView";
import { formatNumber } from "../../text/format";
import { DownloadButton } from "../../ui/DownloadButton";
import { Empty, Pager, Panel, Loading } from "../../ui/parts";
import { getCurrentHref } from "../../ui/route";
import { getFailingRecordId } from "./acknowledged";

const pageSize = 20;
/** Of each value, until its record is opened. */
const previewBytes = 4096;

async function exportLines(entry: Entry): Promise<Blob[]> {
  const parts: Blob[] = [];
  const { head = 0, tail = 0 } = entry;
  for (let from = head; from < tail;) {
    const records = await readHeld(entry, { from, limit: Math.min(tail - from, 1000) });
    parts.push(toJsonLines(records));
    from += records.length;
  }
  return parts;
}

interface Props {
  entry: Entry;
  /** The index of the page's first record. */
  from: number;
  /** The entry is no longer the latest, so nothing more can be read for it. */
  frozen: boolean;
}

function List({ entry, from, frozen }: Props): VNode {
  const { head = 0, tail = 0 } = entry;
  const limit = Math.min(pageSize, tail - from);
  const loaded = useLive([from, limit], (signal) => readHeld(entry, { from, limit, bytes: previewBytes }, signal), {
    once: true,
  });
  // A held record never changes, so one that is shown is not drawn again when more arrive.
  const shown = useRef<HeldRecord[]>([]);
  shown.current = [...shown.current, ...(loaded.data?.slice(shown.current.length) ?? [])];
  if (shown.current.length === 0) return <Loading loaded={loaded} />;

  const end = from + shown.current.length;
  return (
    <>
      {shown.current.map((record) => (
        <RecordView
          key={record.index}
          record={record}
          label={
            record.index === head ? <strong class="bad">Failing</strong> : `${formatNumber(record.index - head + 1)}.`
          }
          open={record.index === head}
          loadWhole={
            record.cut
              ? async (signal) => (await readHeld(entry, { from: record.index, limit: 1 }, signal))[0]
              : undefined
          }
        />
      ))}
      {(from > head || entry.held > pageSize || end < tail) && !frozen && (
        <footer>
          <span class="quiet">
            {formatNumber(from - head + 1)} to {formatNumber(end - head)} of {formatNumber(entry.held)}
          </span>
          <Pager
            first={from > head && getCurrentHref({ from: undefined })}
            next={end < tail && getCurrentHref({ from: String(end) })}
          />
        </footer>
      )}
    </>
  );
}

export function Records({ entry, from, frozen }: Props): VNode {
  const canAct = useCanAct();
  const { head = 0, tail = 0 } = entry;
  const start = from > head && from < tail ? from : head;
  const download = (
    <DownloadButton name={`${entry.entry}.jsonl`} load={() => exportLines(entry)}>
      Download all
    </DownloadButton>
  );
  return (
    <Panel title={`Held records (${formatNumber(entry.held)})`} tools={canAct && !frozen && download}>
      {canAct ? (
        <List key={`${getFailingRecordId(entry.id)} ${start}`} entry={entry} from={start} frozen={frozen} />
      ) : (
        <Empty title="Only operators see what records contain" />
      )}
    </Panel>
  );
}
