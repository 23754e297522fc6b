import type { Entry } from "../src/api/types";
import { makeBadOrders, rejectBad } from "./support/system";
import { expect, link, row, test } from "./support/test";

test("causes, queues, filters and pages are each an address", async ({ page, system }) => {
  system.getVerdict = (value, key) =>
    value === "slow" ? [500, `timed out after ${key.length}00 ms`] : rejectBad(value, key);
  await system.start([...makeBadOrders(1, 130), { key: "cart-9", value: "slow" }], ["--backoff", "1h"]);
  await page.goto(system.link("causes"));
  await expect(page.locator("tbody tr")).toHaveText([
    /cannot charge order-#: card declined.*130/,
    /timed out after # ms/,
  ]);
  const keys = page.locator("tbody a");

  await page.getByRole("link", { name: /card declined/ }).click();
  await expect(keys).toHaveCount(100);
  await link(page, "Next page").click();
  await expect(keys).toHaveCount(30);
  await page.reload();
  await expect(keys).toHaveCount(30);

  await link(page, "Remove the filter: Cause").click();
  await link(page, "Scheduled 1").click();
  await expect(keys).toHaveText(["cart-9"]);
  await page.goBack();
  await expect(keys).toHaveCount(100);

  const filter = async (label: string, text: string): Promise<void> => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.getByLabel(label, { exact: true }).blur();
  };
  await filter("Reason", "timed out");
  await expect(keys).toHaveText(["cart-9"]);
  await filter("Topic", "refunds");
  await expect(page.getByRole("main")).toContainText("Nothing here matches");
  await link(page, "Clear").click();
  await expect(page.getByLabel("Topic")).toHaveValue("");
  await filter("Until", "2001-01-01T00:00");
  await expect(link(page, "All parked 0")).toBeVisible();
  await link(page, "Clear").click();
  await filter("Since", "2001-01-01T00:00");
  await expect(link(page, "All parked 131")).toBeVisible();
});

test("search finds a key by its number, puts the exact one first, and offers what else was meant", async ({
  page,
  system,
}) => {
  await system.start(makeBadOrders(120, 5));
  await page.goto(system.link());
  await expect(page).toHaveTitle(/5 keys need attention/);
  await system.produce(makeBadOrders(12, 1));
  const search = async (text: string): Promise<void> => {
    await page.getByRole("searchbox").fill(text);
    await page.keyboard.press("Enter");
  };
  const keys = page.locator("tbody a");

  await search("123");
  await expect(keys).toHaveText(["order-123"]);
  await search("order-12");
  await expect(keys).toHaveCount(6);
  await expect(keys.first()).toHaveText("order-12");
  await search("order 121");
  await link(page, "See 1 parked key with the number 121").click();
  await expect(keys).toHaveText(["order-121"]);
  await search("card declined");
  await expect(link(page, "See 6 parked keys with these words in the reason")).toBeVisible();
});

test("a list is live, but nothing moves under the pointer", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 3));
  await page.goto(system.link("entries"));
  const keys = page.locator("tbody a");
  await expect(keys).toHaveCount(3);
  const last = link(page, (await keys.last().textContent()) ?? "");
  await last.hover();
  const box = await last.boundingBox();

  const [first] = (await system.api<{ entries: Entry[] }>("entries")).entries;
  await system.api("actions", { actions: [{ action: "theirs", kind: "skip", id: first?.id }] });
  await system.produce(makeBadOrders(4, 2));
  await expect(row(page, first?.key ?? "")).toContainText("Left this list");
  await expect(keys).toHaveCount(5);
  expect(await last.boundingBox()).toEqual(box);

  await page.mouse.move(0, 0);
  await expect(keys).toHaveCount(4);
});

test("what ops does not have is not asked for again at each change", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 1));
  let requests = 0;
  page.on("request", (request) => (requests += Number(request.url().endsWith("/v1/jobs/gone"))));
  await page.goto(system.link("job?id=gone"));
  await expect(page.getByRole("alert")).toContainText("job");
  for (const first of [2, 3, 4]) {
    await Promise.all([page.waitForResponse("**/v1/changes?*"), system.produce(makeBadOrders(first, 1))]);
  }
  expect(requests).toBe(1);
});
