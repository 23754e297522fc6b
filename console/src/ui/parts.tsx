// The small pieces that pages are made of.
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Loaded } from "../api/live";
import { escapeHidden } from "../text/hidden";
import { formatNumber, toSentence } from "../text/format";
import { Text } from "./Text";

export type Tone = "good" | "warn" | "bad" | "busy" | "quiet";

export interface Label {
  text: string;
  tone: Tone;
  hint?: string;
}

export function Badge({ text, tone, hint }: Label): VNode {
  return (
    <span class={`badge ${tone}`} title={hint}>
      {text}
    </span>
  );
}

/** A number in a table. Zero is dimmed. */
export function Figure({ of }: { of: number }): VNode {
  return <span class={of === 0 ? "quiet" : undefined}>{formatNumber(of)}</span>;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${escapeHidden(title)} · layby`;
  }, [title]);
}

export function Panel(props: { title: string; tools?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="panel" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.tools}
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <p class="lead">{title}</p>
      {children}
    </div>
  );
}

/** The placeholder for a pending or failed request. */
export function Loading({ loaded: { failure } }: { loaded: Loaded<unknown> }): VNode {
  return (
    <div class="empty" aria-busy={!failure}>
      <p class={failure ? "bad" : "late"} role={failure && "alert"}>
        {failure ? <Text of={toSentence(failure.message)} /> : "Loading…"}
      </p>
    </div>
  );
}

/** Links of which one is the present view. */
export function Tabs(props: {
  label: string;
  variant: "tabs" | "segments";
  tabs: { href: string; current: boolean; content: ComponentChildren }[];
}): VNode {
  return (
    <nav class={props.variant} aria-label={props.label}>
      {props.tabs.map(({ href, current, content }) => (
        <a href={href} aria-current={current ? "page" : undefined}>
          {content}
        </a>
      ))}
    </nav>
  );
}

/** Links to the first and the next page, where they are given. */
export function Pager({ first, next }: { first?: string | false; next?: string | false }): VNode | null {
  if (!first && !next) return null;
  return (
    <span class="segments">
      <a href={first || undefined}>First page</a>
      <a href={next || undefined}>Next page</a>
    </span>
  );
}
