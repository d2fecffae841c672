import { expect, test } from "vitest";
import { seeds } from "../../fuzz/support.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const SEEDS = seeds(2, 4);

/** The rows are x, a text, and a number that may be NULL. */
async function cramped(seed, count) {
  const dice = new Dice(seed);
  const cluster = await TestCluster.start({ nodes: dice.int(1, 3), seed, cacheBytes: 200_000, memoryBytes: 2 ** 18 });
  const rows = dice.times(count, (x) => [x, `t${dice.int(0, count / 3)}`, dice.pick([null, dice.int(-50, 50)])]);
  await cluster.sql(`SET chunk.max_rows = ${dice.pick([60, 200])}; CREATE ARRAY A <s:string, v:int> [x]`);
  await cluster.batch("A", ["x,s,v", ...rows].join("\n"));
  const calls = { stash: 0 };
  cluster.network.onSend = ({ method }) => calls[method]++;
  return { dice, cluster, rows, calls };
}

const compare = (a, b) => (a < b ? -1 : +(a > b));

test.each(SEEDS)("a sort of many times the coordinator's memory is in order (seed %i)", async (seed) => {
  const { dice, cluster, rows, calls } = await cramped(seed, 6000);
  const [order, by] = dice.pick([
    ["s, x DESC", (a, b) => compare(a[1], b[1]) || b[0] - a[0]],
    ["v DESC NULLS LAST, x", (a, b) => (b[2] ?? -99) - (a[2] ?? -99) || a[0] - b[0]],
    ["x", (a, b) => a[0] - b[0]],
  ]);
  const offset = dice.pick([0, 4321]);
  expect(await cluster.rows(`SELECT x, s, v FROM A ORDER BY ${order} OFFSET ${offset}`)).toEqual(
    rows.sort(by).slice(offset),
  );
  const tied = await cluster.rows("SELECT x % 2 AS odd, x FROM A ORDER BY odd");
  expect([tied.map(([odd]) => odd), new Set(tied.map(([, x]) => x)).size]).toEqual([
    rows.map((_, i) => +(i >= 3000)),
    6000,
  ]);
  expect(calls.stash).toBeGreaterThan(100);
});

test.each(SEEDS)("a grouping of many times the coordinator's memory has each group once (seed %i)", async (seed) => {
  const { cluster, rows, calls } = await cramped(seed, 9000);
  const groups = new Map();
  for (const [x, s, v] of rows) groups.set(s, [...(groups.get(s) ?? []), { x, v }]);
  const expected = [...groups].map(([s, own]) => {
    const values = own.flatMap(({ v }) => v ?? []);
    return [s, own.length, own.at(-1).x, values.length ? values.reduce((a, b) => a + b) : null, new Set(values).size];
  });
  const sql = "SELECT s, COUNT(*), MAX(x), SUM(v), COUNT(DISTINCT v) FROM A GROUP BY s";
  expect((await cluster.rows(sql)).map(String).sort()).toEqual(expected.map(String).sort());
  expect(calls.stash).toBeGreaterThan(0);
  expect(await cluster.rows(`${sql} ORDER BY s`)).toEqual(expected.sort((a, b) => compare(a[0], b[0])));
});

test.each(SEEDS)(
  "the values that few groups count may be many times the coordinator's memory (seed %i)",
  async (seed) => {
    const { cluster, rows, calls } = await cramped(seed, 12_000);
    const countsOf = (own) => [0, 1, 2].map((i) => new Set(own.flatMap((row) => row[i] ?? [])).size);
    const counts = "COUNT(DISTINCT x), COUNT(DISTINCT s), COUNT(DISTINCT v)";
    expect(await cluster.rows(`SELECT ${counts}, COUNT(*) FROM A`)).toEqual([[...countsOf(rows), 12_000]]);
    expect(calls.stash).toBeGreaterThan(0);
    expect(await cluster.rows(`SELECT x % 2 AS odd, ${counts} FROM A GROUP BY odd ORDER BY odd`)).toEqual(
      [0, 1].map((odd) => [odd, ...countsOf(rows.filter(([x]) => x % 2 === odd))]),
    );
  },
);

test("a batch that would make far too many pairs is refused before any is made", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`SET view.max_rows = 1000000; CREATE ARRAY A <v:int> [x] DUPLICATES;
    CREATE ARRAY VIEW P AS SELECT a.v, b.v AS w FROM A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1) WHERE a.v + b.v > 0`);
  const pile = (v) => `x,v\n${`0,${v}\n`.repeat(3000)}`;
  const methods = new Set();
  cluster.network.onSend = ({ method }) => methods.add(method);
  await expect(cluster.batch("A", pile(1))).rejects.toThrow("it needs about 9,000,000");
  expect(methods.has("join")).toBe(false);
  expect(await cluster.batch("A", pile(0))).toMatchObject({ rows: 3000 });
});

test("windows and set operations may be larger than a node's memory", async () => {
  const { cluster, rows } = await cramped(SEEDS[0], 6000);
  const before = new Map();
  const expected = rows.map(([x, s]) => [x, before.get(s) ?? null, before.set(s, x) && s]);
  expect(await cluster.rows("SELECT x, LAG(x) OVER (PARTITION BY s ORDER BY x), s FROM A ORDER BY x")).toEqual(
    expected,
  );
  const repeats = "SELECT s FROM A EXCEPT ALL SELECT DISTINCT s FROM A";
  expect((await cluster.rows(repeats)).flat().sort()).toEqual(
    expected.flatMap(([, x, s]) => (x === null ? [] : s)).sort(),
  );
});

test.each([
  ["PARTITION BY n < 0 ORDER BY REPEAT(n::text, 5000)", 5000],
  ["ORDER BY n", 1e12],
])("a partition that no node can hold is refused: OVER (%s) of %i rows", async (window, count) => {
  const cluster = await TestCluster.start({ nodes: 1, cacheBytes: 2 ** 24 });
  const sql = `SELECT RANK() OVER (${window}) FROM GENERATE_SERIES(1, ${count}) s(n)`;
  await expect(cluster.sql(sql)).rejects.toMatchObject({
    code: "limit",
    message: expect.stringContaining("PARTITION BY"),
  });
});
