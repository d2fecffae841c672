import { expect, test } from "vitest";
import { cluster, db, eventually, PHONE, STARS, visit } from "./support.ts";

const THREE_STARS = `${STARS}; INSERT INTO stars VALUES (10, 10, 1), (170, -40, 2), (300, 60, 3)`;
const FIELD = `CREATE ARRAY s <id:int64, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id);
  INSERT INTO s VALUES (20, 5, 1, 1e-9), (20, 5.5, 2, 7), (20, 7, 3, 100), (60, 5, 4, 1000);
  CREATE ARRAY VIEW near AS SELECT a.id, COUNT(*) AS n FROM s a SIMILARITY JOIN s b ON a.ra = b.ra AND a.dec = b.dec
    WITH SHAPE SPHERE(1 deg) WHERE a.id <> b.id GROUP BY a.id`;

/** The colour at a place on a map, given as shares of its width and height. */
function pixel(page, map, place) {
  return page.locator(`${map} canvas`).evaluate((canvas, [x, y]) => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    return [...copy.getImageData(x * canvas.width, y * canvas.height, 1, 1).data];
  }, place);
}

export function mapTests() {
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

  test("it goes on after a move that comes right after Fit", async () => {
    await db.sql(THREE_STARS);
    const { page, text, button } = await visit("#show=stars&at=10,10&zoom=50");
    await text(".density .readout").toMatch(/^1 row mapped/);
    await button("Fit").evaluate((fit) => [fit, fit.previousSibling].forEach((each) => void each.click()));
    await text(".density .readout").toMatch(/^3 rows mapped/);
    expect(await page.locator(".density .notice").isHidden()).toBe(true);
  });

  test("the count and the legend are of what is in sight, and a small mean keeps its digits", async () => {
    await db.sql(`${FIELD}; INSERT INTO s VALUES (250, -60, 5, 1e6)`);
    const { page, text } = await visit("#show=s&colour=mean+of+mag&at=20,5&zoom=1.6");
    await text(".density .readout").toMatch(/^4 rows mapped/);
    await text(".scale").toMatch(/1,000$/);
    for (const key of "++++") await page.getByLabel("Density map").press(key);
    await page.keyboard.press("Enter");
    await text(".density .readout").toMatch(/1 row · mean of mag 1.00e-9$/);
  });

  test("on a phone, a touch near a cell reads it, however long that is, and leads to its rows and their neighbours", async () => {
    const long = "number_of_the_neighbours_within_one_degree";
    await db.sql(FIELD.replace("AS n ", `AS ${long} `));
    const { page, text, cells, button } = await visit(`#show=near&colour=max+of+${long}&at=20,5&zoom=100`, PHONE);
    await text(".density .readout").toMatch(/^2 rows mapped/);
    const { x, y, width, height } = await page.locator(".density canvas").boundingBox();
    await page.touchscreen.tap(x + width / 2 + 8, y + height / 2 + 5);
    await text(".density .readout").toMatch(new RegExp(`1 row · max of ${long} 1$`));
    const readout = await page.locator(".density .readout span").boundingBox();
    expect([readout.height > 30, readout.x + readout.width < 360]).toEqual([true, true]);
    await eventually(cells).toEqual(["Neighbours", "1", "1", "20", "5"]);
    await button("Neighbours").tap();
    await eventually(cells).toEqual([expect.stringMatching(/^0.(5|49999)/), "20", "5.5", "2", "7"]);
    await button("Open in the console").tap();
    await button("Run").tap();
    await text(".result th").toMatch(/^distance_deg/);
  });

  test.each(["Earth", "Plane"])(
    "the address holds a picture on %s through a reload, the doctor, another tab and Back",
    async (on) => {
      await db.sql(FIELD);
      const { page, field, link, text } = await visit();
      await text(".density .readout").toMatch(/^4 rows mapped/);
      for (const [label, value] of Object.entries({ X: "id", Y: "ra", On: on, Colour: "max of mag" })) {
        await field(label).selectOption(value);
        await text(".density .readout").toMatch(/rows mapped/);
      }
      for (const key of ["+", "ArrowLeft", "ArrowDown"]) await page.getByLabel("Density map").press(key);
      await eventually(() => page.url()).toContain("zoom=");
      const pictureOf = async (own) => {
        await own.getByLabel("Density map").press("x");
        const choices = await own.locator("select").evaluateAll((all) => all.map(({ value }) => value));
        return [...choices, await own.locator(".density .readout").innerText()];
      };
      const picture = await pictureOf(page);
      expect(picture).toEqual(["s", "id", "ra", on, "max of mag", expect.stringMatching(/^id .*, ra /)]);
      await db.sql("INSERT INTO s VALUES (80, 0, 150, 1)");
      const tab = await page.context().newPage();
      await tab.goto(page.url());
      await eventually(() => pictureOf(tab)).toEqual(picture);
      await tab.close();

      await link("Doctor").click();
      await page.reload();
      await link("Cluster").click();
      await eventually(() => pictureOf(page)).toEqual(picture);
      await field("Show").selectOption("near");
      await eventually(() => page.url()).toMatch(/show=near&x=ra/);
      await page.goBack();
      await eventually(() => pictureOf(page)).toEqual(picture);
    },
  );

  test("a name that is not there is said to be so, until it is", async () => {
    await db.sql(THREE_STARS);
    const { text } = await visit("#show=S&at=20,5&zoom=100");
    await text(".density .notice").toBe("There is no array or materialized view named S.");
    await db.sql(FIELD);
    await text(".density .readout").toMatch(/^2 rows mapped/);
    await db.sql("DROP ARRAY s CASCADE");
    await text(".density .notice").toContain("There is no array");
  });

  test("a result is shown on the map, and an address that anyone wrote cannot write", async () => {
    await db.sql(THREE_STARS);
    const { page, run, link, text } = await visit("#console");
    await run("SELECT 1; SELECT ra, dec, ra FROM stars WHERE mag > 1 -- the faint ones");
    await link("Show on the map").click();
    await text(".density .readout").toMatch(/^2 rows mapped/);
    const query = "SELECT 1) a; DROP ARRAY stars; SELECT * FROM (SELECT 1";
    await page.goto(`${cluster.url}/#${new URLSearchParams({ query })}`);
    await text(".density .notice").toContain("read-only");
    expect((await db.status()).arrays).toHaveLength(1);
  });
}
