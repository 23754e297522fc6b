import type { ActionKind, JobEntry } from "../api/types";
import type { Label } from "../ui/parts";

interface Kind {
  /** On buttons, and in lists of what was done. */
  name: string;
  /** What confirming will do, if the console offers it. */
  effect?: string;
  /** What it did, once done. */
  done: string;
  /** The action irreversibly skips or replaces records. */
  destructive?: true;
}

export const kinds: Record<ActionKind, Kind> = {
  retry: {
    name: "Retry",
    effect: "Delivers the failing record now. If it succeeds, the rest follow in order.",
    done: "Retried",
  },
  skip: {
    name: "Skip",
    effect: "The failing record goes to the archive and is never delivered. The records behind it follow in order.",
    done: "Skipped",
    destructive: true,
  },
  skip_all: {
    name: "Skip all held",
    effect: "Every record counted here goes to the archive and is never delivered. Those that arrive later are kept.",
    done: "Skipped",
    destructive: true,
  },
  mark_recoverable: {
    name: "Restart automatic retries",
    effect: "Marks as recoverable: automatic retries start afresh.",
    done: "Retries restarted",
  },
  mark_unrecoverable: {
    name: "Stop automatic retries",
    effect: "Marks as unrecoverable: the records stay held until an operator retries or skips.",
    done: "Retries stopped",
  },
  set_retry_spec: {
    name: "Change retry schedule",
    effect: "Replaces the whole schedule. The wait grows from the first to the longest.",
    done: "Schedule changed",
  },
  replace: {
    name: "Replace value",
    effect: "The failing record goes to the archive. This value takes its place in the order, and is delivered now.",
    done: "Replaced",
    destructive: true,
  },
  pause: {
    name: "Pause",
    effect: "Stops delivery on every shard until someone resumes it. New records wait in their topics.",
    done: "Paused",
  },
  resume: { name: "Resume", effect: "Starts delivery again on every shard.", done: "Resumed" },
  accept_gap: {
    name: "Accept gap",
    effect: "Goes on past source records that were deleted unread or cannot be parsed. They are never delivered.",
    done: "Gap accepted",
    destructive: true,
  },
  erase_held: { name: "Erase held records", done: "Erased" },
  erase: { name: "Erase a key", done: "Erased" },
  import: { name: "Import", done: "Imported" },
  seek: { name: "Seek", done: "Moved" },
  stop_intake: { name: "Stop intake", done: "Intake stopped" },
  retire: { name: "Retire", done: "Retired" },
};

export function getResultLabel(kind: ActionKind | null, result: JobEntry["result"]): Label {
  const labels: Record<typeof result, Label> = {
    unsent: { text: "Not sent", tone: "quiet" },
    pending: { text: "Pending", tone: "busy", hint: "It stays queued until the shard's owner answers." },
    done: { text: kind ? kinds[kind].done : "Done", tone: "good" },
    failed: { text: kind === "replace" ? "Replaced, and failed" : "Failed again", tone: "bad" },
    refused: { text: "Refused", tone: "warn", hint: "Nothing was done." },
    expired: { text: "Expired", tone: "quiet", hint: "Its result is no longer kept." },
    not_parked: { text: "Not parked", tone: "quiet", hint: "Nothing was done: it was no longer parked." },
  };
  return labels[result];
}
