import { DatabaseSync } from "node:sqlite";
import { makeBadOrders } from "./support/system";
import { button, confirm, expect, link, outcomes, panel, test } from "./support/test";

test("the overview follows a service through parking, a pause, an outage and silence", async ({ page, system }) => {
  const { service } = await system.start([{ key: "order-0", value: "fine" }], ["--scan-interval", "500ms"]);
  await page.goto(system.link());
  const headline = page.getByRole("heading", { level: 1 });
  const subscriptions = panel(page, "Subscriptions");
  await expect(headline).toHaveText("Nothing is stuck");
  await expect(panel(page, "Roles")).toContainText("layby.ops.leaderLed");
  await link(page, "1/1 on 1 node").click();
  await expect(subscriptions).toContainText(/Shard 0Running.* term \d/);

  await system.produce(makeBadOrders(1, 2));
  await expect(headline).toHaveText("2 keys need attention");
  await expect(panel(page, "Over time")).toContainText("2 parked 0 resolved");

  await button(page, "Pause billing/default").click();
  await confirm(page, "Pause");
  await expect(subscriptions).toContainText("Paused");
  await button(page, "Resume billing/default").click();
  await confirm(page, "Resume");
  await expect(outcomes(page)).toContainText("Resumed");

  system.getVerdict = () => [503, "the database is down"];
  await system.produce(
    Array.from({ length: 60 }, (_, index) => ({ key: `order-${String(index + 3)}`, value: "fine" })),
  );
  await expect(subscriptions).toContainText(/Handler down.*the database is down/);

  await service.stop("SIGKILL");
  await expect(subscriptions).toContainText(/Silent.*No heartbeat/);
  await expect(headline).toContainText("1 subscription is not running");
});

test("a view that ops cannot keep current is marked stale", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 1));
  await page.goto(system.link());
  await expect(page.getByRole("banner")).toContainText("Live");
  // The embedded broker cannot go away, so the error is injected into a real response.
  const trouble = "the broker at kafka:9092 does not answer";
  const json = { ...(await system.api<object>("status")), trouble };
  await page.route("**/v1/status", (route) => route.fulfill({ json }));
  await expect(page.getByRole("banner")).toContainText("Stale");
  await expect(page.getByRole("alert")).toContainText("The broker at kafka:9092 does not answer.");
  await page.unrouteAll();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("resuming says that it gives up a retirement", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 1));
  await page.goto(system.link());
  await expect(panel(page, "Subscriptions")).toContainText("Running");
  for (const [at, kind] of ["pause", "stop_intake"].entries()) {
    await system.api("actions?wait=30s", { actions: [{ action: `step-${at}`, kind, service: "billing" }] });
  }
  await expect(panel(page, "Subscriptions")).toContainText("Retiring");
  await button(page, "Resume billing/default").click();
  await expect(page.getByRole("dialog")).toContainText("Resuming gives that up");
  await expect(button(page, "Cancel")).toBeFocused();
});

test("a gap says what is missing, and is accepted from the overview", async ({ page, system }) => {
  const { service } = await system.start([{ key: "a", value: "first" }]);
  await expect.poll(() => system.handled).toEqual(["first"]);
  await service.stop();
  await system.produce([{ key: "a", value: "lost" }]);
  // What retention does.
  const broker = new DatabaseSync(system.data, { timeout: 30_000 });
  broker.exec(`DELETE FROM chunks WHERE partition IN (SELECT id FROM partitions WHERE topic = 'orders');
               UPDATE partitions SET start_offset = end_offset WHERE topic = 'orders'`);
  broker.close();
  await system.produce([{ key: "a", value: "after" }]);
  await system.startService();

  await page.goto(system.link());
  await button(page, "Accept gap…").click();
  await expect(page.getByRole("dialog")).toContainText("orders");
  // Another gap is found while the dialog is open.
  const status = await (await page.waitForResponse("**/v1/status")).text();
  await page.route("**/v1/status", (route) =>
    route.fulfill({ body: status.replace("accept-gap", "accept-gap, and more") }),
  );
  await expect(page.locator("main")).toContainText("and more");
  await confirm(page, "Accept gap");
  await expect(page.getByRole("dialog")).toContainText(/has changed.*and more/s);
  expect(await system.api("actions")).toEqual({ actions: [] });
  await confirm(page, "Accept gap");
  await expect(outcomes(page)).toContainText("Gap accepted");
  await expect.poll(() => system.handled).toEqual(["first", "after"]);
});
