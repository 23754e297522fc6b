// The confirmation dialogs for an action on one entry or one subscription.
import { status } from "../api/ops";
import type { Entry, JobKind, Subscription } from "../api/types";
import { formatCount, formatSubscriptionName } from "../text/format";
import { formatKey } from "../ui/entry";
import { Line, Text } from "../ui/Text";
import {
  closeDialog,
  Confirm,
  getFormField,
  activeDialog,
  ScheduleFields,
  parseRetrySpec,
  defaultRetrySpec,
} from "./Confirm";
import { kinds } from "./kinds";
import { submitAction } from "./outcomes";

export function openEntryDialog(kind: JobKind, entry: Entry, onSent?: () => void): void {
  const skipCount = { skip: 1, skip_all: entry.held }[kind as string];
  const confirm = (form: FormData): void => {
    const retry_spec = kind === "set_retry_spec" ? parseRetrySpec(form) : undefined;
    submitAction(formatKey(entry), { kind, id: entry.id, note: getFormField(form, "note"), retry_spec });
    onSent?.();
    closeDialog();
  };
  activeDialog.set(
    <Confirm
      kind={kind}
      title={
        <>
          {kinds[kind].name}: <bdi class="name">{formatKey(entry)}</bdi>
        </>
      }
      confirm={skipCount === undefined ? kinds[kind].name : `Skip ${formatCount(skipCount, "record")}`}
      onConfirm={confirm}
    >
      <div class="subject">
        <p class="code cut">
          <Line of={entry.reason} />
        </p>
        <p class="quiet">
          {formatSubscriptionName(entry)} · {formatCount(entry.held, "record")} held
          {entry.offset >= 0 && ` · failed at partition ${entry.partition}, offset ${entry.offset}`}
        </p>
      </div>
      {kind === "set_retry_spec" && <ScheduleFields from={entry.retry_spec ?? defaultRetrySpec} />}
    </Confirm>,
  );
}

const joinProblems = ({ shards }: Subscription): string =>
  [...new Set(shards.flatMap(({ problem }) => problem ?? []))].join("\n");

export function openSubscriptionDialog(
  kind: "pause" | "resume" | "accept_gap",
  of: Subscription,
  caution?: string,
): void {
  const subject = formatSubscriptionName(of);
  const confirm = (form: FormData): void => {
    // An owner refuses only a gap that it found after the action was sent, not one found while this was open.
    const now =
      status.value.data?.subscriptions.find((candidate) => formatSubscriptionName(candidate) === subject) ?? of;
    if (kind === "accept_gap" && joinProblems(now) !== joinProblems(of)) {
      return openSubscriptionDialog(kind, now, "What is missing has changed. Read it again before you accept it.");
    }
    submitAction(subject, {
      kind,
      service: of.service,
      subscription: of.subscription,
      note: getFormField(form, "note"),
    });
    closeDialog();
  };
  const endsRetirement = kind === "resume" && of.state === "retiring";
  const warning = endsRetirement ? "It is being retired. Resuming gives that up: it takes new records again." : caution;
  const { name } = kinds[kind];
  activeDialog.set(
    <Confirm kind={kind} title={`${name}: ${subject}`} confirm={name} warning={warning} onConfirm={confirm}>
      {kind === "accept_gap" && (
        <div class="subject">
          <Text of={joinProblems(of)} lines />
        </div>
      )}
    </Confirm>,
  );
}
