// bench/scenarios/console.py runs this, on Kafka.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { rejectBad } from "./support/system";
import { expect, link, test } from "./support/test";

const parkings = 99;

test("from a handler's refusal to the frame that shows the key", async ({ page, system }) => {
  const name = `bench-${randomUUID().slice(0, 8)}`;
  Object.assign(system, { broker: ["-b", process.env.LAYBY_TEST_KAFKA], context: name, service: name, topic: name });
  const refusedAt = new Map<string, number>();
  system.getVerdict = (value, key) => {
    refusedAt.set(key, Date.now());
    return rejectBad(value, key);
  };
  await system.start([{ key: "first", value: "bad" }]);
  await page.goto(system.link("entries"));
  await expect(link(page, "first")).toBeVisible();

  const shownAt = await page.evaluateHandle(() => {
    const times: Record<string, number> = {};
    new MutationObserver(() =>
      requestAnimationFrame(() => {
        for (const key of document.querySelectorAll("tbody a")) times[key.textContent] ??= Date.now();
      }),
    ).observe(document.body, { childList: true, subtree: true });
    return times;
  });
  const keys = Array.from({ length: parkings }, (_, at) => `order-${at}`);
  for (const key of keys) {
    // Some land while the page is still fetching for the one before.
    await sleep(Math.random() * 300);
    await system.produce([{ key, value: "bad" }]);
  }
  await expect.poll(async () => Object.keys(await shownAt.jsonValue())).toHaveLength(parkings + 1);

  const shown = await shownAt.jsonValue();
  const millis = keys.map((key) => (shown[key] ?? NaN) - (refusedAt.get(key) ?? NaN)).sort((a, b) => a - b);
  const getPercentile = (part: number): number | undefined => millis[Math.ceil(part * parkings) - 1];
  writeFileSync(
    process.env.LAYBY_BENCH_RESULT ?? "",
    JSON.stringify({ p50_ms: getPercentile(0.5), p95_ms: getPercentile(0.95), worst_ms: getPercentile(1) }),
  );
});
