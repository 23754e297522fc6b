import { useRef, useState } from "preact/hooks";

export interface StableRow<Item> {
  key: string;
  item: Item;
  /** It has left the list, and stays only so that its neighbours do not move. */
  removed: boolean;
}

/** The displayed rows, updated and in their previous order, followed by the new rows. */
function keepRowOrder<Item>(shown: StableRow<Item>[], fresh: StableRow<Item>[], maxRows: number): StableRow<Item>[] {
  const remaining = new Map(fresh.map((row) => [row.key, row]));
  const kept = shown.map((row) => {
    const now = remaining.get(row.key);
    remaining.delete(row.key);
    return now ?? { ...row, removed: true };
  });
  return [...kept, ...remaining.values()].slice(0, maxRows);
}

type Handlers = Record<"onPointerEnter" | "onPointerLeave" | "onFocusOut", () => void> & {
  onFocusIn: (event: FocusEvent) => void;
};

/**
 * Follows a live list, except that no row moves while the pointer or the keyboard is in the element that gets the
 * handlers, or while `hold` is set.
 */
export function useStableRowOrder<Item>(
  items: readonly Item[],
  getKey: (item: Item) => string,
  { hold = false, maxRows = Infinity } = {},
): [StableRow<Item>[], Handlers] {
  const [pointer, setPointer] = useState(false);
  const [focus, setFocus] = useState(false);
  const shown = useRef<StableRow<Item>[]>([]);
  const fresh = items.map((item) => ({ key: getKey(item), item, removed: false }));
  shown.current = hold || pointer || focus ? keepRowOrder(shown.current, fresh, maxRows) : fresh;
  return [
    shown.current,
    {
      onPointerEnter: () => setPointer(true),
      onPointerLeave: () => setPointer(false),
      onFocusIn: ({ target }) => setFocus(target instanceof Element && target.matches(":focus-visible")),
      onFocusOut: () => setFocus(false),
    },
  ];
}
