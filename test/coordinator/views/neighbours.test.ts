import { expect, test } from "vitest";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { duckdb } from "../../support/files.ts";

const SIDE = 150;
const JOIN = "FROM G a SIMILARITY JOIN G b ON a.x = b.x AND a.y = b.y";

async function withGrid() {
  const cluster = await TestCluster.start();
  await cluster.sql("SET chunk.max_rows = 1000; CREATE ARRAY G <id:int64> [x:double; y:double] KEY (id)");
  const cells = Array.from({ length: SIDE * SIDE }, (_, id) => [id, id % SIDE, Math.floor(id / SIDE)]);
  await cluster.batch("G", ["id,x,y", ...cells].join("\n"));
  return cluster;
}

test("a change of a huge cluster costs only the rows whose result changes", async () => {
  const cluster = await withGrid();
  await cluster.sql(
    `CREATE ARRAY VIEW V AS SELECT a.id, CLUSTER_MIN(a.id) AS name ${JOIN} WITH SHAPE L2(1) GROUP BY a.id`,
  );
  const costOf = async (sql) => {
    const { viewRowsUpdated, nodes } = (await cluster.sql(sql)).batch.report;
    return { rows: viewRowsUpdated, bytes: nodes.reduce((sum, { bytesSent }) => sum + bytesSent, 0) };
  };
  const added = await costOf("INSERT INTO G VALUES (70.5, 70.5, 99999)");
  const deleted = await costOf("DELETE FROM G WHERE x = 30 AND y = 30");
  const cornerCut = await costOf(`DELETE FROM G WHERE x + y = ${2 * SIDE - 6}`);
  const renamed = await costOf("DELETE FROM G WHERE id = 0");
  expect([added, deleted, cornerCut].map(({ rows }) => rows)).toEqual([1, 1, 5 + 2 * 10]);
  expect(renamed.rows).toBeGreaterThan(SIDE * SIDE);
  for (const { bytes } of [added, deleted, cornerCut]) expect(bytes).toBeLessThan(renamed.bytes / 10);
  expect(await cluster.rows("SELECT COUNT(*) FROM V GROUP BY name ORDER BY name")).toMatchObject([
    { 1: SIDE * SIDE - 16 },
    { 1: 10 },
  ]);
});

test("a polygon reads only what it touches, and holds its border but not its hole", async () => {
  const cluster = await withGrid();
  const wkt =
    "MULTIPOLYGON(((0 0, 20 0, 0 20, 0 0), (2 2, 6 2, 6 6, 2 6, 2 2)), ((140 140, 142 140, 142 141, 140 141, 140 140)))";
  const { rows, stats } = await cluster.sql("SELECT COUNT(*) FROM G WHERE WITHIN_POLYGON(x, y, $1)", [wkt]);
  expect(rows).toEqual([[(21 * 22) / 2 - 9 + 6]]);
  expect(stats.rowsScanned).toBeLessThan(3000);
});

test("the statistics are DuckDB's", async () => {
  const dice = new Dice(1);
  const value = () => (dice.chance(0.1) ? "NULL" : dice.int(-40, 40) / dice.pick([1, 8]));
  const rows = dice.times(600, (i) => `(${i}, ${Math.floor(30 * dice.random() ** 3)}, ${value()}, ${value()})`);
  rows.push("(600, 40, 1, 2)", "(601, 41, 1, 2)", "(602, 41, 1, 3)", "(603, 42, NULL, 3)");
  const calls =
    `MEDIAN(x) MAD(x) QUANTILE_CONT(x,0.3) QUANTILE_DISC(x,0.3) QUANTILE_DISC(i,0.9) MEDIAN(i) VAR_POP(x) STDDEV_POP(x)
    CORR(y,x) REGR_SLOPE(y,x) REGR_INTERCEPT(y,x) BOOL_AND(x>-30) BOOL_OR(x>30)`.split(/\s+/);
  const query = `SELECT k, ${calls} FROM T GROUP BY k ORDER BY k`;
  const cluster = await TestCluster.start();
  await cluster.sql(`CREATE ARRAY T <k:int64, x:double, y:double> [i]; INSERT INTO T VALUES ${rows}`);
  await duckdb(`CREATE OR REPLACE TABLE T (i BIGINT, k BIGINT, x DOUBLE, y DOUBLE); INSERT INTO T VALUES ${rows}`);
  const rounded = (all) =>
    all.map((row) => row.map((cell) => (cell === null ? null : Number(Number(cell).toFixed(9)) + 0)));
  expect(rounded(await cluster.rows(query))).toEqual(rounded((await duckdb(query)).getRowsJS()));
});
