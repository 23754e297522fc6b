import { request as forward } from "node:http";
import type { Page } from "@playwright/test";
import { makeBadOrders, type SystemFixture, tokens } from "./support/system";
import { button, confirm, expect, link, openEntry, outcomes, panel, test } from "./support/test";

test("the link that ops prints signs in, leaves the address bar, and signing out undoes it", async ({
  page,
  system,
}) => {
  const ops = await system.startOps([]);
  await page.goto(await ops.waitForOutput(/Sign in to the console: (\S+)\n/));
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Waiting for the first service");
  expect(page.url()).toBe(`${system.url}/`);

  await button(page, "Sign out").click();
  await expect(page.getByLabel("Token")).toBeFocused();
  expect(await page.context().cookies()).toEqual([]);
  expect(await page.evaluate(() => localStorage.length)).toBe(0);
});

test("a deep link survives signing in by hand, and a configured token is never printed", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 2));
  const deep = `${system.url}/entries?search=order-2`;
  expect((await page.goto(deep))?.status()).toBe(401);
  await page.getByLabel("Token").fill("a-guess");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toHaveText("Ops does not know this token.");
  await page.getByLabel("Token").fill(tokens.operator);
  await page.keyboard.press("Enter");
  await expect(link(page, "order-2")).toBeVisible();
  expect(page.url()).toBe(deep);
  expect(system.logs).not.toContain(tokens.operator);

  await page.goto(system.link("causes", "a-wrong-token"));
  await expect(page.getByRole("banner")).toContainText("on-call");
});

test("the cookie opens the pages and nothing else", async ({ page, system }) => {
  await system.startOps();
  await page.goto(system.link());
  await expect(page.getByRole("banner")).toContainText("Live");
  const [cookie] = await page.context().cookies();
  expect(cookie?.value).toMatch(/^[\da-f]{64}$/);

  for (const view of ["", "causes", "entries", "entry", "activity", "job", "archive"]) {
    const response = await page.request.get(`${system.url}/${view}`);
    expect(response.status()).toBe(200);
    expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(response.headers()["x-content-type-options"]).toBe("nosniff");
    expect((await fetch(`${system.url}/${view}`, { headers: { Cookie: "layby_console=00" } })).status).toBe(401);
  }
  for (const headers of [{}, { Authorization: `Bearer ${cookie?.value ?? ""}` }] as Record<string, string>[]) {
    expect((await page.request.get(`${system.url}/v1/status`, { headers })).status()).toBe(401);
    expect((await page.request.post(`${system.url}/session`, { headers })).status()).toBe(401);
  }
});

test("a viewer sees what is stuck, but no payloads and no actions", async ({ page, system }) => {
  await system.start([{ key: "order-1", value: "bad secret" }]);
  const refused: string[] = [];
  page.on("response", (response) => {
    if (response.status() === 403) refused.push(response.url());
  });
  await openEntry(page, system, "order-1", tokens.viewer);
  await expect(page.getByRole("banner")).toContainText("View only");
  await expect(panel(page, "Latest reason")).toContainText("HTTP 400");
  await expect(panel(page, "Held records")).toContainText("Only operators");
  await expect(page.locator("main button")).toHaveCount(0);

  for (const view of ["Overview", "Causes", "Entries"]) {
    await link(page, view).click();
    await expect(page.locator("main table").first()).toBeVisible();
    await expect(page.locator("main button, main [type=checkbox]")).toHaveCount(0);
  }
  expect(refused).toEqual([]);
});

/** Has a page on another port, to which the browser sends the same cookies, try to read, to pause and to frame. */
async function tryFromAnotherSite(page: Page, system: SystemFixture, target: string): Promise<void> {
  const other = await page.context().newPage();
  await other.goto(await system.serve((_, response) => response.end("<!doctype html><iframe></iframe>")));
  const read = await other.evaluate(async (target) => {
    const body = JSON.stringify({ actions: [{ action: "forged", kind: "pause", service: "billing" }] });
    const post = { method: "POST", credentials: "include", body } as const;
    await fetch(`${target}/v1/actions?wait=5s`, { ...post, mode: "no-cors" }).catch(() => null);
    await fetch(`${target}/v1/actions?wait=5s`, { ...post, headers: { "Content-Type": "application/json" } }).catch(
      () => null,
    );
    const frame = document.querySelector("iframe");
    await new Promise((onload) => Object.assign(frame ?? {}, { onload, src: `${target}/` }));
    return fetch(`${target}/v1/entries`, { credentials: "include" }).then(
      () => true,
      () => false,
    );
  }, target);
  expect(read).toBe(false);
  expect(await other.frames()[1]?.title()).not.toContain("layby");
  expect(await system.api("actions")).toEqual({ actions: [] });
  await other.close();
}

test("another site's page cannot act through a signed-in browser", async ({ page, system }) => {
  await system.start(makeBadOrders(1, 1));
  await openEntry(page, system, "order-1");
  await tryFromAnotherSite(page, system, system.url);
});

test("behind a proxy that signs people in, under a path, no token is needed", async ({ page, system }) => {
  const proxy = await system.serve((request, response) => {
    const options = { method: request.method, headers: { ...request.headers, "x-user": "night-shift" } };
    const onward = forward(system.url + (request.url ?? "").replace(/^\/layby/, ""), options, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    request.pipe(onward).on("error", () => response.destroy());
  });
  const signOn = ["--trusted-proxy", "127.0.0.1", "--identity-header", "X-User", "--operator-user", "night-shift"];
  await system.startOps(["--tokens", "tokens.txt", "--public-url", proxy, ...signOn]);
  await system.produce(makeBadOrders(1, 1));
  await system.startService();

  await page.goto(`${proxy}/layby/entries`);
  await link(page, "order-1").click();
  expect(page.url()).toContain("/layby/entry?id=");
  await expect(button(page, "Sign out")).toHaveCount(0);
  await tryFromAnotherSite(page, system, `${proxy}/layby`);

  await button(page, "More").click();
  await button(page, "Replace value…").click();
  await page.getByLabel("Corrected value").fill("good");
  await confirm(page, "Replace with 4 bytes");
  await expect(outcomes(page)).toContainText("Replaced");
  await expect(panel(page, "History")).toContainText("Replace value by night-shift");
});
