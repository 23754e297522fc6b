// The layouts are pure, so these need no page.
import { expect, test } from "@playwright/test";
import { type Format, getFormats, splitIntoPieces } from "../src/payload/layout";

const layOut = (value: string, format: Format): string =>
  [...splitIntoPieces(value, format)].map((piece) => piece.map(({ text }) => text).join("")).join("");

test("JSON is indented as JSON.stringify would", () => {
  const tricky = ['a"b\\', "}{][,: ", "\n", "", "😀"];
  const sample = { tricky, [tricky.join()]: { none: [], nothing: {}, all: [null, true, -1.5e-7, [[0]]] } };
  for (const value of [sample, tricky, 7, "text", null, [], Array(500).fill(sample)]) {
    for (const spacing of ["", "\t"]) {
      expect(layOut(` ${JSON.stringify(value, null, spacing)}\r\n`, "JSON")).toBe(JSON.stringify(value, null, 2));
    }
  }
});

test("deep nesting does not multiply a value's size", () => {
  const deep = "[".repeat(50_000) + "]".repeat(50_000);
  expect(getFormats(deep)[0]).toBe("JSON");
  expect(layOut(deep, "JSON").length).toBeLessThan(deep.length + 1000);
});

test("a long line is cut into pieces between characters, and nothing is lost", () => {
  const text = `x${"😀".repeat(30_000)}\n\n\nend`;
  const all = [...splitIntoPieces(text, "Text")];
  expect(all.length).toBeGreaterThan(5);
  expect(all.flat().filter((span) => /\p{Surrogate}/u.test(span.text))).toEqual([]);
  expect(layOut(text, "Text")).toBe(text);
});

test("broken JSON is text", () => expect(getFormats('{"a": 1,')).toEqual(["Text", "Hex"]));
