import type { VNode } from "preact";
import { useCanAct } from "../api/ops";
import type { JobKind } from "../api/types";
import { Menu, type MenuItem } from "../ui/Menu";
import { kinds } from "./kinds";

const menuKinds: JobKind[] = ["skip_all", "mark_recoverable", "mark_unrecoverable", "set_retry_spec"];

interface Props {
  onSelect: (kind: JobKind) => void;
  /** Which of a list's entries it is for. */
  scope?: "all" | "selected";
  disabled?: boolean;
  /** Comes first in the menu. */
  extraItems?: MenuItem[];
}

/** Everything that can be done to one entry or to many. A viewer gets none of it. */
export function ActionButtons({ onSelect, scope, disabled, extraItems = [] }: Props): VNode | null {
  if (!useCanAct()) return null;
  const items = menuKinds.map((kind) => ({ text: `${kinds[kind].name}…`, choose: () => onSelect(kind) }));
  return (
    <div class="buttons">
      <button class="primary" aria-keyshortcuts="r" disabled={disabled} onClick={() => onSelect("retry")}>
        {scope ? `Retry ${scope}…` : "Retry…"}
      </button>
      <button aria-keyshortcuts="s" disabled={disabled} onClick={() => onSelect("skip")}>
        {scope ? `Skip on ${scope}…` : "Skip…"}
      </button>
      <Menu text="More" items={[...extraItems, ...items]} disabled={disabled} />
    </div>
  );
}
