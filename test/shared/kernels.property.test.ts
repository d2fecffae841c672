import { tableFromIPC } from "apache-arrow";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fromArrowData } from "../../formats/arrow/from-arrow.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { addExactly, roundedSum } from "../../shared/compute/aggregates/exact-sum.ts";
import { emptyStates } from "../../shared/compute/aggregates/states.ts";
import { buildColumn, numberColumn, valueAt } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTables } from "../../shared/data/columns/encoding.ts";
import { hashRows } from "../../shared/data/columns/hash.ts";
import { hasRepeats } from "../../shared/data/columns/repeats.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { concatTables, tableOfRows } from "../../shared/data/columns/table.ts";
import { hashPlaces, PlaceFilter } from "../../shared/data/runs/place-filter.ts";
import { sortIntoStrips, stripRows } from "../../shared/data/runs/sort.ts";
import { narrow } from "../../shared/data/types.ts";
import { parseDouble, parsePlain, parsePlainDouble } from "../../shared/data/values/numbers.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";

fc.configureGlobal({ seed: 1, numRuns: 200 });

const finite = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.integer({ min: -5, max: 5 }));

function expectRunOrder(points) {
  const [ys, xs] = [0, 1].map((axis) => Float64Array.from(points, (point) => point[axis]));
  const rows = allRows(points.length);
  const byY = [...rows].sort((a, b) => ys[a] - ys[b]);
  const expected = [];
  while (byY.length > 0) expected.push(...byY.splice(0, stripRows(points.length)).sort((a, b) => xs[a] - xs[b]));
  sortIntoStrips(ys, xs, rows);
  expect([...rows]).toEqual(expected);
}

test("a run's order is two stable sorts", () => {
  fc.assert(fc.property(fc.array(fc.tuple(finite, finite), { maxLength: 400, size: "max" }), expectRunOrder));
});

test("so is that of a large run with ties, clumps and outliers", () => {
  const dice = new Dice(1);
  const value = () => dice.pick([dice.int(0, 9), 5 + 1e-9 * dice.random(), dice.random(), 2 ** dice.int(-300, 300)]);
  expectRunOrder(dice.times(70_000, () => [value(), value()]));
});

test.each([
  ["cells", (i) => [i % 100, Math.floor(i / 100)]],
  ["degrees", (i) => [33.5 + (i % 100) / 1e4, -117 + Math.floor(i / 100) / 1e4]],
  ["one axis", (i) => [i, i]],
])("a filter passes all of a run's places, and few others (%s)", (_, placeOf) => {
  const [ys, xs] = [0, 1].map((axis) => Float64Array.from({ length: 10_000 }, (_, i) => placeOf(i)[axis]));
  const hashes = hashPlaces(
    ...[0, 1].map((axis) => Float64Array.from({ length: 20_000 }, (_, i) => placeOf(i)[axis] || -0)),
  );
  const [filter, passed] = [new PlaceFilter(ys, xs), new Int32Array(10_001)];
  expect(filter.sift(hashes, 0, 10_000, passed)).toBe(10_000);
  expect(filter.sift(hashes, 10_000, 20_000, passed)).toBeLessThan(300);
});

test("rows at one position are searched for once, however they come and go", async () => {
  const cluster = await TestCluster.start({ nodes: 2 });
  const lines = (from, to) => Array.from({ length: to - from }, (_, i) => `${from + i},${from + i},3,4`).join("\n");
  let pairs = 0;
  cluster.network.onSend = ({ body }) => {
    for (const join of body?.sizes ?? []) for (const count of join.pairs) pairs += count;
  };
  await cluster.sql("CREATE ARRAY A <id:int, v:int> [x:double; y:double] KEY (id)");
  await cluster.batch("A", `id,v,x,y\n${lines(0, 3000)}\n-1,-1,3,4.5\n-2,-2,9,9`);
  await cluster.sql(`CREATE ARRAY VIEW V AS SELECT a.id, COUNT(*) AS n, MAX(b.v) AS top
    FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE L2(1) GROUP BY a.id`);
  await cluster.batch("A", `id,v,x,y\n${lines(3000, 5000)}`);
  await cluster.sql("DELETE FROM A WHERE id >= 4000");
  expect(await cluster.rows("SELECT n, top, COUNT(*) FROM V GROUP BY n, top ORDER BY n")).toEqual([
    [1, -2, 1],
    [4001, 3999, 4001],
  ]);
  expect(pairs).toBeGreaterThan(5000);
  expect(pairs).toBeLessThan(100_000);
});

test("values that come and go leave an exact sum as it was, rounded once", () => {
  fc.assert(
    fc.property(finite, finite, fc.array(finite), (a, b, passing) => {
      const states = emptyStates(2, 1);
      for (const value of [a, ...passing, b, ...passing.map((value) => -value)]) addExactly(states, 0, value);
      expect(roundedSum(states, 0)).toBe(a + b + 0);
    }),
  );
});

const throughArrow = (types, tables) => {
  const fields = types.map((type, i) => ({ name: `c${i}`, type }));
  const [{ data }] = tableFromIPC(toArrowStream(fields, concatTables(tables))).batches;
  return { columns: data.children.map(fromArrowData) };
};

test.each([
  ["Arrow", throughArrow],
  ["our own encoding", (_, tables) => decodeTable(Buffer.concat([Buffer.of(0), encodeTables(tables)]).subarray(1))],
])("all 64 bits, and any text, survive %s", (_, through) => {
  const types = ["int64", "string"];
  const row = fc.tuple(
    fc.option(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(narrow)),
    fc.option(fc.string({ unit: "grapheme" })),
  );
  fc.assert(
    fc.property(fc.array(row, { minLength: 1 }), fc.array(row), (first, second) => {
      const rows = [...first, ...second];
      const table = through(types, [tableOfRows(types, first), tableOfRows(types, second)]);
      expect(rows.map((_, at) => table.columns.map((column) => valueAt(column, at)))).toEqual(rows);
    }),
  );
});

test("two columns that share memory survive Arrow", () => {
  const column = numberColumn(Float64Array.of(1, 2));
  expect(throughArrow(["double", "double"], [{ columns: [column, column], length: 2 }]).columns).toEqual([
    column,
    column,
  ]);
});

test("the hash that stored key directories depend on has not changed", () => {
  const columns = [buildColumn("string", 1, () => "Åsen"), buildColumn("int64", 1, () => 2n ** 60n + 1n)];
  expect(hashRows({ columns, length: 1 })[0]).toMatchInlineSnapshot(`-637767869`);
});

test.each([
  ["L2(0.03)", 1, (a, b) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2 <= 0.03 ** 2],
  [
    "BOX(-0.01:0.2, 0:0.05)",
    1,
    (a, b) => b.x - a.x >= -0.01 && b.x - a.x <= 0.2 && b.y - a.y >= 0 && b.y - a.y <= 0.05,
  ],
  [
    "SPHERE(4 deg)",
    90,
    (a, b) => a.unit.reduce((dot, u, i) => dot + u * b.unit[i], 0) >= Math.cos((4 * Math.PI) / 180),
  ],
])("%s counts as brute force does on runs of many strips", async (shape, scale, matches) => {
  const dice = new Dice(5);
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`CREATE ARRAY A <id:int> [x:double; y:double] KEY (id); CREATE ARRAY VIEW V AS SELECT a.id, COUNT(*) AS n
    FROM A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE ${shape} GROUP BY a.id`);
  const points = new Map();
  for (const count of [2500, 700, 40]) {
    const batch = dice.times(count, () => {
      const [x, y] = [(dice.random() * 6 - 2) * scale, (2 * dice.random() ** 3 - 1) * scale];
      const [λ, φ] = [x, y].map((degrees) => (degrees * Math.PI) / 180);
      return { id: dice.int(1, 5000), x, y, unit: [Math.cos(φ) * Math.cos(λ), Math.cos(φ) * Math.sin(λ), Math.sin(φ)] };
    });
    for (const point of batch) points.set(point.id, point);
    await cluster.batch("A", `id,x,y\n${batch.map(({ id, x, y }) => [id, x, y]).join("\n")}`, { mode: "upsert" });
  }
  const all = [...points.values()].sort((a, b) => a.id - b.id);
  expect(await cluster.rows("SELECT id, n FROM V ORDER BY id")).toEqual(
    all.map((a) => [a.id, all.filter((b) => matches(a, b)).length]),
  );
});

test("the quick reader of numbers agrees with the language's, or declines", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^-?[0-9]{0,9}[.]?[0-9.]{0,8}$/), (text) => {
      if (/^-?\d*\.?\d+$/.test(text) && text.length <= 15) expect(parsePlain(text)).toBe(Number(text));
      else expect([Number.NaN, Number(text || "none")]).toContainEqual(parsePlain(text));
    }),
  );
});

test("so does the reader of long ones", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^-?[0-9]{0,22}[.]?[0-9]{0,20}[.ex ]?$/), (text) => {
      if (/^-?\d*\.?\d+$/.test(text) && text.length <= 40) expect(parsePlainDouble(text)).toBe(Number(text));
      else expect([Number.NaN, parseDouble(text)]).toContainEqual(parsePlainDouble(text));
    }),
  );
});

test("a repeated row is found among many", () => {
  const dice = new Dice(3);
  for (const length of [0, 1, 2, 3, 50, 5000]) {
    const rows = dice.times(length, (i) => [i >> 4, `${i & 15}`]);
    expect(hasRepeats(tableOfRows(["double", "string"], rows))).toBe(false);
    if (length > 0) expect(hasRepeats(tableOfRows(["double", "string"], [...rows, dice.pick(rows)]))).toBe(true);
  }
});
