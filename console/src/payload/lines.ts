import type { ArchivedRecord, HeldRecord } from "../api/types";

const fields = "topic partition offset timestamp key key_base64 name name_base64 value value_base64 headers".split(" ");

/** As `layby produce --json` reads them. Values are strings here, so their digits are safe. */
export const toJsonLines = (records: (HeldRecord | ArchivedRecord)[]): Blob =>
  new Blob(records.map((record) => `${JSON.stringify(record, fields)}\n`));
