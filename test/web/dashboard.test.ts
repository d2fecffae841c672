/** The dashboard in Chromium, over real processes. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connect } from "../../dist/client/index.js";
import { makeSecrets } from "../../shared/wire/secrets/make.ts";
import { CHROMIUM, launchBrowser } from "../support/browser.ts";
import { MAIN, scratch, up } from "../support/processes.ts";

if (!CHROMIUM) console.warn("There is no chromium on PATH, so the dashboard's browser tests are skipped.");

const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
const STARS = "CREATE ARRAY stars <mag:double> [ra:double=0,360,90; dec:double=-90,90,90] DUPLICATES";

describe.skipIf(!CHROMIUM)("in a browser", () => {
  const folder = scratch(afterAll);
  let browser;
  let cluster;
  let db;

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

  /** Every test also fails if its page throws, breaks its policy, or asks anything of another origin. */
  async function visit(url = cluster.url, options = {}) {
    const context = await browser.newContext({ viewport: { width: 1100, height: 800 }, ...options });
    const page = await context.newPage();
    const faults = [];
    context.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => line.text().startsWith("Failed to load resource") || faults.push(line.text()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(url);
    const field = (label) => page.getByLabel(label, { exact: true });
    return {
      page,
      field,
      text: (selector) => eventually(async () => (await page.locator(selector).allInnerTexts()).join("\n")),
      cells: () => page.locator(".result td").allTextContents(),
      async run(sql, keys = "Control+Enter") {
        await field("SQL").fill(sql);
        await page.keyboard.press(keys);
      },
    };
  }

  /** The colour at a place on a map, given as shares of its width and height. */
  function pixel(page, map, place) {
    return page.locator(`${map} canvas`).evaluate((canvas, [x, y]) => {
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
      copy.drawImage(canvas, 0, 0);
      return [...copy.getImageData(x * canvas.width, y * canvas.height, 1, 1).data];
    }, place);
  }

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

  test("the keyboard alone steers the map and reads it, and cells take the legend's colours", async () => {
    await db.sql(`CREATE ARRAY A <v:double> [i=1,3,1; j=1,3,3] DUPLICATES;
      INSERT INTO A VALUES (1, 1, 0), (2, 2, 10), (2, 2, 30), (2, 2, 'NaN'), (3, 2, NULL), (3, 3, 5)`);
    const { page, text, field } = await visit();
    await text(".density .readout").toBe("6 rows mapped, in cells of 1 × 1");
    await field("Colour").focus();
    await page.keyboard.type("mean of v");
    await page.keyboard.press("Tab");
    await text(".density .readout").toBe("i 2, j 2 · 3 rows · mean of v 20");
    await text(".scale").toMatch(/mean of v\s+0\s+20/);
    const [red, green, blue] = await pixel(page, ".density", [0.52, 0.55]);
    expect(red + green + blue).toBeLessThan(110);
    for (let i = 0; i < 2; i++) await page.keyboard.press("ArrowRight");
    await text(".density .readout").toBe("i 3, j 2 · 1 row · mean of v NULL");

    const [[home]] = (await db.sql(`SELECT home FROM sys.chunks WHERE bounds LIKE '{"i":[2,%'`)).rows;
    await page.keyboard.press("0");
    await page.getByLabel("Map of chunks").focus();
    await text(".chunks .readout").toContain(`on ${home} · 3 rows`);
    const [r, , b] = await pixel(page, ".chunks", [0.52, 0.55]);
    expect(b > r ? "n1" : "n2").toBe(home);
  });

  test("the wheel zooms on the pointer, and the query that it overtakes is cancelled", async () => {
    await db.sql(`${STARS}; INSERT INTO stars VALUES (10, 10, 1), (170, -40, 2), (300, 60, 3)`);
    const { page, text, field } = await visit();
    await text(".density .readout").toMatch(/^3 rows mapped/);
    expect(await field("On").inputValue()).toBe("Sky");
    const { x, y, width, height } = await page.locator(".density canvas").boundingBox();
    await page.mouse.move(Math.round(x + 0.4 * width), Math.round(y + 0.5 * height));
    await text(".density .readout").toMatch(/^ra 21\d.*no rows$/);
    const ra = async () => Number(/ra ([\d.]+)/.exec(await page.locator(".density .readout").innerText())[1]);
    const before = await ra();

    // The first query is held up for good, so the map can go on only by giving it up.
    await page.route("**/v1/sql", () => {}, { times: 1 });
    const [held] = await Promise.all([page.waitForRequest("**/v1/sql"), page.mouse.wheel(0, -250)]);
    for (let i = 0; i < 3; i++) await page.mouse.wheel(0, -250);
    await text(".density .notice").toContain("No rows here");
    expect(held.failure().errorText).toBe("net::ERR_ABORTED");
    expect(Math.abs((await ra()) - before)).toBeLessThan(1);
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
    await eventually(() => field("SQL").inputValue()).toContain(quoted(view));
    await page.getByLabel("Density map").press("0");
    await text(".density .readout").toBe(`${x} 1, ${y} 1 · 1 row`);

    await page.getByRole("button", { name: "Run" }).click();
    await eventually(cells).toEqual(["1", "1", markup]);
    await text(".result th").toBe(`${x}\n${y}\nnote`);
    const elements = () => page.locator("main img, .result b, .scale b, .readout b, .caption b").count();
    expect(await elements()).toBe(0);
    for (const sql of [`EXPLAIN SELECT * FROM ${quoted(view)}`, `SELECT * FROM ${quoted(`no${markup}`)}`]) {
      await run(sql);
      await text(".result pre").toContain(sql.startsWith("EXPLAIN") ? `v${markup}` : `no${markup}`);
    }
    expect([await elements(), await page.title()]).toEqual([0, "arrayview"]);
  });

  test("the console changes data, explains without running, and takes only the start of a huge result", async () => {
    await db.sql("CREATE ARRAY A <s:string> [i]");
    await db.load(
      "A",
      Array.from({ length: 20_000 }, (_, i) => ({ i, s: null })),
    );
    const { text, run, cells, page } = await visit();
    await run("UPDATE A SET s = '' WHERE i = 1");
    await text(".console [role=status]").toMatch(/^updated 1 row/);
    await run("SELECT s FROM A WHERE i < 2 ORDER BY i");
    await eventually(cells).toEqual(["NULL", ""]);
    await run("SELECT * FROM A WHERE i < 5", "Control+Shift+Enter");
    await text(".result pre").toContain("scan A");
    await run("SELECT * FROM A; DROP ARRAY A", "Control+Shift+Enter");
    await text(".console [role=status]").toContain("Explain takes one statement");
    // Eighty million rows.
    await run("SELECT a.i, b.i FROM A a SIMILARITY JOIN A b ON a.i = b.i WITH SHAPE L1(2000)");
    await text(".console [role=status]").toMatch(/^The first 1,000 rows/);
    expect(await page.locator(".result tbody tr").count()).toBe(1000);
    expect(await (await fetch(`${cluster.url}/metrics`)).text()).toContain('errors_total{code="unavailable"} 0');
  });

  test("it follows the system's theme unless told otherwise, and fits a narrow window", async () => {
    await db.sql(`CREATE ARRAY ${"long_".repeat(20)} <> [${"x".repeat(99)}; y]`);
    const { page, text } = await visit(cluster.url, { colorScheme: "dark", viewport: { width: 360, height: 640 } });
    await text(".density .notice").toContain("no rows to map");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
    expect(await scheme()).toBe("dark");
    await page.getByRole("button", { name: "Light theme" }).click();
    await page.reload();
    await eventually(scheme).toBe("light");
  });

  test("the doctor's page names a failure, answers the six questions for it, and shows its text as text", async () => {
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
    await page.setViewportSize({ width: 400, height: 800 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(400);
  });

  test("with secrets it asks for a token, keeps it for the tab, and tells when a node or the cluster is gone", async () => {
    const secrets = join(folder, "secrets");
    await makeSecrets(secrets, ["n1"]);
    const locked = await up(join(folder, "locked"), ["--nodes", "1", "--secrets", secrets]);
    onTestFinished(() => locked.stop());
    const token = readFileSync(join(secrets, "read.token"), "utf8").trim();
    const { page, text, field, run } = await visit(locked.url);
    for (const attempt of ["wrong", token]) {
      await field("Token").fill(attempt);
      await page.keyboard.press("Enter");
      await text("main").toContain(attempt === token ? "No arrays yet" : "not one of this cluster's");
    }
    await page.reload();
    await run(STARS);
    await text(".result").toContain("the token is read-only");
    expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] });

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
