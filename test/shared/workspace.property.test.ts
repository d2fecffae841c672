/** Kernels take over from a few hundred rows on, and work in memory that is used again and again. */
import { expect, test } from "vitest";
import { kernels } from "../../shared/base/kernels.ts";
import { blank, briefly, lastingly, WORKSPACE_BYTES, workspace } from "../../shared/base/workspace.ts";
import { Aggregator, COUNT_ALL } from "../../shared/compute/aggregates/aggregator.ts";
import { Groups } from "../../shared/compute/aggregates/groups.ts";
import { rowsWhere } from "../../shared/compute/expressions/evaluate.ts";
import { call, columnAt, literal } from "../../shared/compute/expressions/expression.ts";
import { counting, takeNumbers, valueAt } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { frameOf, materialize, vectorsOf } from "../../shared/data/columns/frame.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { sortKeys } from "../../shared/data/columns/sort-keys.ts";
import { sliceRows, tableOfRows, takeRows, withDictionaries } from "../../shared/data/columns/table.ts";
import { countOfTexts } from "../../shared/data/columns/texts.ts";
import { seeds } from "../fuzz/support.ts";
import { Dice } from "../support/dice.ts";

const rowsOf = ({ columns, length }) =>
  Array.from({ length }, (_, row) => columns.map((column) => valueAt(column, row)));

/** Overwrites whatever brief work has left. */
function spoilWorkspace() {
  const { bytes, top } = workspace();
  bytes.fill(0xa5, top, top + 2 ** 22);
}

const VALUES = [
  ["int64", (dice) => dice.int(-3, 300)],
  ["int64", (dice) => 2n ** 62n + BigInt(dice.int(0, 3000))],
  ["double", (dice) => Math.fround(dice.random())],
  ["double", (dice) => (dice.random() - 0.5) * 2 ** dice.int(-600, 600)],
  ["double", (dice) => (dice.chance(0.002) ? dice.pick([Number.NaN, Infinity, -Infinity, -0]) : dice.random())],
  ["string", (dice) => dice.pick(["", "é", "x".repeat(16), "x".repeat(40)]) + "ab".repeat(dice.int(0, 9))],
];

function randomTable(dice, kinds) {
  const nullShares = kinds.map(() => dice.pick([0, 0, 0.1]));
  const rowOf = () => kinds.map(([, make], i) => (dice.chance(nullShares[i]) ? null : make(dice)));
  const rows = dice.times(dice.int(300, 3000), rowOf);
  const types = kinds.map(([type]) => type);
  return { rows, table: tableOfRows(types, rows) };
}

test.each(seeds(10))("rows survive being packed, taken and given dictionaries (seed %i)", (seed) => {
  const dice = new Dice(seed);
  const { rows, table } = randomTable(dice, VALUES);
  const picks = Int32Array.from(dice.times(dice.int(256, 4000), () => dice.int(0, rows.length - 1)));
  spoilWorkspace();
  const bytes = briefly(() => encodeTable(withDictionaries(takeRows(decodeTable(encodeTable(table)), picks))));
  spoilWorkspace();
  const taken = decodeTable(bytes);
  expect(rowsOf(taken)).toEqual([...picks].map((row) => rows[row]));
  expect(countOfTexts(taken.columns[5].texts)).toBe(new Set([...picks].map((row) => rows[row][5] ?? "")).size);
});

test.each(seeds(30))("whole vectors are aggregated as their rows are, a few at a time (seed %i)", (seed) => {
  const dice = new Dice(seed);
  const [key, kind] = [["int64", (own) => own.int(0, (seed % 3) * 20)], VALUES[seed % 5]];
  const { table } = randomTable(dice, [key, kind]);
  const [type] = kind;
  const results = { COUNT: "int64", AVG: "double", STDDEV: "double", MIN: type, MAX: type };
  const calls = Object.entries(results).map(([name, result]) => ({ name, args: [columnAt(1, type)], type: result }));
  const keys = seed % 3 === 0 ? [] : [columnAt(0, "int64")];
  const aggregated = (step, add) => {
    const groups = new Groups(new Aggregator([COUNT_ALL, ...calls]));
    for (let from = 0; from < table.length; from += step)
      for (const vector of vectorsOf(sliceRows(table, from, from + step))) add(() => groups.addRows(vector, keys));
    return rowsOf(materialize(groups.frame(), keys.length + 1 + calls.length));
  };
  const inKernels = aggregated(1100, (work) => {
    briefly(work);
    spoilWorkspace();
  });
  expect(inKernels).toEqual(aggregated(7, (work) => work()));
});

test.each(seeds(5))("many texts compare with one by their bytes (seed %i)", (seed) => {
  const dice = new Dice(seed);
  const texts = dice.times(500, () => VALUES[5][1](dice));
  const frame = frameOf(
    tableOfRows(
      ["string"],
      texts.map((text) => [text]),
    ),
  );
  for (const [operator, sign] of Object.entries({ "<": -1, "=": 0, ">": 1 })) {
    const other = dice.pick(texts);
    const rows = rowsWhere(call(operator, [columnAt(0, "string"), literal(other, "string")], "bool"), frame);
    const holds = (row) => Buffer.compare(Buffer.from(texts[row]), Buffer.from(other)) === sign;
    expect([...rows]).toEqual([...texts.keys()].filter(holds));
  }
});

test("keys that are too far apart or too close for codes are sorted all the same", () => {
  const dice = new Dice(1);
  const ends = [Infinity, Number.MAX_VALUE, 1, 0];
  for (const make of [() => dice.pick(ends) * dice.pick([1, -1, 0.5]), () => dice.int(0, 99) * Number.MIN_VALUE]) {
    const values = Float64Array.from(dice.times(2000, make));
    const rows = allRows(values.length);
    const expected = [...rows].sort((a, b) => (values[a] > values[b]) - (values[a] < values[b]));
    sortKeys(values.slice(), rows);
    expect([...rows]).toEqual(expected);
  }
});

test("arrays that are larger than the workspace reach a kernel too, beside those that lie in it", () => {
  const values = counting(0, WORKSPACE_BYTES / 8 + 1);
  const taken = new Float64Array(2);
  briefly(() => {
    const rows = blank(Int32Array, 2);
    rows.set([7, values.length - 1]);
    kernels.takeDoubles(values, rows, 2, taken);
  });
  expect([...taken]).toEqual([7, values.length - 1]);
});

test("brief work that would fill the workspace leaves room for the kernels' copies", () => {
  briefly(() => {
    for (let count = 0; count < 5000; count++) blank(Float64Array, 1000);
    expect(workspace().freeBytes).toBeGreaterThan(2 ** 23);
  });
});

test("brief work gives its room back, also when it fails, and what is made lastingly stays", () => {
  const { top } = workspace();
  let kept;
  const work = () => {
    const values = counting(5, 1000);
    kept = lastingly(() => takeNumbers(values, allRows(1000)));
    throw new Error("fails");
  };
  expect(() => briefly(work)).toThrow("fails");
  expect(workspace().top).toBe(top);
  spoilWorkspace();
  expect(kept).toEqual(counting(5, 1000));
});
