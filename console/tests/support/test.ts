import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { SystemFixture } from "./system";

export { expect };

/** Every test also proves that no page threw, broke its security policy, or made a request to another origin. */
export const test = base.extend<{ system: SystemFixture }>({
  system: async ({ page }, use, info) => {
    const system = new SystemFixture();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    page.on("console", (message) => {
      if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text());
    });
    page.on("request", (request) => {
      const foreign = !request.isNavigationRequest() && new URL(request.url()).origin !== new URL(page.url()).origin;
      if (foreign) faults.push(`requested ${request.url()}`);
    });
    await use(system);
    if (info.status !== "passed") await info.attach("logs", { body: system.logs });
    await system.close();
    expect(faults).toEqual([]);
  },
});

export const row = (page: Page, text: string | RegExp): Locator => page.getByRole("row").filter({ hasText: text });

export const link = (page: Page, name: string): Locator => page.getByRole("link", { name, exact: true });

export const button = (within: Page | Locator, name: string): Locator =>
  within.getByRole("button", { name, exact: true });

export const panel = (page: Page, name: string): Locator => page.getByRole("region", { name });

export const outcomes = (page: Page): Locator => page.getByRole("status", { name: "Outcomes" });

/** Presses the button with this label in the open dialog. */
export const confirm = (page: Page, words: string): Promise<void> => button(page.getByRole("dialog"), words).click();

export async function openEntry(page: Page, system: SystemFixture, key: string, token?: string): Promise<void> {
  await page.goto(system.link("entries", token));
  await link(page, key).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(key);
}
