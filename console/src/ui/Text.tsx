// Whatever a user or a handler wrote goes through here.
import type { ComponentChild, VNode } from "preact";
import { type Bytes, toHex } from "../text/bytes";
import { splitEscaped, escapeHidden } from "../text/hidden";

export const renderEscaped = (text: string, keepLines = false): ComponentChild[] =>
  splitEscaped(text, keepLines).map((run, index) => (index % 2 === 0 ? run : <span class="escape">{run}</span>));

/** With `lines`, line breaks and tabs are kept. */
export function Text({ of, lines = false }: { of: string; lines?: boolean }): VNode {
  return <bdi class={lines ? "lines" : undefined}>{renderEscaped(of, lines)}</bdi>;
}

/** One line of a table, cut off where the cell ends. */
export function Line({ of }: { of: string }): VNode {
  const start = of.slice(0, 400);
  return <bdi title={escapeHidden(start)}>{renderEscaped(start)}</bdi>;
}

const maxNameLength = 2048;

/** A key or a header in words. `what` names it when it is null or empty. */
export function formatName(bytes: Bytes, what: string): string {
  if (bytes === null) return `no ${what}`;
  if (bytes.length === 0) return what === "key" ? "(empty)" : `empty ${what}`;
  const start =
    typeof bytes === "string" ? bytes.slice(0, maxNameLength) : `0x${toHex(bytes.subarray(0, maxNameLength))}`;
  return bytes.length > maxNameLength ? `${start}…` : start;
}

export const isLong = (bytes: Bytes): bytes is NonNullable<Bytes> => bytes !== null && bytes.length > maxNameLength;

/** A key or a header. What is not its own text is set apart. */
export function Name({ of, what }: { of: Bytes; what: string }): VNode {
  const literal = typeof of === "string" && of !== "";
  return <bdi class={literal ? "name" : "name described"}>{renderEscaped(formatName(of, what))}</bdi>;
}
