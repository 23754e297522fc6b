import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function chromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((directory) => names.map((name) => join(directory, name)));
  const given = process.env.LAYBY_TEST_CHROMIUM;
  const found = (given ? [given] : onPath).find((path) => existsSync(path));
  if (found !== undefined) return found;
  throw new Error(
    "The console's tests need Chromium. Install it (on Debian: apt-get install chromium), or set LAYBY_TEST_CHROMIUM to its path.",
  );
}

export default defineConfig({
  testDir: "tests",
  outputDir: "../build/console/test-results",
  projects: [{ name: "test" }, { name: "bench", testMatch: "*.bench.ts" }],
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
  use: {
    viewport: { width: 1360, height: 860 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: chromium(), args: ["--disable-gpu", "--disable-quic"] },
  },
});
