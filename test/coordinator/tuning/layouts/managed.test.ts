import { expect, test } from "vitest";
import { layoutsIn, shareRead, slice, surveyCluster } from "./support.ts";

async function managed(settings = "") {
  const cluster = await surveyCluster({ settings: `SET layout.alpha = 4; SET layout.window = 16; ${settings}` });
  const ask = async (count, sqlOf) => {
    for (let turn = 0; turn < count; turn++) {
      await cluster.sql(sqlOf(turn));
      await cluster.coordinator.tuning.settle();
    }
  };
  return Object.assign(cluster, { ask });
}

const by =
  (...columns) =>
  (turn) =>
    slice(columns, turn);
const switches = async (cluster) => (await cluster.rows("SELECT MAX(switches) FROM sys.layouts"))[0][0];

test("the layout follows the queries as they drift, and stays while they do not", async () => {
  const cluster = await managed();
  await cluster.ask(3, by("a"));
  expect(await layoutsIn(cluster)).toEqual(["position"]);
  await cluster.ask(100, by("a"));
  expect([await layoutsIn(cluster), await switches(cluster)]).toEqual([["sorted by (a)"], 1]);
  const [[skipped, counter, alpha, phase]] = await cluster.rows(
    "SELECT skipped, counter, alpha, phase FROM sys.layouts WHERE state = 'current'",
  );
  expect([skipped > 0.9, counter < 4, alpha, phase > 1]).toEqual([true, true, 4, true]);

  await cluster.ask(80, by("b"));
  expect(await shareRead(cluster, slice(["b"], 1))).toBeLessThan(0.15);
  expect(cluster.errors).toEqual([]);
});

test("queries by two columns in turn get a layout that serves both", async () => {
  const cluster = await managed();
  await cluster.ask(120, (turn) => slice([turn % 2 ? "a" : "b"], turn));
  expect(await layoutsIn(cluster)).toEqual([expect.stringMatching(/^(zorder|qdtree).*\(a, b\)$/)]);
});

test("there is no candidate for queries that position serves, or that want most rows", async () => {
  const cluster = await managed();
  await cluster.ask(20, (turn) => `SELECT COUNT(*) FROM S WHERE y BETWEEN ${turn} AND ${turn + 200}`);
  await cluster.ask(20, (turn) => `SELECT COUNT(*) FROM S WHERE a > ${turn}`);
  expect(await cluster.rows("SELECT layout FROM sys.layouts")).toEqual([["position"]]);
});

test("layouts that have come to be alike are pruned", async () => {
  const cluster = await managed();
  for (const column of ["a", "b", "c", "a", "b", "c"]) await cluster.ask(24, by(column));
  const layouts = (await cluster.rows("SELECT layout FROM sys.layouts")).flat();
  expect(layouts).toContain("sorted by (c)");
  expect(layouts).not.toContain("sorted by (a)");
});

test("a predicate is paid for by an index or by a layout, and not by both", async () => {
  const cluster = await managed();
  await cluster.ask(40, by("a"));
  await cluster.ask(40, (turn) => `SELECT COUNT(*) FROM S WHERE c = ${turn}`);
  expect(await cluster.rows("SELECT name FROM sys.indexes")).toEqual([["auto_S_c"]]);
  expect(await cluster.rows("SELECT layout FROM sys.layouts WHERE layout <> 'position'")).toEqual([["sorted by (a)"]]);
});

test.each(["SET layout.auto = false", "SET layout.budget_mb = 1"])(
  "after %s a range gets an index instead",
  async (setting) => {
    const cluster = await managed(setting);
    await cluster.ask(30, by("a"));
    expect([await layoutsIn(cluster), await cluster.rows("SELECT name FROM sys.indexes")]).toEqual([
      ["position"],
      [["auto_S_a"]],
    ]);
  },
);

test("a pinned layout stays whatever the queries, until it is set to AUTO", async () => {
  const cluster = await managed("SET indexes.auto = false");
  await cluster.sql("ALTER ARRAY S SET LAYOUT SORTED BY (b)");
  await cluster.ask(30, by("a"));
  expect(await layoutsIn(cluster)).toEqual(["sorted by (b)"]);
  await cluster.sql("ALTER ARRAY S SET LAYOUT AUTO");
  await cluster.ask(30, by("a"));
  expect(await layoutsIn(cluster)).toEqual(["sorted by (a)"]);
  await cluster.sql("SET layout.auto = false");
  await cluster.coordinator.tuning.settle();
  expect(await layoutsIn(cluster)).toEqual(["position"]);
});

test("a crash in the midst of a reorganisation leaves the old layout", async () => {
  const cluster = await managed();
  await cluster.ask(20, by("a"));
  cluster.coordinator.tuning.idler.stop();
  for (let turn = 0; turn < 100 && (await layoutsIn(cluster, "building")).length === 0; turn++)
    await cluster.sql(slice(["b"], turn));
  expect(await layoutsIn(cluster, "building")).toHaveLength(1);
  await cluster.restart();
  expect(await cluster.rows("SELECT layout, state FROM sys.layouts")).toEqual([["sorted by (a)", "current"]]);
  expect(await shareRead(cluster, slice(["a"], 1))).toBeLessThan(0.08);
});

test("a chosen layout is built again after a restart, with no query, and still follows the queries", async () => {
  const cluster = await managed();
  await cluster.ask(20, by("a"));
  await cluster.restart();
  await expect
    .poll(() => cluster.rows("SELECT layout, pinned, coverage FROM sys.layouts"), { timeout: 60_000 })
    .toEqual([["sorted by (a)", false, 1]]);
  await cluster.ask(80, by("b"));
  expect(await shareRead(cluster, slice(["b"], 1))).toBeLessThan(0.15);
});

test("α is measured, and idle time alone does the work", async () => {
  const cluster = await managed("SET layout.alpha = 'auto'");
  const alpha = async () => (await cluster.rows("SELECT MAX(alpha) FROM sys.layouts"))[0][0];
  const assumed = await alpha();
  for (let turn = 0; turn < 20_000 && (await shareRead(cluster, slice(["a"], turn))) > 0.5; turn++);
  await expect.poll(() => layoutsIn(cluster), { timeout: 60_000 }).not.toEqual(["position"]);
  expect(await alpha()).not.toBe(assumed);
  expect(await alpha()).toBeGreaterThanOrEqual(2);
});
