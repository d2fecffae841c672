import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished } from "vitest";
import { CHROMIUM, launchBrowser } from "../../bench/harness/browser.ts";
import { connect } from "../../dist/client/index.js";
import { scratch, up } from "../support/processes.ts";

if (!CHROMIUM) console.warn("There is no chromium on PATH, so the dashboard's browser tests are skipped.");

export const eventually = (read) => expect.poll(read, { timeout: 30_000 });
export const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
export const STARS = "CREATE ARRAY stars <mag:double> [ra:double=0,360,90; dec:double=-90,90,90] DUPLICATES";
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

/** These are there from `useBrowser` to the end of the suite. */
export let browser;
export let cluster;
export let db;

/** A browser, and a cluster of real processes that is emptied after each test. */
export function useBrowser() {
  const folder = scratch(afterAll);
  beforeAll(async () => {
    [browser, cluster] = await Promise.all([launchBrowser(), up(join(folder, "open"))]);
    db = await connect(cluster.url);
  });
  afterEach(async () => {
    for (const { name } of (await db.status()).arrays) await db.sql(`DROP ARRAY ${quoted(name)} CASCADE`);
  });
  afterAll(async () => {
    await db?.close();
    await Promise.all([browser?.close(), cluster?.stop()]);
  });
}

/** Every test also fails if its page throws, breaks its policy, or asks anything of another origin. */
export async function visit(hash = "", { url = cluster.url, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1100, height: 800 }, ...options });
  const page = await context.newPage();
  const faults = [];
  context.on(
    "request",
    (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
  );
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().startsWith("Failed to load resource") || faults.push(line.text()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/${hash}`);
  const field = (label) => page.getByLabel(label, { exact: true });
  async function write(sql) {
    await field("SQL").press("Control+a");
    await page.keyboard.insertText(sql);
  }
  return {
    page,
    field,
    write,
    text: (selector) => eventually(async () => (await page.locator(selector).allInnerTexts()).join("\n")),
    cells: () => page.locator(".result td").allTextContents(),
    button: (name) => page.getByRole("button", { name, exact: true }),
    link: (name) => page.getByRole("link", { name }),
    async run(sql, keys = "Control+Enter") {
      await write(sql);
      await page.keyboard.press(keys);
    },
  };
}
