import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce } from "../../shared/base/runtime/stepwise.ts";
import { evaluate, rowsWhere } from "../../shared/compute/expressions/evaluate.ts";
import { call, columnAt, literal } from "../../shared/compute/expressions/expression.ts";
import { valueAt } from "../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../shared/data/columns/encoding.ts";
import { frameOf } from "../../shared/data/columns/frame.ts";
import { KeyTable } from "../../shared/data/columns/key-table.ts";
import { hasRepeats } from "../../shared/data/columns/repeats.ts";
import { tableOfRows, withDictionaries } from "../../shared/data/columns/table.ts";
import { TopRows } from "../../shared/data/columns/top-rows.ts";
import { narrow } from "../../shared/data/types.ts";

const rowsOf = ({ columns, length }) =>
  Array.from({ length }, (_, row) => columns.map((column) => valueAt(column, row)));
const many = (item) => fc.array(item, { maxLength: 150, size: "max" });
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
const near = (base, span) => fc.bigInt({ min: base, max: base + span }).map(narrow);

/** Each kind of column takes another way through packing, labelling or hashing. */
const KINDS = [
  ["int64", fc.constant(7)],
  ["int64", fc.integer({ min: -3, max: 3 })],
  ...[255n, 65_536n, 2n ** 32n - 1n, 2n ** 32n].map((span) => ["int64", near(-5n, span)]),
  ...[-(2n ** 63n), 2n ** 53n - 9n, 2n ** 62n + 1n, 2n ** 63n - 2000n].map((base) => ["int64", near(base, 1999n)]),
  ["int64", near(-(2n ** 63n), 2n ** 64n - 1n)],
  ["double", fc.float()],
  ["double", fc.double()],
  ["double", fc.constantFrom(0, -0, 1, Number.NaN, Infinity, -Infinity, 2 ** 60, 1e300)],
  ["string", textOf("a", "é", "😀", "\uffff")],
  ["string", fc.constantFrom("", "x".repeat(60), `${"x".repeat(60)}y`)],
];

const tables = fc
  .array(fc.tuple(fc.constantFrom(...KINDS), fc.boolean()), { minLength: 1, maxLength: 3 })
  .chain((kinds) => {
    const row = fc.tuple(...kinds.map(([[, value], hasNulls]) => (hasNulls ? fc.option(value) : value)));
    const types = kinds.map(([[type]]) => type);
    return fc.record({ types: fc.constant(types), parts: fc.array(many(row), { minLength: 1, maxLength: 6 }) });
  });

const check = (...args) => fc.assert(fc.property(...args), { numRuns: 300, seed: 1 });

/** NULL is last, NaN is above every number, and texts go by their bytes. */
function compare(a, b) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a === "string") return Buffer.compare(Buffer.from(a), Buffer.from(b));
  return a < b ? -1 : a > b ? 1 : Number.isNaN(a) - Number.isNaN(b);
}

test("every value comes back from packing, bit for bit", () => {
  check(tables, ({ types, parts: [rows] }) => {
    for (const table of [tableOfRows(types, rows), withDictionaries(tableOfRows(types, rows))])
      expect(rowsOf(decodeTable(encodeTable(table)))).toEqual(rows);
  });
});

test.each([
  ["a constant", "double", () => 5, 0],
  ["ids above 2^53", "int64", (i) => 2n ** 60n + 7n * BigInt(i), 2],
  ["floats", "float", (i) => Math.fround(i / 7), 4],
  ["three texts", "string", (i) => ["green", "red", "infrared"][i % 3], 1],
])("%s of the type %s take few bytes", (_, type, valueFor, bytesEach) => {
  const rows = Array.from({ length: 8000 }, (_, i) => [valueFor(i)]);
  expect(encodeTable(withDictionaries(tableOfRows([type], rows))).length).toBeLessThan(8000 * bytesEach + 200);
});

test("keys are numbered in order of first appearance, however they are held", () => {
  check(tables, fc.boolean(), ({ types, parts }, isCoded) => {
    const [table, known] = [new KeyTable(), new Map()];
    const keyOf = (row) => JSON.stringify(row.map((value) => (value === null ? value : String(value))));
    for (const rows of parts) {
      const given = isCoded ? withDictionaries(tableOfRows(types, rows)) : tableOfRows(types, rows);
      expect([...table.find(given)]).toEqual(rows.map((row) => known.get(keyOf(row)) ?? -1));
      for (const row of rows) if (!known.has(keyOf(row))) known.set(keyOf(row), known.size);
      expect([...table.intern(given)]).toEqual(rows.map((row) => known.get(keyOf(row))));
      expect(hasRepeats(given)).toBe(new Set(rows.map(keyOf)).size < rows.length);
    }
    expect(rowsOf(table.keys).map(keyOf)).toEqual([...known.keys()]);
  });
});

test("the top rows are the first of a stable sort", () => {
  const directions = fc.array(fc.record({ descending: fc.boolean(), nullsFirst: fc.boolean() }), {
    minLength: 3,
    maxLength: 3,
  });
  check(tables, directions, fc.constantFrom(1, 5, 1000), ({ types, parts }, keys, limit) => {
    const order = types.map((_, column) => ({ column, ...keys[column] }));
    const top = new TopRows(types.length, order, limit);
    for (const rows of parts) top.add(frameOf(withDictionaries(tableOfRows(types, rows))));
    const byKey = (a, b, { descending, nullsFirst }) =>
      compare(a, b) * ((a === null || b === null ? nullsFirst : descending) ? -1 : 1);
    const all = parts.flat().sort((a, b) => order.map((key, i) => byKey(a[i], b[i], key)).find(Boolean) ?? 0);
    expect(top.length > 0 ? rowsOf(atOnce(top.takeSorted())) : []).toEqual(all.slice(0, limit));
  });
});

test("a comparison with a constant selects the rows for which it is true", () => {
  const tests = { "=": [0], "<>": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1] };
  check(tables, fc.constantFrom(...Object.keys(tests)), fc.nat(), ({ types: [type], parts }, operator, pick) => {
    const values = parts.flat().map(([value]) => value);
    const constant = values[pick % values.length] ?? null;
    const frame = frameOf(
      withDictionaries(
        tableOfRows(
          [type],
          values.map((value) => [value]),
        ),
      ),
    );
    const condition = call(operator, [columnAt(0, type), literal(constant, type)], "bool");
    const holds = (value) => value !== null && constant !== null && tests[operator].includes(compare(value, constant));
    expect([...rowsWhere(condition, frame)]).toEqual([...values.keys()].filter((row) => holds(values[row])));
  });
});

test("LIKE matches as a regular expression over characters does", () => {
  const texts = many(fc.option(textOf("a", "é", "😀", "%", "\\")));
  check(texts, textOf("a", "é", "😀", "%", "_", "\\"), (values, pattern) => {
    const source = pattern.replace(/\\(.)|./gsu, (token, escaped) =>
      token === "%" ? ".*" : token === "_" ? "." : `\\u{${(escaped ?? token).codePointAt(0).toString(16)}}`,
    );
    const frame = frameOf(
      withDictionaries(
        tableOfRows(
          ["string"],
          values.map((value) => [value]),
        ),
      ),
    );
    const results = evaluate(call("LIKE", [columnAt(0, "string"), literal(pattern, "string")], "bool"), frame);
    const expected = values.map((value) => (value === null ? null : +new RegExp(`^${source}$`, "su").test(value)));
    expect(values.map((_, row) => valueAt(results, row))).toEqual(expected);
  });
});

test("a text that no row has cannot make an expression fail", () => {
  const rows = Array.from({ length: 200 }, (_, i) => [i === 0 ? "no number" : `${i % 5}`]);
  const frame = frameOf(withDictionaries(tableOfRows(["string"], rows)));
  const cast = call("CAST", [columnAt(0, "string")], "int64");
  const others = frame.subset(Int32Array.from({ length: 199 }, (_, i) => i + 1));
  expect([...evaluate(cast, others).values.subarray(0, 5)]).toEqual([1, 2, 3, 4, 0]);
  expect(() => evaluate(cast, frame)).toThrow("no number");
});
