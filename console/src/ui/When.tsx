import type { VNode } from "preact";
import { now } from "../api/ops";
import { formatLocalTime, formatApproximateDuration } from "../text/time";
import { useStore } from "./store";

type Form = "age" | "ago" | "in";

function formatElapsed(form: Form, elapsed: number): string {
  if (form === "in") return elapsed < 0 ? `in ${formatApproximateDuration(999 - elapsed)}` : "now";
  return form === "age" ? formatApproximateDuration(elapsed) : `${formatApproximateDuration(elapsed)} ago`;
}

/** A time as its distance from now, which keeps counting. */
export function When({ at, form = "ago" }: { at: string; form?: Form }): VNode {
  const millis = Date.parse(at);
  return (
    <time dateTime={at} title={formatLocalTime(millis)}>
      {formatElapsed(form, useStore(now) - millis)}
    </time>
  );
}
