import { writeFileSync } from "node:fs";
import { AxeBuilder } from "@axe-core/playwright";
import type { Locator, Page } from "@playwright/test";
import { button, expect, link, panel, test } from "./support/test";

async function tabTo(page: Page, target: Locator): Promise<void> {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 40; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error("the keyboard does not reach it");
}

test("the demo goes from 'why is order 123 stuck?' to a fixed backlog, by keyboard alone", async ({ page, system }) => {
  const demo = system.run(["demo", "--listen", "127.0.0.1:0"]);
  await page.goto(await demo.waitForOutput(/(http:\S+#token=\S+)\n/));
  await expect(panel(page, "Main causes")).toContainText("cannot read the amount");
  const { keyboard } = page;

  await keyboard.press("/");
  await keyboard.type("123\n");
  await expect(link(page, "order-123")).toBeVisible();
  await keyboard.press("j");
  await keyboard.press("s");
  await expect(page.getByRole("dialog")).toContainText("Skip: order-123");
  await keyboard.press("Escape");
  await expect(link(page, "order-123")).toBeFocused();
  await keyboard.press("x");
  await expect(page.getByLabel("Select order-123")).toBeChecked();
  await tabTo(page, link(page, "order-123"));
  await keyboard.press("Enter");
  await expect(panel(page, "Latest reason")).toContainText("cannot read the amount");

  writeFileSync(await demo.waitForOutput(/touch (\S+)\n/), "");
  await tabTo(page, link(page, "All parked with this cause"));
  await keyboard.press("Enter");
  await expect(button(page, "Retry all…")).toBeEnabled();
  await keyboard.press("r");
  await expect(page.getByRole("dialog")).toContainText("order-123");
  await keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await keyboard.press("r");
  await expect(page.getByRole("dialog")).toContainText("order-123");
  await keyboard.type("amounts with commas are read now\n");
  await expect(page.getByRole("main")).toContainText("Finished");
  await expect(panel(page, "Progress")).toContainText("amounts with commas are read now");
  await demo.waitForOutput(/(out of order 0, parked 0, held 0 {2}\(fixed)/);
});

for (const [colorScheme, width] of [
  ["light", 1360],
  ["dark", 380],
] as const) {
  test(`pages have names and contrast, and fit the window: ${colorScheme}, ${width} wide`, async ({ page, system }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const check = async (shown: Locator): Promise<void> => {
      await expect(shown).toBeVisible();
      const { violations } = await new AxeBuilder({ page })
        .setLegacyMode()
        .withTags(["wcag2a", "wcag2aa", "wcag21aa"])
        .analyze();
      expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    };

    await page.goto(await system.run(["demo", "--listen", "127.0.0.1:0"]).waitForOutput(/(http:\S+#token=\S+)\n/));
    const cause = page.getByRole("link", { name: /cannot read the amount/ });
    await check(cause);
    await cause.click();
    await check(link(page, "order-123"));
    await link(page, "order-123").click();
    await check(page.getByRole("group", { name: "Value" }));
    await button(page, "Skip…").click();
    await check(page.getByRole("dialog"));
  });
}
