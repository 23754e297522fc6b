import type { Entry } from "../src/api/types";
import { makeBadOrders } from "./support/system";
import { button, confirm, expect, link, openEntry, outcomes, panel, row, test } from "./support/test";

const makeHistory = (...values: string[]): { key: string; value: string }[] =>
  values.map((value) => ({ key: "order-1", value }));

test("a retry shows its real outcome, and the history says who and why", async ({ page, system }) => {
  await system.start(makeHistory("bad", "second", "third"));
  await openEntry(page, system, "order-1");
  await expect(page.getByRole("main")).toContainText("2 later records wait behind it");

  system.getVerdict = () => [400, "the bank is still closed"];
  await button(page, "Retry…").click();
  await confirm(page, "Retry");
  await expect(outcomes(page)).toContainText(/Failed again.*the bank is still closed/);
  await expect(panel(page, "Latest reason")).toContainText(/still closed.*First reason.*card declined/);
  await button(page, "Dismiss").click();

  system.getVerdict = () => [200];
  await button(page, "Retry…").click();
  await page.getByLabel("Note").fill("the bank has opened");
  await confirm(page, "Retry");
  await expect(outcomes(page)).toContainText("Retried");
  await expect(page.getByRole("main")).toContainText("An operator's retry succeeded. Resolved");
  await expect(panel(page, "History")).toContainText(/Retry by on-call.*the bank has opened/);
  expect(system.handled).toEqual(["bad", "second", "third"]);

  await link(page, "Activity").click();
  await expect(row(page, "the bank has opened")).toContainText(/order-1Retried.*on-call/);
});

test("a skip asks first, and skipping all keeps what arrived after the question", async ({ page, system }) => {
  await system.start(makeHistory("bad 1", "bad 2", "bad 3"));
  await openEntry(page, system, "order-1");
  await expect(panel(page, "Held records (3)")).toBeVisible();
  await button(page, "Skip…").click();
  await page.keyboard.press("Enter");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  expect(await system.api("actions")).toEqual({ actions: [] });

  await button(page, "Skip…").click();
  await confirm(page, "Skip 1 record");
  await expect(page.getByRole("group", { name: "Value" })).toHaveText("bad 2");

  await button(page, "More").click();
  await button(page, "Skip all held…").click();
  await system.produce(makeHistory("late"));
  await expect(page.locator("main")).toContainText("Held records (3)");
  await confirm(page, "Skip 2 records");
  await expect(page.getByRole("main")).toContainText("An operator skipped");
  expect(system.handled).toEqual(["late"]);
});

test("when someone else moves the key on, the page and an open question keep to what was seen", async ({
  page,
  system,
}) => {
  await system.start(makeHistory("bad 1", "bad 2"));
  await openEntry(page, system, "order-1");
  const value = page.locator(".listing");
  await expect(value).toHaveText("bad 1");
  await button(page, "Skip…").click();

  const { entries } = await system.api<{ entries: Entry[] }>("entries");
  await system.api("actions?wait=30s", { actions: [{ action: "theirs", kind: "skip", id: entries[0]?.id }] });
  await expect(page.locator("main")).toContainText("This key has moved on");
  await confirm(page, "Skip 1 record");
  await expect(outcomes(page)).toContainText("Refused");
  await expect(value).toHaveText("bad 1");
  await expect(button(page, "Skip…")).toBeDisabled();

  await button(page, "Show how it is now").click();
  await expect(value).toHaveText("bad 2");
  await expect(button(page, "Skip…")).toBeEnabled();
});

test("a value is replaced in its place, by editing or from a file, and the originals are archived", async ({
  page,
  system,
}) => {
  await system.start(makeHistory('{"card":"bad","id":18446744073709551615}', "bad\r\n", "last"));
  await openEntry(page, system, "order-1");
  const replace = async (): Promise<void> => {
    await button(page, "More").click();
    await button(page, "Replace value…").click();
  };

  await replace();
  const editor = page.getByLabel("Corrected value");
  await expect(button(page, "Replace value")).toBeDisabled();
  await editor.fill((await editor.inputValue()).replace("bad", "good"));
  await confirm(page, "Replace with 41 bytes");
  await expect(page.getByRole("group", { name: "Value" })).toHaveText(String.raw`bad\r`);

  await replace();
  await page
    .getByLabel("Corrected file")
    .setInputFiles({ name: "v", mimeType: "text/html", buffer: Buffer.from("ok\r\n") });
  await confirm(page, "Replace with 4 bytes");
  await expect.poll(() => system.handled).toEqual(['{"card":"good","id":18446744073709551615}', "ok\r\n", "last"]);

  await link(page, "Archived records").click();
  await expect(page.getByRole("group", { name: "Value" })).toContainText('"card": "bad"');
  await link(page, "Archive").click();
  await expect(row(page, "order-1")).toHaveText([/Replaced.*on-call/, /Replaced.*on-call/]);
});

test("automatic retries can be rescheduled, stopped and restarted", async ({ page, system }) => {
  system.getVerdict = () => [500, "timed out"];
  await system.start(makeBadOrders(1, 1), ["--backoff", "1h"]);
  await openEntry(page, system, "order-1");
  await expect(panel(page, "Details")).toContainText(/Next retryin \d/);
  const choose = async (action: string): Promise<void> => {
    await button(page, "More").click();
    await button(page, `${action}…`).click();
  };

  await choose("Change retry schedule");
  await page.getByLabel("First wait").fill("1h30m");
  await page.getByLabel("Longest wait").fill("2d");
  await confirm(page, "Change retry schedule");
  await expect(panel(page, "Details")).toContainText("20 retries, waiting 1h30m to 2d");

  await choose("Stop automatic retries");
  await confirm(page, "Stop automatic retries");
  await expect(panel(page, "Details")).toContainText("none scheduled");

  await choose("Restart automatic retries");
  await confirm(page, "Restart automatic retries");
  await expect(panel(page, "Details")).toContainText(/Next retryin \d/);
});

test("an action that no node answers stays pending, and ends when one does", async ({ page, system }) => {
  const { service } = await system.start(makeBadOrders(1, 1));
  await openEntry(page, system, "order-1");
  await service.stop();
  await button(page, "Retry…").click();
  await confirm(page, "Retry");
  await expect(outcomes(page)).toContainText("Pending");
  // As a replica that is behind would answer.
  await page.route("**/v1/actions/*", (route) => route.fulfill({ status: 404, json: { error: "no such action" } }));
  await page.waitForResponse((response) => response.status() === 404);
  system.getVerdict = () => [200];
  await system.startService();
  await expect(outcomes(page)).toContainText("Retried");
});
