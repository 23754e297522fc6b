import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";

export interface MenuItem {
  text: string;
  choose: () => void;
}

/** A button that opens a list of buttons. The browser's popover closes it and moves the focus. */
export function Menu({ text, items, disabled }: { text: string; items: MenuItem[]; disabled?: boolean }): VNode {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);
  const positionMenu = (button: HTMLElement): void => {
    const { bottom, right } = button.getBoundingClientRect();
    list.current?.style.setProperty("top", `${bottom + scrollY + 4}px`);
    list.current?.style.setProperty("left", `max(8px, ${right}px - var(--width))`);
  };
  return (
    <>
      <button
        class="opens"
        popovertarget={id}
        disabled={disabled}
        onClick={(event) => positionMenu(event.currentTarget)}
      >
        {text}
      </button>
      <div class="menu" id={id} popover="auto" ref={list}>
        {items.map((item) => (
          <button
            onClick={() => {
              list.current?.hidePopover();
              item.choose();
            }}
          >
            {item.text}
          </button>
        ))}
      </div>
    </>
  );
}
