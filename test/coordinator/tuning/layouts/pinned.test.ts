import { describe, expect, test } from "vitest";
import { dump } from "../../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../../coordinator/ingest/backup/restore.ts";
import { readBackup } from "../../../../formats/backup/records.ts";
import { TestCluster } from "../../../support/cluster.ts";
import { layoutsIn, nightOf, ROWS, shareRead, slice, surveyCluster } from "./support.ts";

const MANUAL = { settings: "SET layout.auto = false; SET indexes.auto = false" };

async function sorted(options) {
  const cluster = await surveyCluster({ ...MANUAL, ...options });
  await cluster.sql("ALTER ARRAY S SET LAYOUT SORTED BY (a)");
  return cluster;
}

test("by position, blocks are skipped by any column that goes with position or arrival", async () => {
  const cluster = await surveyCluster(MANUAL);
  await cluster.batch("S", nightOf(1, 1000));
  expect(await cluster.sql("SELECT COUNT(*) FROM S WHERE night = 1")).toMatchObject({
    rows: [[1000]],
    stats: { rowsScanned: 1000 },
  });
  await cluster.sql("UPDATE S SET c = y");
  expect(await shareRead(cluster, slice(["c"]))).toBeLessThan(0.2);
  expect(await shareRead(cluster, slice(["a"], 1))).toBeGreaterThan(0.99);
});

describe("a pinned layout", () => {
  test.each([
    ["SORTED BY (a)", ["a"], 0.08],
    ["ZORDER (a, b)", ["a"], 0.3],
    ["ZORDER (a, b)", ["b"], 0.3],
    ["ZORDER (a, b)", ["a", "b"], 0.05],
    ["QDTREE", ["b", "c"], 0.05],
  ])("%s lets a query by %s read under %d of the rows, with the same answer", async (layout, columns, most) => {
    const cluster = await surveyCluster(MANUAL);
    const queries = Array.from({ length: 12 }, (_, turn) => slice(columns, turn));
    const before = [];
    for (const sql of queries) before.push(await cluster.rows(sql));
    await cluster.sql(`ALTER ARRAY S SET LAYOUT ${layout}`);
    for (const [i, sql] of queries.entries()) {
      const { rows, stats } = await cluster.sql(sql);
      expect(rows).toEqual(before[i]);
      expect(stats.rowsScanned / ROWS).toBeLessThan(most);
    }
    expect(String(await cluster.rows(`EXPLAIN ${queries[0]}`))).toContain(
      `in the layout ${layout.split(" ")[0].toLowerCase()}`,
    );
  });

  test("costs a query by position nothing", async () => {
    const sql = "SELECT COUNT(*) FROM S WHERE y = 7 AND a < 900";
    expect(await shareRead(await sorted(), sql)).toBe(await shareRead(await surveyCluster(MANUAL), sql));
  });

  test("takes in new batches, and hides deleted rows", async () => {
    const cluster = await sorted();
    await cluster.batch("S", nightOf(1, ROWS / 4));
    const { version } = await cluster.sql("DELETE FROM S WHERE a < 10 AND night = 0");
    expect(await shareRead(cluster, slice(["a"], 1))).toBeLessThan(0.1);
    expect(await cluster.rows("SELECT MIN(night) FROM S WHERE a < 10")).toEqual([[1]]);
    expect(await cluster.rows(`SELECT MIN(night) FROM S AS OF VERSION ${version - 1} WHERE a < 10`)).toEqual([[0]]);
  });

  test("serves a column that came after it", async () => {
    const cluster = await sorted();
    await cluster.sql("ALTER ARRAY S ADD COLUMN note:string; INSERT INTO S VALUES (1, 1, 1, 1, 1, 1, 'new')");
    expect(await cluster.rows("SELECT DISTINCT note FROM S WHERE a < 5 ORDER BY 1")).toEqual([["new"], [null]]);
  });

  test("outlives a restart and a backup, and makes no version", async () => {
    const [cluster, other] = [await sorted(), await TestCluster.start()];
    expect(cluster.coordinator.catalog.version).toBe(2);
    await cluster.restart();
    const { bytes, close } = await dump(cluster.coordinator.database);
    await restore(other.coordinator.database, readBackup(bytes, "the backup")).finally(close);
    for (const each of [cluster, other]) {
      expect(await each.rows("SELECT layout, pinned FROM sys.layouts")).toEqual([["sorted by (a)", true]]);
      expect(await shareRead(each, slice(["a"], 1))).toBeLessThan(0.08);
    }
  });

  test("is refused beyond the budget, and waits for room when the array outgrows that", async () => {
    const cluster = await sorted({ settings: "SET layout.budget_mb = 3" });
    await cluster.batch("S", nightOf(1, ROWS));
    await cluster.coordinator.tuning.settle();
    expect(await cluster.rows("SELECT layout, pinned, bytes FROM sys.layouts")).toEqual([["sorted by (a)", true, 0]]);
    expect(await shareRead(cluster, slice(["a"], 1))).toBeGreaterThan(1.9);
    await expect(cluster.sql("ALTER ARRAY S SET LAYOUT SORTED BY (a)")).rejects.toMatchObject({
      code: "limit",
      message: expect.stringContaining("layout.budget_mb"),
    });
    await cluster.sql("SET layout.budget_mb = 100");
    await cluster.coordinator.tuning.settle();
    expect(await shareRead(cluster, slice(["a"], 1))).toBeLessThan(0.2);
  });

  test("keeps its room when the budget shrinks, if an array that is not pinned can give up its own", async () => {
    const cluster = await surveyCluster({ settings: "SET layout.alpha = 2; SET indexes.auto = false" });
    await cluster.sql(`CREATE ARRAY T <a:double, b:double, c:int, night:int> [x; y] DUPLICATES; INSERT INTO T SELECT * FROM S;
      ALTER ARRAY T SET LAYOUT SORTED BY (b)`);
    for (let turn = 0; turn < 12; turn++)
      await cluster.sql(slice(["a"], turn)).then(() => cluster.coordinator.tuning.settle());
    expect(await layoutsIn(cluster)).toEqual(["sorted by (a)", "sorted by (b)"]);
    await cluster.sql("SET layout.budget_mb = 3");
    await cluster.coordinator.tuning.settle();
    expect(await layoutsIn(cluster)).toEqual(["position", "sorted by (b)"]);
  });

  test("is read by position where a node has lost its copy, which is then made again", async () => {
    const cluster = await sorted();
    cluster.coordinator.tuning.stop();
    await cluster.restart(cluster.ids);
    expect(await shareRead(cluster, slice(["a"], 1))).toBeGreaterThan(0.99);
    expect(await cluster.rows("SELECT coverage FROM sys.layouts")).toEqual([[0]]);
    expect(await shareRead(cluster, slice(["a"], 1))).toBeLessThan(0.08);
  });

  test("is changed while a batch commits and a query reads, and neither waits for it", async () => {
    const cluster = await sorted();
    const { rpc } = cluster.coordinator.database.members;
    const call = rpc.call.bind(rpc);
    let release;
    const held = new Promise((resolve) => (release = resolve));
    rpc.call = async (to, method, body, job) =>
      call(to, method, method === "arrange" && body.layout.column === 3 ? await held.then(() => body) : body, job);
    const changing = cluster.sql("ALTER ARRAY S SET LAYOUT SORTED BY (b)");
    await cluster.batch("S", nightOf(1, 500));
    expect(await shareRead(cluster, slice(["a"], 1))).toBeLessThan(0.1);
    expect([await layoutsIn(cluster), await layoutsIn(cluster, "building")]).toEqual([
      ["sorted by (a)"],
      ["sorted by (b)"],
    ]);
    release();
    await changing;
    expect([
      (await shareRead(cluster, slice(["b"], 1))) < 0.1,
      (await shareRead(cluster, slice(["a"], 1))) > 1,
    ]).toEqual([true, true]);
  });
});
