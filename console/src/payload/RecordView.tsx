import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useLive } from "../api/live";
import type { ArchivedRecord, HeldRecord } from "../api/types";
import { type Bytes, decodeBytes, toHex, toRaw } from "../text/bytes";
import { formatRecordTimestamp } from "../text/time";
import { formatNumber, formatSize } from "../text/format";
import { DownloadButton } from "../ui/DownloadButton";
import { Loading } from "../ui/parts";
import { isLong, renderEscaped, Name } from "../ui/Text";
import { getFormats } from "./layout";
import { Listing } from "./Listing";

type DisplayedRecord = HeldRecord | ArchivedRecord;

const initialHeaderCount = 20;

export const getValue = (record: DisplayedRecord): Bytes => decodeBytes(record.value, record.value_base64);

function Headers({ headers = [] }: Pick<DisplayedRecord, "headers">): VNode | null {
  const [shown, setShown] = useState(initialHeaderCount);
  if (headers.length === 0) return null;
  return (
    <>
      <dl class="headers code">
        {headers.slice(0, shown).map((header) => {
          const value = decodeBytes(header.value, header.value_base64);
          return (
            <div>
              <dt>
                <Name of={decodeBytes(header.name, header.name_base64)} what="name" />
              </dt>
              <dd>
                {isLong(value) ? (
                  <Listing value={value} format={getFormats(value)[0]} />
                ) : (
                  <Name of={value} what="value" />
                )}
              </dd>
            </div>
          );
        })}
      </dl>
      {headers.length > shown && (
        <button class="more" onClick={() => setShown(shown + 1000)}>
          Show more of {formatNumber(headers.length)} headers
        </button>
      )}
    </>
  );
}

function Value({ record, value }: { record: DisplayedRecord; value: NonNullable<Bytes> }): VNode {
  const formats = useMemo(() => getFormats(value), [value]);
  const [format, setFormat] = useState(formats[0]);
  const extension = { JSON: "json", Text: "txt", Hex: "bin" }[formats[0]];
  return (
    <>
      <div class="tools">
        <span class="segments" role="group" aria-label="Show as">
          {formats.map((option) => (
            <button aria-pressed={option === format} onClick={() => setFormat(option)}>
              {option}
            </button>
          ))}
        </span>
        <DownloadButton
          name={`${record.topic}-${record.partition}-${record.offset}.${extension}`}
          load={() => [toRaw(value)]}
        >
          Download value
        </DownloadButton>
      </div>
      <Listing key={format} value={value} format={format} />
    </>
  );
}

function Contents({ record, loadWhole }: Pick<Props, "record" | "loadWhole">): VNode {
  const loaded = useLive(null, (signal) => loadWhole?.(signal) ?? Promise.resolve(record), { once: true });
  const whole = loadWhole ? loaded.data : record;
  const value = useMemo(() => whole && getValue(whole), [whole]);
  if (!whole) return <Loading loaded={loaded} />;
  return (
    <div class="contents">
      {value?.length ? (
        <Value record={whole} value={value} />
      ) : (
        <p class="quiet">{value === null ? "The value is null: this is a tombstone." : "The value is empty."}</p>
      )}
      <Headers headers={whole.headers} />
    </div>
  );
}

function renderPreview(value: Bytes): ComponentChildren {
  if (value === null) return <i>null</i>;
  return typeof value === "string" ? renderEscaped(value.slice(0, 200)) : toHex(value.subarray(0, 64), " ");
}

interface Props {
  record: DisplayedRecord;
  label: ComponentChildren;
  /** At first. */
  open?: boolean;
  /** For a record whose value is cut. */
  loadWhole?: (signal: AbortSignal) => Promise<DisplayedRecord>;
}

/** One line, which opens to the record's value and headers. */
export function RecordView({ record, label, open: atFirst = false, loadWhole }: Props): VNode {
  const [open, setOpen] = useState(atFirst);
  const where = `Partition ${record.partition}, offset ${record.offset}`;
  return (
    <details class="record" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="label">{label}</span>
        <bdi class={open ? "cut quiet" : "cut code"}>{open ? where : renderPreview(getValue(record))}</bdi>
        <span class="quiet">{formatSize(record.value_bytes)}</span>
        <span class="quiet wide" title="Timestamp">
          {formatRecordTimestamp(record.timestamp)}
        </span>
      </summary>
      {open && <Contents record={record} loadWhole={loadWhole} />}
    </details>
  );
}
