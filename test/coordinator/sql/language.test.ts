import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { toSqlResult } from "../../../coordinator/server/http/results.ts";
import { compileView } from "../../../coordinator/sql/compile-view.ts";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const selfJoin = (shape) => `FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE ${shape}`;
const counts = (shape, key = "a.id") =>
  `SELECT ${key}, COUNT(*) AS n, SUM(b.id) AS ids ${selfJoin(shape)} GROUP BY ${key}`;

/** A cluster with the array A: `count` points, spread evenly over x and y from 0 to `side`. */
async function withPoints(count, { side = 60, settings = "", ...options } = {}) {
  const dice = new Dice(3);
  const cluster = await TestCluster.start({ nodes: 2, ...options });
  await cluster.sql(`${settings}; CREATE ARRAY A <id:int> [x:double; y:double] KEY (id)`);
  await cluster.batch(
    "A",
    ["id,x,y", ...dice.times(count, (id) => [id, dice.random() * side, dice.random() * side])].join("\n"),
  );
  return cluster;
}

test("two one-to-many joins from the same rows get a notice, and other chains do not", async () => {
  const cluster = await withPoints(1);
  const noticesOf = async (second, aggregate = "COUNT(*)") =>
    (await cluster.sql(`SELECT ${aggregate} ${selfJoin("L1(1)")} ${second}`)).notices;
  const from = (alias) => `SIMILARITY JOIN A c ON ${alias}.x = c.x WITH SHAPE L1(1)`;
  expect(await noticesOf(from("a"))).toEqual([expect.stringMatching(/^b and c .* multiply.* subquery/)]);
  expect(await noticesOf(from("b"))).toEqual([]);
  expect(await noticesOf(`${from("a")} NEAREST 1`)).toEqual([]);
  expect(await noticesOf("JOIN A c ON c.id = a.id")).toEqual([]);
  expect(await noticesOf(from("a"), "COUNT(DISTINCT b.id), MAX(c.x)")).toEqual([]);
});

test("equating a dimension with an integer attribute gets a notice, and a shape takes parameters", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <k:int64> [x; y]; INSERT INTO A VALUES (1, 1, 1), (2, 2, 5)");
  const { rows, notices } = await cluster.sql(
    "SELECT COUNT(*) FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.k WITH SHAPE L1($1)",
    [100],
  );
  expect([rows, notices]).toEqual([[[1]], [expect.stringMatching(/^b.k is no dimension.*OVER \(x, k\)/)]]);
});

test.each([
  ["L2(9)", "L2(10)"],
  ["L2(9)", "L1(11)"],
  ["BOX(-9:4, -3:12)", "BOX(-5:8, -6:9)"],
  ["LINF(8)", "L2(9)"],
  ["SPHERE(7 deg)", "SPHERE(8 deg)"],
  ["SPHERE(25 deg)", "SPHERE(2500 km)"],
])("on runs of many strips, a view with %s answers a query with %s as the join does", async (kept, asked) => {
  const cluster = await withPoints(2500, { side: 88 });
  for (const key of ["a.id", "b.id"]) {
    await cluster.sql(`CREATE OR REPLACE ARRAY VIEW V AS ${counts(kept, key)}`);
    const ask = (use) => cluster.sql(`SET query.use_views = '${use}'; ${counts(asked, key)} ORDER BY 1`);
    const [plain, helped] = [await ask("never"), await ask("always")];
    expect([plain.stats.views, helped.stats.views]).toEqual([[], ["V"]]);
    expect(helped.rows).toEqual(plain.rows);
  }
});

test("auto takes a view where the shapes differ little and the join where they differ much, and EXPLAIN says so", async () => {
  const cluster = await withPoints(20_000);
  await cluster.sql(`CREATE ARRAY VIEW V AS ${counts("L2(12)")}`);
  const explain = async (shape, how = "") => (await cluster.rows(`EXPLAIN ${how} ${counts(shape)}`)).join("\n");
  expect(await explain("L2(12.1)")).toMatch(
    /cost [\d.]+ ms: the plain join\n +cost [\d.]+ ms: from the view V \(add L2\(12.1\) less L2\(12\)\)\n +chosen: from the view V\nresult/,
  );
  expect(await explain("L2(1)", "ANALYZE")).toMatch(/chosen: the plain join\n +took [\s\S]*returned 20000 rows/);
  expect((await cluster.sql(counts("L2(1)"))).stats.views).toEqual([]);
  expect((await cluster.sql(counts("L2(12)"))).stats).toMatchObject({ views: ["V"], rowsScanned: 20_000 });
});

const pairsWithin = (shape, columns = "a.id, b.id AS other") => `SELECT ${columns} ${selfJoin(shape)}`;
const WITH_POSITIONS = 'a.id, b.id AS other, a.x, a.y, b.x AS bx, b.y AS "by"';

test.each([
  ["L2(3)", "L2(3)"],
  ["L2(3)", "L2(2)"],
  ["L2(3)", "L2(4)"],
  ["L2(3)", "BOX(-1:4, 0:2)"],
  ["SPHERE(3 deg)", "SPHERE(250 km)"],
])("a view of the pairs in %s answers queries for those in %s as the join does", async (kept, asked) => {
  const cluster = await withPoints(600);
  await cluster.sql(`CREATE ARRAY VIEW P AS ${pairsWithin(kept, WITH_POSITIONS)} WHERE a.id <> b.id`);
  await cluster.sql("DELETE FROM A WHERE id % 7 = 0");
  const others = `${selfJoin(asked)} WHERE a.id <> b.id`;
  for (const query of [
    `SELECT a.id, b.id, a.x - b.y ${others} ORDER BY 1, 2`,
    `SELECT DISTINCT (a.id + b.id) % 50 ${others} AND a.x < 30 AND a.id < b.id ORDER BY 1`,
    `SELECT a.id, b.id FROM A a LEFT SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y AND a.id <> b.id WITH SHAPE ${asked} ORDER BY 1, 2`,
  ]) {
    const ask = (use) => cluster.sql(`SET query.use_views = '${use}'; ${query}`);
    const [plain, helped] = [await ask("never"), await ask("always")];
    expect([plain.stats.views, helped.stats.views], query).toEqual([[], ["P"]]);
    expect(plain.rows.length).toBeGreaterThan(20);
    expect(helped.rows).toEqual(plain.rows);
  }
});

test("a view of pairs serves only the queries for which it holds enough", async () => {
  const cluster = await withPoints(3000);
  await cluster.sql(
    `CREATE ARRAY VIEW P AS ${pairsWithin("L2(3)", "a.id, b.id AS other, DISTANCE(a, b) AS d")} WHERE a.id < b.id`,
  );
  const viewsOf = async (query, use = "always") =>
    (await cluster.sql(`SET query.use_views = '${use}'; ${query}`)).stats.views;
  expect(await viewsOf(`${pairsWithin("L2(3)", "b.id, DISTANCE(a, b) * 2")} WHERE a.id < b.id`, "auto")).toEqual(["P"]);
  expect(await viewsOf(`${pairsWithin("L2(4)")} WHERE a.id < b.id`)).toEqual(["P"]);
  // It lacks the positions that would tell which pairs to drop, a column, and half of the pairs.
  expect(await viewsOf(`${pairsWithin("L2(2)")} WHERE a.id < b.id`)).toEqual([]);
  expect(await viewsOf(`${pairsWithin("L2(3)", "b.x")} WHERE a.id < b.id`)).toEqual([]);
  expect(await viewsOf(pairsWithin("L2(3)"))).toEqual([]);
});

test("auto joins where a view's pairs are mostly not wanted, and EXPLAIN has both costs", async () => {
  const cluster = await withPoints(3000);
  await cluster.sql(`CREATE ARRAY VIEW P AS ${pairsWithin("L2(5)", WITH_POSITIONS)}`);
  const explain = async (shape) => (await cluster.rows(`EXPLAIN ${pairsWithin(shape)}`)).join("\n");
  expect(await explain("L2(0.1)")).toMatch(
    /ms: the plain join\n +cost [\d.]+ ms: from the view P \(filter its pairs\)\n +chosen: the plain join/,
  );
  expect(await explain("L2(4.9)")).toMatch(/chosen: from the view P/);
});

test("a cone search reads only the chunks and strips that it touches", async () => {
  const cluster = await withPoints(20_000, { settings: "SET chunk.max_rows = 5000" });
  const cone = (also) =>
    cluster.sql(`SELECT id FROM A WHERE WITHIN_SPHERE(x${also}, y${also}, $1, 30, 1 deg) ORDER BY id`, [-340]);
  // The second cannot be skipped by.
  const [skipping, reading] = [await cone(""), await cone(" + 0 * id")];
  expect(skipping.rows.length).toBeGreaterThan(10);
  expect(skipping.rows).toEqual(reading.rows);
  expect(reading.stats.rowsScanned).toBe(20_000);
  expect(skipping.stats.rowsScanned).toBeLessThan(1500);
});

test("pairs are streamed as they are found, and closing the answer stops the join", async () => {
  const cluster = await withPoints(20_000);
  // Four hundred million pairs.
  const answer = await cluster.coordinator.sql(`SELECT a.id, b.id ${selfJoin("BOX(*:*, *:*)")}`);
  const tables = answer.tables[Symbol.asyncIterator]();
  expect((await tables.next()).value.length).toBeLessThan(1_000_000);
  answer.close();
  await expect(async () => {
    while (!(await tables.next()).done);
  }).rejects.toThrow(/cancelled/);
  expect(await cluster.rows(`SELECT a.id ${selfJoin("BOX(*:*, *:*)")} LIMIT 3`)).toHaveLength(3);
});

test("batches and reads go on while a view is replaced, and see the old one until the swap", async () => {
  const cluster = await withPoints(1500, { settings: "SET chunk.max_rows = 40; SET batch.slice_rows = 40" });
  await cluster.sql(`CREATE ARRAY VIEW V AS ${counts("L1(0)")}; CREATE ARRAY VIEW W AS SELECT MAX(n) AS most FROM V`);
  let swap;
  const replacing = cluster
    .sql(`CREATE OR REPLACE ARRAY VIEW V AS ${counts("L2(3)")}`)
    .then(({ version }) => (swap = version));
  const seen = [];
  for (let id = 0; swap === undefined; id++) {
    await cluster.sql(`UPDATE A SET x = 60 - x WHERE id % 100 = ${id % 100}`);
    seen.push(await cluster.sql("SELECT most FROM W"));
  }
  await replacing;
  expect(seen.filter(({ version }) => version < swap).length).toBeGreaterThan(10);
  for (const { version, rows } of seen) expect(rows[0][0] > 1).toBe(version >= swap);
  expect(await cluster.differences()).toBe(0);
});

test.each([
  ["fails", (cluster) => cluster.sql("UPDATE A SET x = 0 WHERE id = 0; SELECT 1")],
  ["loses a node", (cluster) => cluster.restart(["n1"])],
  ["loses every process", (cluster) => cluster.restart()],
])("a build that %s leaves the old view, and nothing else", async (_, disturb) => {
  const cluster = await withPoints(1000, { settings: "SET chunk.max_rows = 40; SET batch.slice_rows = 40" });
  await cluster.sql(`INSERT INTO A VALUES (70, 70, -1); CREATE ARRAY VIEW V AS ${counts("L1(1)")}`);
  const sizes = () => ["arrays", "views", "aggregations"].map((kind) => cluster.coordinator.catalog[kind].size);
  const before = sizes();
  // The last chunk that it reads divides by zero.
  const replacing = cluster.sql(`CREATE OR REPLACE ARRAY VIEW V AS SELECT 1 / (a.id + 1) AS v ${selfJoin("L2(3)")}`);
  const failure = replacing.catch((error) => error);
  while (cluster.coordinator.catalog.views.size < 2) await systemClock.pause();
  await disturb(cluster);
  expect((await failure).code).toMatch(/bad_input|unavailable/);
  await cluster.sql("DELETE FROM A WHERE id < 100");
  expect(sizes()).toEqual(before);
  expect(await cluster.coordinator.verify()).toMatchObject([{ view: "V", rows: 900, differences: 0 }]);
});

test("history outlasts merges and restarts, and history.duration keeps more than history.versions", async () => {
  let dateMs = 0;
  const settings = "SET history.versions = 2; SET history.duration = '1 hour'";
  const cluster = await withPoints(100, { settings, clock: { ...systemClock, dateMs: () => dateMs } });
  const versions = [];
  for (let minute = 0; minute < 100; minute += 10) {
    dateMs = minute * 60_000;
    versions.push((await cluster.sql(`DELETE FROM A WHERE id < ${minute}`)).version);
  }
  await cluster.restart();
  const countAt = async (i) => (await cluster.rows("SELECT COUNT(*) FROM A AS OF VERSION $1", [versions[i]]))[0][0];
  expect([await countAt(2), await countAt(5), await countAt(9)]).toEqual([80, 50, 10]);
  await expect(countAt(1)).rejects.toThrow(/before the history of A/);
  await expect(cluster.sql("SELECT * FROM A AS OF '2024-01-01'")).rejects.toThrow(/expected VERSION and a version's/);
});

test("a version before a view and its array's history is refused with the first one that can be read", async () => {
  const cluster = await withPoints(100, { settings: "SET history.versions = 2" });
  const { version } = await cluster.sql("CREATE ARRAY VIEW total AS SELECT COUNT(*) AS n FROM A");
  for (const id of [1, 2, 3]) await cluster.sql("DELETE FROM A WHERE id < $1", [id]);
  const countAt = (at) => cluster.rows("SELECT n FROM total AS OF VERSION $1", [at]);
  await expect(countAt(version - 1)).rejects.toThrow(`which begins at version ${version + 1};`);
  expect(await countAt(version + 1)).toEqual([[99]]);
});

test("an earlier version can be read while the array gains a column", async () => {
  const cluster = await withPoints(400, { settings: "SET chunk.max_rows = 50" });
  const { version } = await cluster.sql("DELETE FROM A WHERE id < 10");
  await cluster.sql("UPDATE A SET y = y + 1");
  const answer = await cluster.coordinator.sql(`SELECT COUNT(*) FROM A AS OF VERSION ${version}`);
  await cluster.sql("ALTER ARRAY A ADD COLUMN w:string; SELECT COUNT(w) FROM A WHERE x < 30");
  expect((await toSqlResult(answer)).rows).toEqual([[390]]);
});

test("forty levels of grouped joins are planned at once", async () => {
  const cluster = await withPoints(0);
  let query = "SELECT id FROM A";
  for (let level = 0; level < 40; level++)
    query = `SELECT b.id % 7 AS id FROM (${query}) a JOIN A b ON a.id = b.id GROUP BY 1`;
  expect(await cluster.rows(query)).toEqual([]);
});

test("the stages that stored views depend on have not changed", async () => {
  const cluster = await withPoints(0);
  await cluster.sql(`CREATE ARRAY VIEW V AS ${counts("L2(1)")};
    CREATE ARRAY VIEW W AS SELECT v.n, c.id FROM V v LEFT JOIN A b ON v.ids = b.id
    LEFT SIMILARITY JOIN A c ON 2 * b.x = c.x WITH SHAPE L1(1) NEAREST 2;
    CREATE ARRAY VIEW X [n=0,9] AS SELECT n, COUNT(DISTINCT id) AS ids FROM W GROUP BY n`);
  const { catalog } = cluster.coordinator;
  const stages = catalog.namedViews.flatMap((view) => compileView(view, catalog).stages);
  // These keys say nothing about what is stored.
  const text = JSON.stringify(stages, (key, value) =>
    ["id", "array", "arrays", "checked", "measure"].includes(key) ? undefined : value,
  );
  // The hash is of the stages as format 4 named their kinds.
  const named = text.replaceAll('"aggregation"', '"fold"').replaceAll('"materialisation"', '"store"');
  expect(createHash("sha256").update(named).digest("hex").slice(0, 16)).toMatchInlineSnapshot(`"c2e2e076dc6979ff"`);
});

test.each(["[x:double]", "[x:double; y:double]"])("skipping within the runs of %s loses no row", async (dimensions) => {
  const dice = new Dice(8);
  const cluster = await TestCluster.start({ nodes: 1 });
  const points = dice.times(9000, () => [dice.int(0, 999), dice.int(0, 999)]);
  await cluster.sql(`CREATE ARRAY B <${dimensions.includes("y") ? "" : "y:double"}> ${dimensions} DUPLICATES`);
  await cluster.batch("B", ["x,y", ...points].join("\n"));
  for (const [low, length] of dice.times(30, () => [dice.int(0, 999), dice.int(0, 200)])) {
    const count = points.filter(
      ([x, y]) => (x >= low && x <= low + length && y > length) || Math.floor(x / 3) === length,
    ).length;
    const query = "SELECT COUNT(*) FROM B WHERE x BETWEEN $1 AND $1 + $2 AND y > $2 OR FLOOR(x / 3) = $2";
    expect(await cluster.rows(query, [low, length])).toEqual([[count]]);
  }
});

test("a script whose last query fails in its rows says what has committed before it", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await expect(
    cluster.sql("CREATE TABLE t (n BIGINT); SELECT 1; INSERT INTO t VALUES (0); SELECT 1 / n FROM t"),
  ).rejects.toThrow(/by zero.*\nStatement 4 of 4 failed\. .*\n {2}1: created .*\n {2}3: inserted 1 row$/);
});
