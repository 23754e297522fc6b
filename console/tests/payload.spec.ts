import { readFileSync } from "node:fs";
import type { Locator, Page } from "@playwright/test";
import { button, confirm, expect, link, openEntry, outcomes, panel, test } from "./support/test";

const value = (page: Page): Locator => page.getByRole("group", { name: "Value" });

async function download(page: Page, name: string): Promise<Buffer> {
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, name).click()]);
  return readFileSync(await file.path());
}

test("O8: a 64-bit integer, repeated headers and a megabyte are all shown exactly", async ({ page, system }) => {
  const numbers = Array.from({ length: 49_990 }, (_, at) => String(9_223_372_036_854_775_807n - BigInt(at)));
  const json = `{"bad":18446744073709551615,"price":1.10,"bad":1e400,"ids":[${numbers.join(",")}]}`;
  expect(json.length).toBeGreaterThan(999_000);
  const headers = [
    { name: "hop", value: "a" },
    { name: "hop", value: "b" },
    { name: "hop", value: null },
    { name: "raw", value_base64: "/wA=" },
  ];
  await system.start([{ key: "order-1", value: json, headers }]);
  await openEntry(page, system, "order-1");

  await expect(value(page)).toContainText('"bad": 18446744073709551615, "price": 1.10, "bad": 1e400,');
  await expect(page.locator(".headers :is(dt, dd)")).toHaveText([
    "hop",
    "a",
    "hop",
    "b",
    "hop",
    "no value",
    "raw",
    "0xff00",
  ]);
  await button(page, "Show the whole value").click();
  await expect(value(page)).toHaveAttribute("aria-busy", "false");
  expect((await value(page).textContent())?.replace(/\s/g, "") === json).toBe(true);
  // What would hang a page is an element for each token.
  expect(await page.evaluate(() => document.querySelectorAll("*").length)).toBeLessThan(10_000);
  expect((await download(page, "Download value")).toString() === json).toBe(true);
});

test("any bytes are shown in order, and download as they came", async ({ page, system }) => {
  system.getVerdict = () => [400, "unknown magic byte"];
  const later = Array.from({ length: 25 }, (_, at) => ({ key_base64: "/wE=", value: `later ${at}` }));
  const records = [
    { key_base64: "/wE=", value_base64: "AAAAAAf/aGk=" },
    { key_base64: "/wE=", value: null },
    { key_base64: "/wE=", value: "" },
    ...later,
  ];
  await system.start([...records, { key: null, value: "x" }, { key: "", value: "y" }]);
  await page.goto(system.link("entries"));
  await expect(link(page, "no key")).toBeVisible();
  await expect(link(page, "(empty)")).toBeVisible();
  await link(page, "0xff01").click();

  await expect(value(page)).toHaveText("000000 00 00 00 00 07 ff 68 69 ......hi");
  await button(page, "Text").click();
  await expect(value(page)).toHaveText(String.raw`\x00\x00\x00\x00\x07�hi`);
  expect((await download(page, "Download value")).toString("base64")).toBe("AAAAAAf/aGk=");
  await page.locator("summary").nth(1).click();
  await page.locator("summary").nth(2).click();
  await expect(panel(page, "Held records (28)")).toContainText(/The value is null.*The value is empty/);

  await link(page, "Next page").click();
  await expect(page.locator("summary")).toContainText(later.slice(17).map((record) => record.value));
  const lines = (await download(page, "Download all")).toString().trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line) as unknown)).toMatchObject(records);
  await system.run(["produce", "--data", system.data, "--topic", "copy", "--json"], lines.join("\n")).waitForSuccess();
});

test("markup stays text, and hidden characters show", async ({ page, system }) => {
  const hostile = `<img src=x onerror="alert(1)"></script>&amp;\u202Egnp\u200B\u001B`;
  const shown = String.raw`<img src=x onerror="alert(1)"></script>&amp;\u{202E}gnp\u{200B}\x1B`;
  system.getVerdict = () => [400, `<b>no</b>\u202E'; DROP TABLE entries; --`];
  await system.start([{ key: hostile, value: hostile, headers: [{ name: hostile, value: hostile }] }]);
  const expectRenderedAsText = async (): Promise<void> => {
    await expect(page.locator("main img, main b, main script, dialog img")).toHaveCount(0);
    expect(await page.locator("body").textContent()).not.toMatch(/[\u202E\u200B]/);
  };

  await page.goto(system.link());
  await expect(panel(page, "Main causes")).toContainText(String.raw`<b>no</b>\u{202E}'; DROP TABLE`);
  await expectRenderedAsText();
  await page.getByRole("searchbox").fill(hostile.slice(0, 30));
  await page.keyboard.press("Enter");
  await link(page, shown).click();
  await expect(page).toHaveTitle(`${shown} · layby`);
  await expect(value(page)).toHaveText(shown);
  await expect(page.locator(".headers :is(dt, dd)")).toHaveText([shown, shown]);
  await button(page, "Retry…").click();
  await page.getByLabel("Note").fill("<b>why</b>");
  await expectRenderedAsText();
  await confirm(page, "Retry");
  await expect(outcomes(page)).toContainText(`Failed again${shown}`);
  await expect(panel(page, "History")).toContainText("<b>why</b>");
  await expectRenderedAsText();
});
