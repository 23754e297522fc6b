// Lays a value out as JSON, text or hex. Each layout is lazy, so that a large value costs only what is shown.
import { type Bytes, toHex, toRaw, toText } from "../text/bytes";

export type Format = "JSON" | "Text" | "Hex";

export interface Span {
  text: string;
  kind?: "name" | "string" | "literal" | "quiet";
}

/** Deeper levels stay on one line, or their indentation would exceed the value's size. */
const maxIndentDepth = 16;
const pieceLength = 4000;
const pieceLines = 40;

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The best comes first. */
export function getFormats(value: NonNullable<Bytes>): [Format, ...Format[]] {
  if (typeof value !== "string") return ["Hex", "Text"];
  return isJson(value) ? ["JSON", "Text", "Hex"] : ["Text", "Hex"];
}

function findStringEnd(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') index += json[index] === "\\" ? 2 : 1;
  return index + 1;
}

/** Changes only the space between tokens: numbers keep their digits, and names their order and repeats. */
function* jsonSpans(json: string): Generator<Span> {
  const token = /\s*(\{\s*\}|\[\s*\]|["{}[\],:]|[^\s,\]}]+)/y;
  const colon = /\s*:/y;
  let depth = 0;
  const makeLineBreak = (indent: number): string => (depth > maxIndentDepth ? "" : "\n" + "  ".repeat(indent));

  for (let text; (text = token.exec(json)?.[1]) !== undefined;) {
    if (text === '"') {
      const start = token.lastIndex - 1;
      token.lastIndex = colon.lastIndex = findStringEnd(json, start);
      yield { text: json.slice(start, token.lastIndex), kind: colon.test(json) ? "name" : "string" };
    } else if (text === "{" || text === "[") {
      depth++;
      yield { text: text + makeLineBreak(depth) };
    } else if (text === "}" || text === "]") {
      yield { text: makeLineBreak(depth - 1) + text };
      depth--;
    } else if (text === "," || text === ":") {
      yield { text: text === "," ? text + makeLineBreak(depth) : ": " };
    } else {
      yield /^[{[]/.test(text) ? { text: text.replace(/\s+/, "") } : { text, kind: "literal" };
    }
  }
}

function* hexSpans(bytes: Uint8Array): Generator<Span> {
  for (let index = 0; index < bytes.length; index += 16) {
    const row = bytes.subarray(index, index + 16);
    yield { text: `${index.toString(16).padStart(6, "0")}  `, kind: "quiet" };
    yield { text: toHex(row, " ").padEnd(49) };
    yield { text: String.fromCharCode(...row).replace(/[^ -~]/g, ".") + "\n", kind: "string" };
  }
}

function getSpans(value: NonNullable<Bytes>, format: Format): Iterable<Span> {
  if (format === "Hex") return hexSpans(toRaw(value));
  return format === "JSON" ? jsonSpans(toText(value)) : [{ text: toText(value) }];
}

/** Groups the spans into pieces that are quick to draw. A piece ends with a line, unless the line is very long. */
export function* splitIntoPieces(value: NonNullable<Bytes>, format: Format): Generator<Span[], undefined> {
  const part = new RegExp(`[^\\n]{0,${pieceLength}}\\n|[^\\n]{1,${pieceLength}}`, "gu");
  let piece: Span[] = [];
  let [length, lines] = [0, 0];
  for (const span of getSpans(value, format)) {
    for (const [text] of span.text.matchAll(part)) {
      piece.push({ text, kind: span.kind });
      length += text.length;
      const endsLine = text.endsWith("\n");
      if (endsLine ? ++lines < pieceLines && length < pieceLength : length < 2 * pieceLength) continue;
      yield piece;
      [piece, length, lines] = [[], 0, 0];
    }
  }
  if (piece.length > 0) yield piece;
}
