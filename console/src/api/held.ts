import { getBody, api, ApiError } from "./client";
import type { Entry, HeldRecord } from "./types";

/** Held records that start exactly at `from`. Throws ApiError. */
export async function readHeld(
  entry: Entry,
  query: { from: number; limit: number; bytes?: number },
  signal?: AbortSignal,
): Promise<[HeldRecord, ...HeldRecord[]]> {
  const params = { path: { entry: entry.entry }, query };
  const [first, ...rest] = (await getBody(api.GET("/v1/entries/{entry}/held", { params, signal }))).records;
  // Ops starts at the first record that is still held.
  if (first?.index !== query.from) throw new ApiError(409, "the key has moved on from this record");
  return [first, ...rest];
}
