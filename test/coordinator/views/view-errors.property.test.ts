import { expect, test } from "vitest";
import { seeds } from "../../fuzz/support.ts";
import { canonical } from "../../oracle/values.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { Follower } from "../../support/follower.ts";

const SEEDS = seeds(24);

class Undefined extends Error {}

function inverse(value) {
  if (value === 0) throw new Undefined();
  return value === null ? null : 1 / value + 0;
}

const sumOf = (rows) => (rows.length > 0 ? rows.reduce((sum, { v }) => sum + v, 0) : null);
const near = (rows, { x }) => rows.filter((other) => Math.abs(other.x - x) <= 1);
const others = (rows, row) => near(rows, row).filter(({ id }) => id !== row.id);
const groupsOf = (rows, name) =>
  [...new Set(rows.map((row) => row[name]))].map((key) => rows.filter((row) => row[name] === key));
const JOIN = "SIMILARITY JOIN A b ON a.x = b.x";

/** Each view with its rows by brute force, and with the rows that it cannot take whatever the others are. */
const VIEWS = [
  {
    sql: "SELECT g, 1 / SUM(v) FROM A GROUP BY g",
    rows: (all) => groupsOf(all, "g").map((rows) => [rows[0].g, inverse(sumOf(rows))]),
  },
  { sql: "SELECT 1 / (SUM(v) - 9) FROM A", rows: (all) => [[inverse(all.length > 0 ? sumOf(all) - 9 : null)]] },
  {
    sql: `SELECT a.id, a.x, 1 / SUM(b.v) FROM A a ${JOIN} WITH SHAPE L1(1) GROUP BY a.id`,
    rows: (all) => all.map((row) => [row.id, row.x, inverse(sumOf(near(all, row)))]),
  },
  {
    sql: `SELECT a.x, 1 / SUM(b.v) FROM A a ${JOIN} WITH SHAPE L1(1) GROUP BY a.x`,
    rows: (all) => groupsOf(all, "x").map((rows) => [rows[0].x, inverse(rows.length * sumOf(near(all, rows[0])))]),
  },
  {
    sql: "SELECT a.x, 1 / SUM(a.v) FROM A a LEFT SIMILARITY JOIN Empty b ON a.x = b.x WITH SHAPE L1(1) GROUP BY a.x",
    rows: (all) => groupsOf(all, "x").map((rows) => [rows[0].x, inverse(sumOf(rows))]),
  },
  {
    sql: `SELECT a.id, a.x, 1 / (MAX(b.v) + 1) FROM A a LEFT ${JOIN} AND a.id <> b.id WITH SHAPE L1(1) GROUP BY a.id`,
    rows: (all) =>
      all.map((row) => {
        const values = others(all, row).map(({ v }) => v);
        return [row.id, row.x, inverse(values.length > 0 ? Math.max(...values) + 1 : null)];
      }),
  },
  {
    sql: `SELECT a.id, b.id AS other, 1 / (b.v + 1) FROM A a ${JOIN} AND a.id <> b.id WITH SHAPE L1(1) NEAREST 1`,
    rows: (all) =>
      all.flatMap((row) => {
        const [other] = others(all, row).sort((a, b) => Math.abs(a.x - row.x) - Math.abs(b.x - row.x) || a.id - b.id);
        return other ? [[row.id, other.id, inverse(other.v + 1)]] : [];
      }),
  },
  {
    sql: "SELECT id, 1 / v FROM A WHERE g > 0",
    rows: (all) => all.filter(({ g }) => g > 0).map(({ id, v }) => [id, inverse(v)]),
    isBad: ({ g, v }) => g > 0 && v === 0,
  },
  {
    sql: `SELECT a.id, a.x, MAX(1 / (b.v - 3)) FROM A a ${JOIN} WITH SHAPE L1(1) GROUP BY a.id`,
    rows: (all) => all.map((row) => [row.id, row.x, Math.max(...near(all, row).map(({ v }) => inverse(v - 3)))]),
    isBad: ({ v }) => v === 3,
  },
  {
    sql: "SELECT a.id, b.x, 1 / (a.v - 4) FROM A a LEFT SIMILARITY JOIN Empty b ON a.x = b.x WITH SHAPE L1(1)",
    rows: (all) => all.map(({ id, v }) => [id, null, inverse(v - 4)]),
    isBad: ({ v }) => v === 4,
  },
  {
    sql: "SELECT v, 1 / (v - 2), COUNT(*) FROM A GROUP BY v",
    rows: (all) => groupsOf(all, "v").map((rows) => [rows[0].v, inverse(rows[0].v - 2), rows.length]),
    isBad: ({ v }) => v === 2,
  },
  {
    sql: "SELECT g, TRY(1 / SUM(v)) FROM A GROUP BY g",
    rows: (all) => groupsOf(all, "g").map((rows) => [rows[0].g, sumOf(rows) === 0 ? null : inverse(sumOf(rows))]),
  },
];

function areDefined(views, rows) {
  try {
    for (const view of views) view.rows(rows);
    return true;
  } catch (error) {
    if (error instanceof Undefined) return false;
    throw error;
  }
}

const outcomes = new Set();

test.each(SEEDS)("a batch commits just if all its views can then be read (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const cluster = await TestCluster.start({ nodes: dice.int(1, 3), seed });
  await cluster.sql(`CREATE ARRAY A <id:int64, g:int64, v:int64> [x:int64] KEY (id); CREATE ARRAY Empty <> [x:int64];
    SET chunk.max_rows = ${dice.pick([4, 1000])}; SET batch.slice_rows = ${dice.pick([2, 1000])}`);
  const views = [];
  let rows = [];

  for (let step = 0; step < 40; step++) {
    if (step % 15 === 0) {
      const view = { ...VIEWS[(seed + step / 3) % VIEWS.length], name: `V${step}` };
      const creating = cluster.sql(`CREATE ARRAY VIEW ${view.name} AS ${view.sql}`);
      if (areDefined([view], rows)) views.push((await creating) && view);
      else await expect(creating, view.sql).rejects.toMatchObject({ code: "bad_input" });
    }
    const changes = dice.times(dice.pick([1, 1, 3, 8]), () => ({
      op: dice.chance(0.3) ? "delete" : "update",
      ...{ id: dice.int(1, 40), x: dice.int(0, 30), g: dice.int(0, 9), v: dice.int(-3, 9) },
    }));
    const good = changes.filter((row) => row.op === "delete" || !views.some((view) => view.isBad?.(row)));
    const after = good.reduce(
      (all, row) => [...all.filter(({ id }) => id !== row.id), ...(row.op === "delete" ? [] : [row])],
      rows,
    );
    const text = ["op,id,x,g,v", ...changes.map((row) => Object.values(row).join())].join("\n");
    const sending = cluster.batch("A", text, { mode: "changes", onError: "skip" });
    const story = `${views.map(({ sql }) => sql).join("\n")}\n${text}`;
    outcomes.add(areDefined(views, after));
    if (areDefined(views, after)) {
      expect(await sending, story).toMatchObject({ rejected: changes.length - good.length });
      rows = after;
    } else {
      await expect(sending, story).rejects.toThrow(/^in the view V\d+: the .*: division by zero in 1 \/ 0$/);
    }
    for (const view of views)
      expect(canonical(await cluster.rows(`SELECT * FROM ${view.name}`)), story).toEqual(canonical(view.rows(rows)));
  }
  expect(cluster.errors).toEqual([]);
});

test.runIf(SEEDS.length > 1)("those batches were both committed and refused", () => {
  expect(outcomes).toEqual(new Set([true, false]));
});

test("a large batch can be watched, though on its way thousands of groups have no value", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  const rows = Array.from({ length: 6000 }, (_, g) => `${g},${g},1`).join("\n");
  await cluster.sql(`CREATE ARRAY A <g:int64, v:int64> [i]; SET batch.slice_rows = 1000;
    CREATE ARRAY VIEW V AS SELECT g, 1 / SUM(v) AS inverse FROM A GROUP BY g`);
  await cluster.batch("A", `i,g,v\n${rows}`);
  const { version } = await cluster.sql("INSERT INTO A SELECT -1 - i, g, 0 FROM A");
  const follower = new Follower(cluster.coordinator, "V", version, await cluster.rows("SELECT * FROM V"));
  await cluster.sql("UPDATE A SET v = 2, i = i + 10000 WHERE i >= 0");
  expect(canonical(await follower.catchUp())).toEqual(canonical(Array.from({ length: 6000 }, (_, g) => [g, 0.5])));
});
