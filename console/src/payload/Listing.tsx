import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Bytes } from "../text/bytes";
import { splitEscaped } from "../text/hidden";
import { renderEscaped } from "../ui/Text";
import { type Format, type Span, splitIntoPieces } from "./layout";

/** Later pieces are plain text: an element for each token of a megabyte would be too many. */
const maxHighlightedPieces = 25;
const millisPerFrame = 8;

function renderPiece(piece: Span[], index: number): VNode {
  if (index >= maxHighlightedPieces)
    return <div>{splitEscaped(piece.map(({ text }) => text).join(""), true).join("")}</div>;
  return (
    <div>
      {piece.map(({ text, kind }) => (
        <span class={kind}>{renderEscaped(text, true)}</span>
      ))}
    </div>
  );
}

/** Renders a value's pieces on demand. */
class Drawing {
  /** One element for each call of `extend`, which later renders pass over. */
  readonly batches: VNode[] = [];
  private drawn = 0;
  private next: Span[] | undefined;

  constructor(private readonly rest: Iterator<Span[], undefined>) {
    this.next = rest.next().value;
    this.extend(0);
  }

  get done(): boolean {
    return this.next === undefined;
  }

  extend(millis: number): void {
    const until = performance.now() + millis;
    const batch: VNode[] = [];
    while (this.next !== undefined && (batch.length === 0 || performance.now() < until)) {
      batch.push(renderPiece(this.next, this.drawn++));
      this.next = this.rest.next().value;
    }
    this.batches.push(<div class="batch">{batch}</div>);
  }
}

/** The start of a value, and on request all of it, a little each frame so that the page stays responsive. */
export function Listing({ value, format }: { value: NonNullable<Bytes>; format: Format }): VNode {
  const drawing = useMemo(() => new Drawing(splitIntoPieces(value, format)), [value, format]);
  const [all, setAll] = useState(false);
  const [, setBatches] = useState(0);
  const growing = all && !drawing.done;

  useEffect(() => {
    if (!growing) return;
    const frame = requestAnimationFrame(() => {
      drawing.extend(millisPerFrame);
      setBatches((batches) => batches + 1);
    });
    return () => cancelAnimationFrame(frame);
  });

  return (
    <>
      <div class={`listing ${format.toLowerCase()}`} role="group" aria-label="Value" aria-busy={growing} tabIndex={0}>
        {drawing.batches.slice()}
      </div>
      {!all && !drawing.done && (
        <button class="more" onClick={() => setAll(true)}>
          Show the whole value
        </button>
      )}
    </>
  );
}
