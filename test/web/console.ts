import { readFileSync } from "node:fs";
import { parquetReadObjects } from "hyparquet";
import { expect, test } from "vitest";
import { cluster, db, eventually, STARS, visit } from "./support.ts";

const STATUS = ".console [role=status]";

export function consoleTests() {
  test("the console changes data, explains without running, and takes only the start of a huge result", async () => {
    await db.sql("CREATE ARRAY A <s:string> [i]");
    await db.load(
      "A",
      Array.from({ length: 20_000 }, (_, i) => ({ i, s: null })),
    );
    const { text, run, cells, page } = await visit("#console");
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

  test("a double click on Run writes once, and a script that fails says what has committed", async () => {
    await db.sql(STARS);
    const { write, run, button, text, page } = await visit("#console");
    await write("INSERT INTO stars VALUES (1, 2, 3)");
    await button("Run").hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await text(STATUS).toMatch(/^inserted 1 row/);
    }
    await run("INSERT INTO stars VALUES (4, 5, 6); INSERT INTO stars VALUES (1, 99, 3); DROP ARRAY stars");
    await text(".result").toMatch(
      /Statement 2 of 3 failed, and those after it were not run.*\n +1: inserted 1 row\s*$/,
    );
    expect((await db.sql("SELECT mag FROM stars ORDER BY 1")).rows).toEqual([[3], [6]]);
  });

  test("its text and history outlast a reload, and it lists and completes names", async () => {
    await db.sql(`${STARS}; CREATE VIEW plain AS SELECT mag AS "odd one" FROM stars`);
    const { page, write, run, text, button } = await visit("#console");
    await run("SELECT 41 + 1");
    await write("SELECT FROM stars s WHERE ");
    await page.reload();
    await text(".cm-content").toBe("SELECT FROM stars s WHERE ");
    await text(".relations summary").toBe("stars array\nplain view");
    await page.getByLabel("SQL", { exact: true }).press("Control+End");
    for (const [typed, offered] of [
      ["s.ma", "mag"],
      [" AND within_sp", "WITHIN_SPHERE"],
    ]) {
      await page.keyboard.type(typed);
      await page.getByRole("option", { name: offered }).click();
    }
    await page.locator(".relations summary").last().click();
    await button("odd one").click();
    await text(".cm-content").toBe('SELECT FROM stars s WHERE s.mag AND WITHIN_SPHERE"odd one"');
    await write("");
    await page.keyboard.type("select ra, dec");
    await page.getByRole("option", { name: "DESC", exact: true }).waitFor();
    await page.waitForTimeout(100);
    await page.keyboard.type('\nfrom "pl');
    await page.getByRole("option", { name: "plain" }).click();
    await text(".cm-line").toBe('select ra, dec\nfrom "plain"');
    await button("SELECT 41 + 1").click();
    await text(".history").toContain("select ra, dec");
    await text(".cm-content").toBe("SELECT 41 + 1");
  });

  test("a mistake is marked where it is, in a selection and under Explain", async () => {
    await db.sql(STARS);
    const { page, run, text } = await visit("#console");
    await run("SELECT ra, wrong FROM stars", "Control+Shift+Enter");
    await text(".result").toMatch(/^line 1, column 12: there is no column wrong/);
    await text(".mistake").toBe("wrong");
    await run("SELECT wrong;\nSELECT 2; SELECT mags FROM stars", "End");
    for (const _ of "SELECT mags FROM stars") await page.keyboard.press("Shift+ArrowLeft");
    await page.keyboard.press("Control+Enter");
    await text(".result").toMatch(/^line 2, column 18: there is no column mags/);
    await text(".mistake").toBe("mags");
  });

  test("a result is copied and downloaded with its text as text, whole, and without running its script again", async () => {
    await db.sql("CREATE TABLE log (n BIGINT)");
    const { page, run, text, button } = await visit("#console");
    await run(`INSERT INTO log VALUES (1);
      SELECT -n AS n, '=1+1' AS "@s" FROM GENERATE_SERIES(1, 3000) s(n) ORDER BY 1 DESC`);
    await page.evaluate(() => (navigator.clipboard.writeText = async (text) => (window.copied = text)));
    await button("Copy").click();
    await text(STATUS).toBe("Copied the first 1,000 rows");
    expect(await page.evaluate("copied")).toMatch(/^n\t'@s\n-1\t'=1\+1\n/);
    const saved = async (format) => {
      const [download] = await Promise.all([page.waitForEvent("download"), button(`Download ${format}`).click()]);
      await text(STATUS).toContain(download.suggestedFilename());
      return readFileSync(await download.path());
    };
    const lines = (await saved("CSV")).toString().trimEnd().split("\n");
    expect([lines.length, lines[0], lines.at(-1)]).toEqual([3001, "\uFEFFn,'@s", "-3000,'=1+1"]);
    const rows = await parquetReadObjects({ file: new Uint8Array(await saved("Parquet")).buffer });
    expect([rows.length, rows.at(-1)]).toEqual([3000, { n: -3000n, "@s": "=1+1" }]);
    expect((await db.sql("SELECT * FROM log")).rows).toEqual([[1]]);

    await run("SELECT 1 / (n - 900000) FROM GENERATE_SERIES(1, 1000000) s(n)");
    await text(STATUS).toMatch(/^The first/);
    await button("Download CSV").click();
    await eventually(() => page.locator(STATUS).innerText()).toMatch(/^Nothing was saved: .*by zero/);
  });
}
