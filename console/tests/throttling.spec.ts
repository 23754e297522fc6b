import type { Subscription } from "../src/api/types";
import { makeBadOrders } from "./support/system";
import { expect, panel, test } from "./support/test";

test("the overview names the throttling that a shard reports", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 1));
  await page.goto(system.link());
  await expect(panel(page, "Subscriptions")).toContainText("Running");
  // The embedded broker has no quotas, so the field is set in a real response.
  const throttling = "Kafka throttles this node's writes";
  const json = await system.api<{ subscriptions: Subscription[] }>("status");
  for (const shard of json.subscriptions.flatMap(({ shards }) => shards)) shard.throttling = throttling;
  await page.route("**/v1/status", (route) => route.fulfill({ json }));
  await expect(panel(page, "Subscriptions")).toContainText(throttling);
});
