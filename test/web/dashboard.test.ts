/** The dashboard in Chromium, over real processes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHROMIUM } from "../../bench/harness/browser.ts";
import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { MAIN, scratch, up } from "../support/processes.ts";
import { consoleTests } from "./console.ts";
import { mapTests } from "./map.ts";
import { reachTests } from "./reach.ts";
import { cluster, db, eventually, quoted, STARS, useBrowser, visit } from "./support.ts";

describe.skipIf(!CHROMIUM)("in a browser", () => {
  useBrowser();

  test("an empty cluster says how to begin, and then follows batches as they land", async () => {
    const { page, text } = await visit();
    await text(".welcome").toContain(`--url ${cluster.url}`);
    await text(".charts").toContain("No batches");
    await db.sql(STARS);
    await text(".density .notice").toContain("stars has no rows to map yet");
    await db.sql("INSERT INTO stars VALUES (10, 10, 1), (100, -40, 2), (300, 60, 3)");
    await text(".density .readout").toMatch(/^3 rows mapped/);
    await text(".chunks .readout").toBe("3 chunks");
    const { version } = await db.sql("DELETE FROM stars WHERE mag = 2");
    await text(".density .readout").toMatch(/^2 rows mapped/);
    await text(".chart .caption").toMatch(new RegExp(`^v${version} · .* 1 row to stars`));
    await text(".legend").toMatch(/commit\s+[\d.]+ m?s[\s\S]*n2\s+[\d.]+ m?s[\s\S]*n2\s+[\d.]+ k?B/);
    await page.getByLabel("Batch time. ").press("Home");
    await text(".chart .caption").toContain("3 rows to stars");
  });

  describe("the map", mapTests);
  describe("the console", consoleTests);
  describe("every page", reachTests);

  test("indexes and layouts are listed while there are any, with their names as text", async () => {
    const { page, text } = await visit();
    await db.sql(`${STARS}; INSERT INTO stars VALUES (1, 2, 3); CREATE INDEX "<b>x" ON stars (mag)`);
    await text(".indexes tbody").toMatch(/<b>x\s+stars \(mag\)\s+100%.*made by CREATE INDEX/s);
    expect(await page.locator(".layouts").isHidden()).toBe(true);
    await db.sql("ALTER ARRAY stars SET LAYOUT SORTED BY (mag)");
    await text(".layouts tbody").toMatch(/stars\s+sorted by \(mag\)\s+pinned/);
    await db.sql('DROP INDEX "<b>x"');
    await eventually(() => page.locator(".indexes").isHidden()).toBe(true);
  });

  test("markup in names and values stays text, and odd names are quoted", async () => {
    const markup = `<img src="/x" onerror="document.title='run'"><b>`;
    const [array, view, x, y] = [`${markup}"; --`, `v${markup}`, `x${markup}`, "__proto__"];
    await db.sql(`CREATE ARRAY ${quoted(array)} <note:string> [${quoted(x)}; ${quoted(y)}];
      CREATE ARRAY VIEW ${quoted(view)} AS SELECT * FROM ${quoted(array)}`);
    await db.sql(`INSERT INTO ${quoted(array)} VALUES (1, 1, $1)`, [markup]);
    const { page, text, field, run, cells } = await visit();
    await field("Colour").selectOption({ label: `max of ${x}` });
    await text(".scale").toContain(`max of ${x}`);
    await text(".chunks .readout").toBe("1 chunk");
    await text(".chart .caption").toContain(`to ${array}`);
    await field("Show").selectOption({ label: view });
    await page.getByLabel("Density map").press("0");
    await text(".density .readout").toBe(`${x} 1, ${y} 1 · 1 row`);

    await page.keyboard.press("Enter");
    await eventually(cells).toEqual(["1", "1", markup]);

    await page.getByRole("link", { name: "Console" }).click();
    await text(".cm-content").toContain(quoted(view));
    await page.getByRole("button", { name: "Run" }).click();
    await eventually(cells).toEqual(["1", "1", markup]);
    await text(".result th").toBe(`${x}\n${y}\nnote`);
    const elements = () => page.locator("main img, .result b, .scale b, .readout b, .caption b, .entries b").count();
    expect(await elements()).toBe(0);
    for (const sql of [`EXPLAIN SELECT * FROM ${quoted(view)}`, `SELECT * FROM ${quoted(`no${markup}`)}`]) {
      await run(sql);
      await text(".result pre").toContain(sql.startsWith("EXPLAIN") ? `v${markup}` : `no${markup}`);
    }
    expect([await elements(), await page.title()]).toEqual([0, "arrayview"]);
  });

  test("it follows the system's theme unless told otherwise, and fits a narrow window", async () => {
    await db.sql(`CREATE ARRAY ${"long_".repeat(20)} <> [${"x".repeat(99)}; y]`);
    const { page, text } = await visit("", { colorScheme: "dark", viewport: { width: 360, height: 640 } });
    await text(".density .notice").toContain("no rows to map");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
    expect(await scheme()).toBe("dark");
    await page.getByRole("button", { name: "Light theme" }).click();
    await page.reload();
    await eventually(scheme).toBe("light");
  });

  test("the doctor's page names a failure, answers the six questions for it, shows its text as text, and keeps the focus", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    await db.sql(`${STARS}; CREATE RULE ${quoted(markup)} WHEN cause = 'bad_rows' THEN LOG`);
    onTestFinished(() => db.sql(`DROP RULE ${quoted(markup)}`));
    await expect(db.load("stars", [{ ra: 1, dec: 91 }], { id: markup })).rejects.toThrow("outside");
    const { page, text } = await visit();
    await page.getByRole("link", { name: "Doctor" }).click();
    await text(".findings .warning").toContain(`bad_rows: ${markup}`);
    await page.locator(".findings .warning").getByRole("button", { name: "Why?" }).click();
    await text(".inquiry").toMatch(/Why did it fail\?\s+failed.*91 is outside/s);
    expect(await page.locator(".inquiry .verdict").count()).toBe(6);
    await eventually(() => page.getByRole("cell", { name: markup, exact: true }).count()).toBeGreaterThan(1);
    expect(await page.locator(".doctor img").count()).toBe(0);

    const focused = () => page.evaluate(() => document.activeElement.textContent);
    await page.locator(".requests button").first().focus();
    const [before, { version }] = [await focused(), await db.sql("INSERT INTO stars VALUES (1, 2, 3)")];
    await text(".facts").toContain(`version ${version}`);
    await eventually(() => page.locator(".requests button").first().textContent()).not.toBe(before);
    expect(await focused()).toBe(before);
    await page.setViewportSize({ width: 400, height: 800 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);
  });

  test("with secrets it asks for a token, keeps it for the tab, and tells when a node or the cluster is gone", async () => {
    const folder = scratch(onTestFinished);
    const secrets = join(folder, "secrets");
    await makeSecrets(secrets, ["n1"]);
    const locked = await up(join(folder, "locked"), ["--nodes", "1", "--secrets", secrets]);
    onTestFinished(() => locked.stop());
    const token = readFileSync(join(secrets, "read.token"), "utf8").trim();
    const { page, text, field, run } = await visit("#console", { url: locked.url });
    for (const attempt of ["wrong", token]) {
      await field("Token").fill(attempt);
      await page.keyboard.press("Enter");
      await text("main").toContain(attempt === token ? "SQL console" : "not one of this cluster's");
    }
    await page.reload();
    await run(STARS);
    await text(".result").toContain("the token is read-only");
    expect(JSON.stringify(await page.context().storageState())).not.toContain(token);

    const status = await fetch(`${locked.url}/v1/status`, { headers: { authorization: `Bearer ${token}` } });
    const [{ pid }] = (await status.json()).nodes;
    process.kill(pid, "SIGSTOP");
    await text(".banner")
      .toContain("Node n1 is down")
      .finally(() => process.kill(pid, "SIGCONT"));
    await text(".health").toBe("1 node up");
    await locked.stop();
    await text(".banner").toContain("does not answer");
  });
});

test("demo --serve streams under the dashboard until it is interrupted, and leaves nothing behind", async () => {
  const folder = scratch(onTestFinished);
  const child = spawn(process.execPath, [MAIN, "demo", "--serve", "--port", "0"], {
    env: { ...process.env, TMPDIR: folder },
  });
  onTestFinished(() => child.kill());
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 120_000 }).toContain("The dashboard is at");
  const [url] = /http:\S+/.exec(output);
  expect(await (await fetch(url)).text()).toContain("<title>arrayview</title>");
  await eventually(async () => (await (await fetch(`${url}v1/status`)).json()).batches.length).toBeGreaterThan(2);
  child.kill("SIGINT");
  expect([await exited, readdirSync(folder)]).toEqual([[0, null], []]);
  await expect(fetch(url)).rejects.toThrow();
});
