// How an entry is named and summed up, wherever it appears.
import type { VNode } from "preact";
import type { Entry, Outcome } from "../api/types";
import { type Bytes, decodeBytes, toRaw } from "../text/bytes";
import { escapeHidden } from "../text/hidden";
import { Badge, type Label } from "./parts";
import { href } from "./route";
import { Name, formatName } from "./Text";

const maxWholeKeyBytes = 1024;

/** Ops's printed form stands in where the console's own would not lead back to the key. */
export function getKey(entry: Pick<Entry, "key" | "key_base64" | "key_text">): Bytes {
  const key = decodeBytes(entry.key, entry.key_base64);
  if (key === null || entry.key_text === undefined) return key;
  const isAmbiguous = typeof key === "string" && /\\|^ | $/.test(key);
  return isAmbiguous || toRaw(key).length > maxWholeKeyBytes ? entry.key_text : key;
}

export const formatKey = (entry: Entry): string => escapeHidden(formatName(getKey(entry), "key"));

/** Takes an entry's id in any form. */
export const getEntryHref = (id: string): string => href("entry", { id: id.replace(/[.@].*/, "") });

/** No action applies while it drains, or afterwards. */
export const isStuck = ({ status }: Entry): boolean => status !== "resolved" && status !== "draining";

const statuses: Record<Entry["status"], Label> = {
  unrecoverable: { text: "Unrecoverable", tone: "bad", hint: "It is retried only when an operator asks." },
  exhausted: { text: "Exhausted", tone: "bad", hint: "Its automatic retries have run out." },
  scheduled: { text: "Scheduled", tone: "warn", hint: "It will be retried automatically." },
  draining: { text: "Draining", tone: "busy", hint: "Its held records are being delivered, in order." },
  resolved: { text: "Resolved", tone: "good" },
};

export const outcomes: Record<Outcome, Required<Label>> = {
  RETRIED: { text: "Retried", tone: "good", hint: "An operator's retry succeeded." },
  RESOLVED: { text: "Recovered", tone: "good", hint: "An automatic retry succeeded." },
  SKIPPED: { text: "Skipped", tone: "quiet", hint: "An operator skipped what was failing." },
  ERASED: { text: "Erased", tone: "quiet", hint: "An operator erased its key and records." },
  EXPORTED: {
    text: "Exported",
    tone: "quiet",
    hint: "Its records were saved to a file when the subscription retired.",
  },
  NOT_PARKED: { text: "Not parked", tone: "quiet", hint: "Its owner was asked to act, and had no such entry." },
  UNKNOWN: { text: "Unknown", tone: "quiet", hint: "It left its ledger, and ops was not told how." },
};

export const getStatusLabel = ({ outcome, status }: Entry): Label => (outcome ? outcomes[outcome] : statuses[status]);

export function EntryStatus({ entry }: { entry: Entry }): VNode {
  return <Badge {...getStatusLabel(entry)} />;
}

export function EntryLink({ entry }: { entry: Entry }): VNode {
  return (
    <a href={getEntryHref(entry.id)} title={formatKey(entry)} data-row>
      <Name of={getKey(entry)} what="key" />
    </a>
  );
}
