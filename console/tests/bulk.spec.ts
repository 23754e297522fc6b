import type { Job } from "../src/api/types";
import { makeBadOrders, rejectBad } from "./support/system";
import { button, confirm, expect, link, panel, row, test } from "./support/test";

test("O3: a bulk action touches only the set that it showed, while more keys park", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 30));
  await page.goto(system.link("entries?status=attention"));
  await expect(page.getByRole("main")).toContainText("30 keys");
  await button(page, "Retry all…").click();
  await expect(page.getByRole("dialog")).toContainText("30 keys holding 30 records");

  await system.produce(makeBadOrders(100, 5));
  await expect(page.locator("main")).toContainText("35 keys");
  system.getVerdict = (value, key) => (key === "order-7" ? rejectBad(value, key) : [200]);
  await page.getByLabel("Note").fill("the fix is out");
  await confirm(page, "Retry 30 keys");
  await expect(page.getByRole("main")).toContainText("Finished, 1 problem");
  await expect(panel(page, "Progress")).toContainText(/the fix is out.*Retried29Failed again1/);
  await link(page, "Problems 1").click();
  await expect(page.locator("tbody tr")).toHaveText([/order-7Failed again.*card declined/]);

  await link(page, "Entries").click();
  await expect(page.locator("tbody a")).toHaveCount(6);
  expect((await page.locator("tbody a").allTextContents()).sort()).toEqual([
    ...makeBadOrders(100, 5).map(({ key }) => key),
    "order-7",
  ]);
  expect(system.handled).toHaveLength(29);
});

test("a job runs at its rate, outlives ops, and can be cancelled", async ({ page, system }) => {
  const { ops } = await system.start(makeBadOrders(1, 300));
  await page.goto(system.link("causes"));
  await expect(row(page, "card declined")).toContainText("300");
  system.getVerdict = () => [200];
  await page.getByRole("button", { name: /^Retry: .*card declined/ }).click();
  await page.getByLabel("Keys a second").fill("1");
  await confirm(page, "Retry 300 keys");
  await expect(page.getByRole("progressbar")).not.toHaveAttribute("aria-valuenow", "0");

  await ops.stop();
  await expect(page.getByRole("banner")).toContainText("Offline");
  await expect(page.getByRole("alert").last()).toContainText(/Ops cannot be reached.*how things were \d+s ago/);
  const before = system.handled.length;
  await system.startOps();
  await expect(page.getByRole("banner")).toContainText("Live");
  await expect.poll(() => system.handled.length).toBeGreaterThan(before);

  await page.getByLabel("Keys a second").fill("2");
  await button(page, "Set rate").click();
  await expect(page.getByRole("main")).toContainText("At 2 a second");
  await button(page, "Cancel the rest").click();
  await expect(page.getByRole("main")).toContainText("Cancelled by on-call");
  await expect(panel(page, "Progress")).toContainText("Pending0");
  const [job] = (await system.api<{ jobs: Job[] }>("jobs")).jobs;
  expect(job?.unsent).toBeGreaterThan(0);
  expect(system.handled).toHaveLength(300 - (job?.unsent ?? 0));
  await link(page, "Activity").click();
  await expect(row(page, "Retry: 300 keys")).toContainText("Cancelled");
});

test("a selection is skipped only once that is confirmed", async ({ page, system }) => {
  await system.start([...makeBadOrders(1, 3), { key: "order-1", value: "behind" }]);
  await page.goto(system.link("entries"));
  await page.getByLabel("Select order-1").check();
  await page.getByLabel("Select order-3").check();
  await button(page, "Skip on selected…").click();
  await expect(page.getByRole("dialog")).toContainText("2 keys holding 3 records");
  await page.keyboard.press("Escape");
  expect(await system.api("jobs")).toEqual({ jobs: [] });

  await button(page, "Skip on selected…").click();
  await confirm(page, "Skip 2 records");
  await expect(page.getByRole("main")).toContainText("Finished");
  await link(page, "Entries").click();
  await expect(page.locator("tbody a")).toHaveText(["order-2"]);
  expect(system.handled).toEqual(["behind"]);
});

test("cancelling while a confirmed job waits to start calls it off", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 3));
  await page.goto(system.link("entries"));
  await expect(page.getByRole("main")).toContainText("3 keys");
  await page.route("**/start", () => undefined);
  await button(page, "Skip on all…").click();
  await confirm(page, "Skip 3 records");
  await expect(button(page, "Starting…")).toBeDisabled();
  await confirm(page, "Cancel");
  await expect(page.getByRole("main")).toContainText("Cancelled by on-call");
  await expect(panel(page, "Progress")).toContainText("Not sent3");

  await page.route("**/cancel", (route) => route.abort());
  await link(page, "Entries").click();
  await button(page, "Skip on all…").click();
  await confirm(page, "Skip 3 records");
  await confirm(page, "Cancel");
  await expect(page.getByRole("alert")).toContainText("Ops did not take your cancel");
});
