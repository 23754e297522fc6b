import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { me } from "../api/ops";
import type { ActionKind, RetrySpec } from "../api/types";
import { formatDuration, durationPattern, parseDuration } from "../text/time";
import { Store, useStore } from "../ui/store";
import { getClaimedName, setClaimedName } from "./claimed-name";
import { kinds } from "./kinds";

/** The open dialog. It is created once, from the displayed data, so a live update cannot change its target. */
export const activeDialog = new Store<VNode | null>(null);

export const closeDialog = (): void => activeDialog.set(null);

export function getFormField(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === "string" ? value : "";
}

interface Props {
  kind: ActionKind;
  title: ComponentChildren;
  /** The label of the confirm button. If null, the button is disabled. */
  confirm: string | null;
  onConfirm: (form: FormData) => void;
  /** It was confirmed, and ops has yet to answer. */
  busy?: boolean;
  /** An additional effect in this case. If set, the action counts as destructive. */
  warning?: string;
  /** Hides the note field, because a later dialog has it. */
  hideNote?: boolean;
  children?: ComponentChildren;
}

/** A confirmation dialog that states an action's effect and takes a note. */
export function Confirm({ kind, title, confirm, onConfirm, busy, warning, hideNote, children }: Props): VNode {
  const { name, effect } = kinds[kind];
  const destructive = kinds[kind].destructive ?? warning !== undefined;
  const dialog = useRef<HTMLDialogElement>(null);
  const isSharedToken = useStore(me)?.name === null;
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);

  const submit = (form: FormData): void => {
    if (isSharedToken) setClaimedName(getFormField(form, "user"));
    onConfirm(form);
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" aria-describedby="effect" onCancel={closeDialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <h2 id="question">{title}</h2>
        <p id="effect">{effect}</p>
        {warning && (
          <p class="bad strong" role="alert">
            {warning}
          </p>
        )}
        {children}
        <div class="fields" hidden={hideNote}>
          <label class="grow">
            Note
            <input
              name="note"
              placeholder="Why, for the history"
              maxLength={1000}
              autocomplete="off"
              autofocus={!destructive}
            />
          </label>
          {isSharedToken && (
            <label>
              Your name
              <input name="user" defaultValue={getClaimedName()} maxLength={64} autocomplete="name" />
            </label>
          )}
        </div>
        <footer>
          {/* A stray Enter must not skip anything. */}
          <button type="button" autofocus={destructive} onClick={closeDialog}>
            Cancel
          </button>
          <button class={destructive ? "danger" : "primary"} disabled={confirm === null || busy}>
            {busy ? "Starting…" : (confirm ?? name)}
          </button>
        </footer>
      </form>
    </dialog>
  );
}

export const defaultRetrySpec: RetrySpec = { max_retries: 20, backoff: 5000, max_backoff: 3_600_000 };

export function ScheduleFields({ from }: { from: RetrySpec }): VNode {
  const renderDurationInput = (name: "backoff" | "max_backoff"): VNode => (
    <input
      name={name}
      defaultValue={formatDuration(from[name])}
      required
      pattern={durationPattern}
      title="Such as 5s or 1h30m"
    />
  );
  return (
    <div class="fields">
      <label>
        Retries
        <input name="max_retries" type="number" min={0} defaultValue={String(from.max_retries)} required />
      </label>
      <label>First wait{renderDurationInput("backoff")}</label>
      <label>Longest wait{renderDurationInput("max_backoff")}</label>
    </div>
  );
}

export const parseRetrySpec = (form: FormData): RetrySpec => ({
  max_retries: Number(getFormField(form, "max_retries")),
  backoff: parseDuration(getFormField(form, "backoff")) ?? 0,
  max_backoff: parseDuration(getFormField(form, "max_backoff")) ?? 0,
});
