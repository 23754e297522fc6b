/** A key, value or header as the API gives it: text if it is UTF-8, else raw bytes, or null. */
export type Bytes = string | Uint8Array<ArrayBuffer> | null;

/** Decodes a field or its `_base64` counterpart. */
export function decodeBytes(text: string | null | undefined, base64: string | undefined): Bytes {
  if (base64 === undefined) return text ?? null;
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

export const toRaw = (bytes: NonNullable<Bytes>): Uint8Array<ArrayBuffer> =>
  typeof bytes === "string" ? new TextEncoder().encode(bytes) : bytes;

/** Bytes that are not UTF-8 become U+FFFD. */
export const toText = (bytes: NonNullable<Bytes>): string =>
  typeof bytes === "string" ? bytes : new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

export const toHex = (bytes: Uint8Array, separator = ""): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(separator);
