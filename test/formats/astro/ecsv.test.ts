import { expect, test } from "vitest";
import { ecsv, read, refusalOf } from "./support.ts";

const PAIR = { n: "int64", s: "string" };
const COMMAS = ["delimiter: ','"];

test.each([
  ["bool", ["True", "False", '""'], "bool", [1, 0, null]],
  ["uint16", ["65535", "null"], "int32", [65_535, null]],
  ["uint32", ["4294967295"], "int64", [2 ** 32 - 1]],
  ["int64", ["-9223372036854775807"], "int64", [1n - 2n ** 63n]],
  ["uint64", ["18446744073709551615"], "string", ["18446744073709551615"]],
  ["float32", ["0.1", "nan", "-inf", '""'], "double", [0.1, Number.NaN, -Infinity, null]],
  ["string", ["007", "null", '" a ""b"""', '""', "#1"], "string", ["007", "null", ' a "b"', null, "#1"]],
])("a column of %s has its exact values", async (datatype, cells, type, values) => {
  const { types, columns, problems } = await read("ECSV", ecsv({ x: datatype }, `x\n${cells.join("\n")}\n`));
  expect([types.x, columns.x, problems]).toEqual([type, values, []]);
});

test.each([
  ["spaces", ecsv(PAIR, 'n s\n  ""   "a b" \n2 ""\n\n# a "comment\n3 "x,\n\n#y"\n4 z\n', ["## a comment"])],
  ["commas", ecsv(PAIR, 'n, s\n, a b\n2,\n\n# a "comment\n3, "x,\n\n#y"\n4,z\n', COMMAS)],
])("fields between %s may be masked, padded or quoted, with any line ends", async (_, file) => {
  for (const end of ["\n", "\r\n", "\r"]) {
    expect(await read("ECSV", `\ufeff${file.replaceAll("\n", end)}`, { size: 1 })).toMatchObject({
      columns: { n: [null, 2, 3, 4], s: ["a b", null, "x,\n\n#y", "z"] },
      lines: [8, 9, 12, 15],
      problems: [],
      notices: [],
    });
  }
});

test("bad rows have their reasons", async () => {
  expect((await read("ECSV", ecsv(PAIR, "n s\n1\n1 a b\n1.5 a\n"))).problems).toEqual([
    [1, "has 1 field, not 2"],
    [2, "has 3 fields, not 2"],
    [3, 'has "1.5" for n, which is not a whole number of 64 bits'],
  ]);
});

test("vectors and complex numbers are named and skipped, and a name may look like any YAML value", async () => {
  const file = ecsv(
    { v: "string, subtype: 'int8[2]'", c: "complex128", null: "int8", "1e3": "int8" },
    "v c null 1e3\n[1,2] 1j 3 4\n",
  );
  const { columns, unreadable } = await read("ECSV", file);
  expect(columns).toEqual({ null: [3], "1e3": [4] });
  expect(unreadable).toEqual({ v: "vector (int8[2])", c: "complex number (complex128)" });
});

test("astropy's tags and aliases do no harm, and its mask columns are applied", async () => {
  const meta = [
    "meta: !!omap",
    "- __serialized_columns__:",
    "    x: &u !astropy.table.SerializedColumn {name: x}",
    `- units: [${"*u, ".repeat(200)}]`,
  ];
  const file = ecsv({ x: "int8", "x.mask": "bool" }, "x x.mask\n1 True\n2 False\n", meta);
  expect((await read("ECSV", file)).columns).toEqual({ x: [null, 2] });
});

test("a table with no rows has its columns, and a last line with no end gets a notice", async () => {
  expect(await read("ECSV", ecsv(PAIR, "n s\n"))).toMatchObject({ types: PAIR, rows: 0 });
  expect(await read("ECSV", ecsv(PAIR, "n s\n1 a"))).toMatchObject({
    rows: 1,
    notices: ["f: line 7, the last, has no line end; is the file cut short?"],
  });
});

test.each([
  ["line 1: an ECSV file begins with # %ECSV", "n s\n1 a\n"],
  ["ends before the line of column names", ecsv(PAIR, "")],
  ["line 6: the header is not valid YAML", ecsv(PAIR, "n s\n", ["a: b: c"])],
  ["the header is not valid YAML", ecsv(PAIR, "n s\n", [`a: ${"[".repeat(20_000)}`])],
  ["has no datatype list", "# %ECSV 1.0\nn s\n"],
  ['line 4: the column n has the unknown datatype "money"', ecsv({ n: "money" }, "n\n")],
  ["ECSV allows a space or a comma", ecsv(PAIR, "n;s\n", ["delimiter: ;"])],
  ["line 6: the header declares 2 columns with spaces between them, but this line names 1", ecsv(PAIR, "n,s\n")],
  ['line 6: column 1 is "s" here, but "n" in the header', ecsv(PAIR, "s n\n")],
  ["line 7: a field opens a quote", ecsv(PAIR, 'n s\n1 "a\n2 b\n')],
  ["line 7: a field opens a quote", ecsv(PAIR, 'n s\n1 "a\n2 "b"\n')],
])("it is refused: %s", async (message, file) => {
  expect(await refusalOf("ECSV", file)).toContain(message);
});
