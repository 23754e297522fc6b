import { expect, test } from "@playwright/test";
import { formatRecordTimestamp } from "../src/text/time";

test("a record timestamp that is no date is shown as none or as the stored number", () => {
  expect(formatRecordTimestamp(-1)).toBe("none");
  expect(formatRecordTimestamp(1_798_902_100_000_000)).toBe("1798902100000000");
  expect(formatRecordTimestamp(1_798_902_100_000)).toMatch(/^2027-01-0\d \d\d:\d\d:40$/);
});
