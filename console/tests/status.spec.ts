import { expect, panel, test } from "./support/test";

test("a service whose only node exits shows as stopped", async ({ page, system }) => {
  const { service } = await system.start([{ key: "order-0", value: "fine" }]);
  await page.goto(system.link());
  const subscriptions = panel(page, "Subscriptions");
  await expect(subscriptions).toContainText("Running");

  await service.stop();
  await expect(subscriptions).toContainText(/Stopped.*0\/1 on 0 nodes.*No node is running/);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("1 subscription is not running");
});

test("a node that starts without its handler shows the handler as down", async ({ page, system }) => {
  let isReady = false;
  const readyUrl = await system.serve((_, response) => response.writeHead(isReady ? 200 : 503).end());
  await system.start([{ key: "order-0", value: "fine" }], ["--ready-url", readyUrl]);
  await page.goto(system.link());
  await expect(panel(page, "Subscriptions")).toContainText(/Handler down.*readiness check fails/);

  isReady = true;
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Nothing is stuck");
});
