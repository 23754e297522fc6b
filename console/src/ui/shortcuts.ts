function moveFocus(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const index = links.findIndex((link) => link.closest("tr, li")?.contains(document.activeElement));
  links[Math.max(index + by, 0)]?.focus();
}

function activateShortcut(key: string): boolean {
  if (key === "j" || key === "k") {
    moveFocus(key === "j" ? 1 : -1);
    return true;
  }
  // The row that has the focus comes first; the shortcuts of other rows do not count.
  const selector = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const target =
    document.activeElement?.closest("tr")?.querySelector<HTMLElement>(selector) ??
    document.querySelector<HTMLElement>(`${selector}:not(tr *)`);
  if (target instanceof HTMLInputElement && target.type === "search") target.select();
  else target?.click();
  return target !== null;
}

/** j and k step through the elements marked `data-row`. Any other key works the control that names it. */
export function listenForShortcuts(): void {
  addEventListener("keydown", (event) => {
    const typing = document.activeElement?.matches("input:not([type=checkbox]), textarea, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (activateShortcut(event.key)) event.preventDefault();
  });
}
