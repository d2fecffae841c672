import { describe, expect, test } from "vitest";
import { TestCluster } from "../../../support/cluster.ts";
import { nightOf, ROWS, surveyCluster } from "./support.ts";

const VIEW = `CREATE ARRAY VIEW V AS SELECT a.x, a.y, COUNT(*) AS n, MAX(b.c) AS top FROM S a SIMILARITY JOIN S b
  ON a.x = b.x AND a.y = b.y WITH SHAPE L1(2) GROUP BY a.x, a.y`;

async function withView(options) {
  const cluster = await surveyCluster(options);
  await cluster.sql(VIEW);
  return cluster;
}

const chunksOf = (cluster, name = "S") =>
  cluster.rows("SELECT rows, home, bounds FROM sys.chunks WHERE name = $1", [name]);
const lengthsOf = async (cluster, name = "S") =>
  (await cluster.rows(`DESCRIBE ${name}`)).flatMap((row) => (row[2] === "dimension" ? [row.at(-1)] : []));

describe("RECHUNK", () => {
  test.each([
    ["(100, 250)", [100, 250], 40],
    ["(x = 1000)", [1000, 500], 2],
    ["(y = 300, x = 700)", [700, 300], 8],
    ["(*, *)", [null, null], 1],
  ])("%s gives one chunk for each cell, and keeps rows, views and history", async (grid, lengths, count) => {
    const cluster = await withView();
    const { version } = await cluster.sql("DELETE FROM S WHERE c < 100");
    const sums = () => cluster.rows("SELECT COUNT(*), SUM(n), SUM(top * x) FROM V");
    const before = await sums();
    await cluster.sql(`ALTER ARRAY S RECHUNK ${grid}`);
    expect([await lengthsOf(cluster), (await chunksOf(cluster)).length, await sums()]).toEqual([
      lengths,
      count,
      before,
    ]);
    expect(await cluster.rows(`SELECT COUNT(*) FROM S AS OF VERSION ${version - 1}`)).toEqual([[ROWS]]);
    await cluster.batch("S", nightOf(1, 500));
    await cluster.restart();
    expect([(await chunksOf(cluster)).length, await cluster.differences()]).toEqual([count, 0]);
  });

  test("to chunks that adapt splits large ones and joins small ones, and spreads them over the nodes", async () => {
    const cluster = await withView({ settings: "SET chunk.max_rows = 4000", nodes: 3 });
    for (const grid of ["(1000, 1000)", "(20, 20)"]) {
      await cluster.sql(`ALTER ARRAY S RECHUNK ${grid}; ALTER ARRAY S RECHUNK (*, *)`);
      const chunks = await chunksOf(cluster);
      expect(Math.max(...chunks.map(([rows]) => rows))).toBeLessThanOrEqual(4000);
      expect([chunks.length < 40, new Set(chunks.map(([, home]) => home)).size]).toEqual([true, 3]);
    }
    expect(await cluster.differences()).toBe(0);
  });

  test("lets batches commit between its steps", async () => {
    const cluster = await withView({ settings: "SET batch.slice_rows = 3000" });
    let isDone = false;
    const rechunking = cluster.sql("ALTER ARRAY S RECHUNK (130, 170)").finally(() => (isDone = true));
    const versions = [];
    while (!isDone) versions.push((await cluster.batch("S", nightOf(versions.length + 1, 50))).version);
    const { version } = await rechunking;
    expect([versions[0] < version, versions.at(-1) > version]).toEqual([true, true]);
    expect([(await chunksOf(cluster)).length, await cluster.differences()]).toEqual([48, 0]);
    expect(await cluster.rows("SELECT COUNT(*) FROM S")).toEqual([[ROWS + 50 * versions.length]]);
  });

  test.each([1, 2, 4, 5, 7])("that a power cut ends after step %i leaves one grid or the other", async (steps) => {
    const cluster = await withView({ settings: "SET batch.slice_rows = 3000" });
    let left = steps;
    const cut = new Promise((resolve) =>
      cluster.coordinator.database.events.on("committed", () => --left === 0 && resolve(cluster.crash())),
    );
    await expect(cluster.sql("ALTER ARRAY S RECHUNK (300, 300)")).rejects.toMatchObject({ code: expect.any(String) });
    await cut;
    await cluster.boot();
    await cluster.batch("S", nightOf(1, 500));
    expect(await lengthsOf(cluster)).toEqual(steps < 4 ? [500, 500] : [300, 300]);
    if (steps >= 4) await expect.poll(async () => (await chunksOf(cluster)).length, { timeout: 60_000 }).toBe(16);
    expect([await cluster.rows("SELECT COUNT(*) FROM S"), await cluster.differences()]).toEqual([[[ROWS + 500]], 0]);
  });
});

describe("RECHUNK AUTO", () => {
  async function chosen(view, place = (value) => value) {
    const cluster = await TestCluster.start();
    await cluster.sql(
      "SET chunk.max_rows = 2000; CREATE ARRAY G <> [t=0,999,10; x=0,999,1000; y=0,999,1000] DUPLICATES",
    );
    const lines = nightOf(0, 20_000)
      .split("\n")
      .slice(1)
      .map((line) => line.split(",").slice(0, 3).map(place));
    await cluster.batch("G", ["t,x,y", ...lines].join("\n"));
    await cluster.sql(
      `CREATE ARRAY VIEW W AS SELECT COUNT(*) AS n FROM G a SIMILARITY JOIN G b ON ${view}; ALTER ARRAY G RECHUNK AUTO`,
    );
    expect(Math.max(...(await chunksOf(cluster, "G")).map(([rows]) => rows))).toBeLessThanOrEqual(2000);
    expect(await cluster.differences()).toBe(0);
    return lengthsOf(cluster, "G");
  }

  test("makes chunks long where the shape is, and does not cut an axis that the join leaves free", async () => {
    const [t, x, y] = await chosen("a.x = b.x AND a.y = b.y WITH SHAPE BOX(-16:16, -1:1)");
    expect([t, x >= 8 * y]).toEqual([1000, true]);
  });

  test("leaves a free dimension whole, though it has no bounds and rows on both sides of 0", async () => {
    const cluster = await TestCluster.start();
    await cluster.sql(`CREATE ARRAY G <> [t=*,*,1; x]; INSERT INTO G VALUES (-5, 1), (5, 2);
      CREATE ARRAY VIEW W AS SELECT COUNT(*) AS n FROM G a SIMILARITY JOIN G b ON a.x = b.x WITH SHAPE L1(1)`);
    expect((await cluster.sql("ALTER ARRAY G RECHUNK AUTO")).message).toBe(
      "rechunked G to (t uncut, x = *), in 1 chunk",
    );
  });

  test("lets chunks adapt where the rows cluster", async () => {
    const crowded = (value) => Math.floor(1000 * (value / 1000) ** 3);
    expect(await chosen("a.x = b.x AND a.y = b.y AND a.t = b.t WITH SHAPE L1(1)", crowded)).toEqual([null, null, null]);
  });
});
