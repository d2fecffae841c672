import fc from "fast-check";
import { expect, test } from "vitest";
import { addExactly, roundedSum } from "../shared/aggregates/exact-sum.ts";
import { emptyStates } from "../shared/aggregates/states.ts";
import { buildColumn, numberColumn, valueAt } from "../shared/columns/column.ts";
import { decodeTable } from "../shared/columns/from-arrow.ts";
import { hashRows } from "../shared/columns/hash.ts";
import { allRows } from "../shared/columns/rows.ts";
import { encodeTable } from "../shared/columns/to-arrow.ts";
import { sortIntoStrips, stripRows } from "../shared/runs/sort.ts";
import { parsePlain } from "../shared/values/numbers.ts";
import { narrow } from "../shared/values/types.ts";
import { TestCluster } from "./support/cluster.ts";
import { Dice } from "./support/dice.ts";

fc.configureGlobal({ seed: 1, numRuns: 200 });

const finite = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.integer({ min: -5, max: 5 }));

test("a run's order is two stable sorts", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(finite, finite), { maxLength: 400, size: "max" }), (points) => {
      const [ys, xs] = [0, 1].map((axis) => Float64Array.from(points, (point) => point[axis]));
      const rows = allRows(points.length);
      const byY = [...rows].sort((a, b) => ys[a] - ys[b]);
      const expected = [];
      while (byY.length > 0) expected.push(...byY.splice(0, stripRows(points.length)).sort((a, b) => xs[a] - xs[b]));
      sortIntoStrips(ys, xs, rows);
      expect([...rows]).toEqual(expected);
    }),
  );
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

test("all 64 bits, and any text, survive Arrow", () => {
  const row = fc.tuple(
    fc.option(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(narrow)),
    fc.option(fc.string({ unit: "grapheme" })),
  );
  fc.assert(
    fc.property(fc.array(row, { minLength: 1 }), (rows) => {
      const columns = ["int64", "string"].map((type, i) => buildColumn(type, rows.length, (at) => rows[at][i]));
      const table = decodeTable(encodeTable({ columns, length: rows.length }));
      expect(rows.map((_, at) => table.columns.map((column) => valueAt(column, at)))).toEqual(rows);
    }),
  );
});

test("two columns that share memory survive Arrow", () => {
  const column = numberColumn(Float64Array.of(1, 2));
  expect(decodeTable(encodeTable({ columns: [column, column], length: 2 })).columns).toEqual([column, column]);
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
