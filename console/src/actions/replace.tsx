// The dialog that replaces the failing record's value.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { readHeld } from "../api/held";
import { useLive } from "../api/live";
import type { Entry } from "../api/types";
import { isJson } from "../payload/layout";
import { getValue } from "../payload/RecordView";
import { formatSize } from "../text/format";
import { formatKey } from "../ui/entry";
import { Loading } from "../ui/parts";
import { closeDialog, Confirm, getFormField, activeDialog } from "./Confirm";
import { submitAction } from "./outcomes";

const maxEditableBytes = 200_000;

/** The value as text, or null if a text box would be slow or would change it: it turns CR into LF. */
async function readEditable(entry: Entry, signal: AbortSignal): Promise<string | null> {
  const [record] = await readHeld(entry, { from: entry.head ?? 0, limit: 1, bytes: maxEditableBytes }, signal);
  const value = getValue(record) ?? "";
  return typeof value === "string" && !record.cut && !value.includes("\r") ? value : null;
}

function ReplaceDialog({ entry }: { entry: Entry }): VNode {
  const loaded = useLive(entry.id, (signal) => readEditable(entry, signal), { once: true });
  const original = loaded.data;
  const [edited, setEdited] = useState<string>();
  const [file, setFile] = useState<File>();
  const corrected = file ?? (edited === undefined || edited === original ? undefined : new Blob([edited]));
  const isInvalidJson = !file && edited !== undefined && isJson(original ?? "") && !isJson(edited);

  const confirm = (form: FormData): void => {
    submitAction(formatKey(entry), { kind: "replace", id: entry.id, note: getFormField(form, "note") }, corrected);
    closeDialog();
  };
  return (
    <Confirm
      kind="replace"
      title={
        <>
          Replace value: <bdi class="name">{formatKey(entry)}</bdi>
        </>
      }
      confirm={corrected ? `Replace with ${formatSize(corrected.size)}` : null}
      onConfirm={confirm}
    >
      {original === undefined && <Loading loaded={loaded} />}
      {original === null && (
        <p class="subject">This value cannot be edited here exactly. Download it, correct the file, and choose that.</p>
      )}
      {typeof original === "string" && !file && (
        <label>
          Corrected value
          <textarea
            class="code"
            rows={9}
            spellcheck={false}
            value={edited ?? original}
            onInput={(event) => setEdited(event.currentTarget.value)}
          />
        </label>
      )}
      {isInvalidJson && (
        <p class="warn" role="status">
          The original is JSON, and this is not.
        </p>
      )}
      <label>
        {original === null ? "Corrected file" : "Or a file"}
        <input type="file" onChange={(event) => setFile(event.currentTarget.files?.[0])} />
      </label>
    </Confirm>
  );
}

export const openReplaceDialog = (entry: Entry): void => activeDialog.set(<ReplaceDialog entry={entry} />);
