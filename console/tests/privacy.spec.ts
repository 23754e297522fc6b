import { tokens } from "./support/system";
import { expect, link, openEntry, panel, row, test } from "./support/test";

test("a viewer gets the cause of a failure on every page, and never its detail", async ({ page, system }) => {
  system.getVerdict = (value) => [422, `{"detail":[{"msg":"overdrawn","input":"${value}"}]}`];
  await system.start(["anna", "bert"].map((name, index) => ({ key: `order-${index}`, value: `${name}@example.com` })));
  await openEntry(page, system, "order-1");
  await expect(panel(page, "Latest reason")).toContainText("bert@example.com");
  await expect.poll(async () => (await system.api<{ total: number }>("entries")).total).toBe(2);
  for (const [job, kind, filter] of [
    ["retry", "retry", "cause=anna@example.com"],
    ["skip", "skip", "key=order-1"],
  ]) {
    await system.api("jobs", { job, kind, filter });
    await system.api(`jobs/${job}/start`, {});
    await expect.poll(async () => (await system.api<{ state: string }>(`jobs/${job}`)).state).toBe("finished");
  }

  await page.goto("about:blank");
  const bodies: Promise<string>[] = [];
  page.on("response", (response) => {
    if (response.url().includes("/v1/")) bodies.push(response.text().catch(() => ""));
  });
  await openEntry(page, system, "order-0", tokens.viewer);
  await expect(panel(page, "Latest reason")).toContainText("HTTP 422");
  await link(page, "All parked with this cause").click();
  await expect(row(page, "order-0")).toContainText("HTTP 422");
  for (const [view, expected] of [
    ["", "HTTP 422"],
    ["causes", "HTTP 422"],
    ["entries?status=resolved", "HTTP 422"],
    ["archive", "order-1"],
    ["job?id=retry", "HTTP 422"],
    ["activity", "Finished"],
    ["entries?cause=overdrawn", "No "],
  ] as const) {
    await page.goto(`${system.url}/${view}`);
    await expect(page.getByRole("main")).toContainText(expected);
    await expect(page.getByRole("main")).not.toContainText("example.com");
  }
  await expect(row(page, "order-0")).toHaveCount(0);
  expect((await Promise.all(bodies)).join()).not.toMatch(/example\.com|overdrawn/);
});

test("a key that the console shows finds its entry", async ({ page, system }) => {
  const keys = [{ key_base64: "AP8Q" }, { key: "a\\n\u001b\u200b" }, { key: "b\t\u202e" }, { key: "k".repeat(3000) }];
  await system.start(keys.map((key) => ({ ...key, value: "bad" })));
  await page.goto(system.link("entries"));
  const names = page.locator("a[data-row]");
  await expect(names).toHaveCount(keys.length);
  for (const name of await names.allTextContents()) {
    await page.goto(`${system.url}/entries?key=${encodeURIComponent(name)}`);
    await expect(names).toHaveText([name]);
  }
});

test("the overview warns of a key that has entries in two partitions", async ({ page, system }) => {
  await system.startOps();
  const lines = [0, 1].map((partition) =>
    JSON.stringify({ topic: system.topic, partition, key: "order-7", value: "bad" }),
  );
  await system
    .run(["produce", ...system.broker, "--topic", system.topic, "--partitions", "2", "--json"], lines.join("\n"))
    .waitForSuccess();
  await system.startService();
  await page.goto(system.link());
  await expect(panel(page, "Subscriptions")).toContainText("'order-7' has entries in partitions 0 and 1 of orders");
});
