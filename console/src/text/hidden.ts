// Characters that show nothing, pass for a space, or reorder their neighbours. Emoji keep their variation selector.
const hidden = String.raw`[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]`;
const inLine = new RegExp(String.raw`((?:(?![\uFE0F ])${hidden})+)`, "u");
const inBlock = new RegExp(String.raw`((?:(?![\uFE0F \n\t])${hidden})+)`, "u");

const short: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escape(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  const digits = code.toString(16).toUpperCase();
  return short[character] ?? (code < 0x80 ? `\\x${digits.padStart(2, "0")}` : `\\u{${digits}}`);
}

/** Splits a text into runs: those at even indexes are unchanged, and those at odd indexes escape hidden characters. */
export const splitEscaped = (text: string, keepLines = false): string[] =>
  text
    .split(keepLines ? inBlock : inLine)
    .map((run, index) => (index % 2 === 0 ? run : Array.from(run, escape).join("")));

/** For a title or a label, where nothing can be marked. */
export const escapeHidden = (text: string): string => splitEscaped(text).join("");
