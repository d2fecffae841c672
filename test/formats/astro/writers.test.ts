import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { writeFits } from "../../../formats/fits/writer.ts";
import { writeVoTable } from "../../../formats/votable/writer.ts";
import { sliceRows, tableOfRows } from "../../../shared/data/columns/table.ts";
import { narrow } from "../../../shared/data/types.ts";
import { TIMESTAMP_RANGE } from "../../../shared/data/values/timestamps.ts";
import { Dice } from "../../support/dice.ts";
import { fileOf } from "../../support/files.ts";
import { hasAstropy, PYTHON } from "../../support/python.ts";
import { read } from "./support.ts";

const WRITERS = { FITS: writeFits, VOTable: writeVoTable };

/** `columns` maps each name to its type and its values. The writer gets them in tables of `step` rows. */
async function written(format, columns, { step = 2, notices = [] } = {}) {
  const fields = Object.entries(columns).map(([name, [type]]) => ({ name, type }));
  const lists = Object.values(columns).map(([, values]) => values);
  const rows = lists[0].map((_, row) => lists.map((values) => values[row]));
  const table = tableOfRows(
    fields.map(({ type }) => type),
    rows,
  );
  async function* tables() {
    for (let from = 0; from < rows.length; from += step)
      yield sliceRows(table, from, Math.min(rows.length, from + step));
  }
  const parts = [];
  for await (const part of WRITERS[format](fields, tables(), (notice) => notices.push(notice)))
    parts.push(Buffer.from(part));
  return Buffer.concat(parts);
}

async function readBack(format, columns, options) {
  const result = await read(format, await written(format, columns, options));
  expect(result).toMatchObject({ problems: [], notices: [] });
  return Object.fromEntries(
    Object.entries(result.columns).map(([name, values]) => [name, [result.types[name], values]]),
  );
}

const IN_ASTROPY = `
import json, sys, numpy
from astropy.table import Table
table = Table.read(sys.argv[1], **({"use_names_over_ids": True} if sys.argv[1].endswith(".vot") else {}))
def shown(value):
    return None if value is numpy.ma.masked else str(value.item() if isinstance(value, numpy.generic) else value)
print(json.dumps({name: [shown(value) for value in table[name]] for name in table.colnames}))`;

async function inAstropy(format, columns) {
  const path = fileOf(format === "FITS" ? "t.fits" : "t.vot", await written(format, columns));
  return JSON.parse(execFileSync(PYTHON, ["-W", "ignore", "-c", IN_ASTROPY, path], { encoding: "utf8" }));
}

const EVERY_TYPE = {
  b: ["bool", [1, 0, null, 1, 0]],
  s: ["int32", [-(2 ** 31), 2 ** 31 - 1, null, 0, 1 - 2 ** 31]],
  n: ["int64", [-(2n ** 63n), 2n ** 63n - 1n, null, -(2n ** 53n) - 1n, 1n - 2n ** 63n]],
  f: ["float", [Math.fround(0.1), Infinity, null, -0, 2.5]],
  d: ["double", [5e-324, -Infinity, null, -0, 0.1]],
  w: ["string", ["東京 🌍", " </STREAM>&amp;", null, "\ufeff'é\n\"x", "a"]],
  t: ["timestamp", [TIMESTAMP_RANGE[0], TIMESTAMP_RANGE[1], null, -999_999, 951_782_400_000_000]],
  sure: ["bool", [1, 0, 0, 1, 1]],
  late: ["int64", [1, 2, 3, 4, null]],
};

const ASCII_NAMES = [
  "COUNT(*)",
  "a b",
  "it's",
  `"/><FIELD name="x`,
  "a&amp;",
  "x.y",
  "1",
  "END",
  "B",
  "b",
  "a: [\\#",
  "__serialized_columns__",
];
const NAMES = {
  FITS: [...ASCII_NAMES, "' = 1", `${"long  ".repeat(10)}end`],
  VOTable: [...ASCII_NAMES, "' / x", "größe 🌍", " a\tb\r\n", "]]><!--", "n".repeat(300)],
};

describe.each(Object.keys(WRITERS))("%s", (format) => {
  const named = Object.fromEntries(NAMES[format].map((name) => [name, ["bool", [1, null, 0]]]));
  const empty = Object.fromEntries(Object.entries(EVERY_TYPE).map(([name, [type]]) => [name, [type, []]]));

  test.each([
    ["every type", EVERY_TYPE],
    ["odd names", named],
    ["no rows", empty],
  ])("our reader gets back %s", async (_, columns) => {
    expect(await readBack(format, columns)).toEqual(columns);
  });

  test("random times, integers and texts come back, over many blocks", async () => {
    const dice = new Dice(1);
    const bits = () => (BigInt(dice.int(0, 2 ** 32 - 1)) << 32n) + BigInt(dice.int(0, 2 ** 32 - 1));
    const [first, last] = TIMESTAMP_RANGE;
    const some = (make) => dice.times(20_000, () => (dice.chance(0.1) ? null : make()));
    const columns = {
      t: ["timestamp", some(() => narrow(first + (bits() % (last - first))))],
      edge: [
        "timestamp",
        some(() => narrow(BigInt(dice.int(-7e5, 29e5)) * 86_400_000_000n + BigInt(dice.int(-20, 20)))),
      ],
      n: ["int64", some(() => narrow(BigInt.asIntN(64, bits()) >> BigInt(dice.int(0, 40))))],
      w: ["string", some(() => dice.pick(["a", "é", "東", "🌍"]).repeat(dice.int(1, 200)))],
    };
    expect(await readBack(format, columns, { step: 19_000 })).toEqual(columns);
  });

  test("an interval is seconds, unless that would lose a digit", async () => {
    const long = 10n ** 18n + 10n ** 6n;
    expect(await readBack(format, { p: ["interval", [-1, null, long]] })).toEqual({
      p: ["double", [-1e-6, null, 1e12 + 1]],
    });
    await expect(written(format, { p: ["interval", [long + 1n]] })).rejects.toThrow(/"p" .* would lose digits/);
  });

  test("a row that could not be loaded again is refused", async () => {
    await expect(written(format, { w: ["string", ["x".repeat(2 ** 24 + 1)]] })).rejects.toThrow("row is limited to");
  });

  test.skipIf(!hasAstropy)("astropy gets back every type, odd names and no rows", async () => {
    // In a VOTable, astropy pays no heed to the flag of a text that is NULL.
    const noText = format === "FITS" ? null : "";
    expect(await inAstropy(format, EVERY_TYPE)).toEqual({
      b: ["True", "False", null, "True", "False"],
      s: ["-2147483648", "2147483647", null, "0", "-2147483647"],
      n: EVERY_TYPE.n[1].map((value) => value && String(value)),
      f: ["0.10000000149011612", "inf", null, "-0.0", "2.5"],
      d: ["5e-324", "-inf", null, "-0.0", "0.1"],
      w: EVERY_TYPE.w[1].map((value) => value ?? noText),
      t: [
        "0001-01-01T00:00:00.000000",
        "9999-12-31T23:59:59.999999",
        noText,
        "1969-12-31T23:59:59.000001",
        "2000-02-29T00:00:00.000000",
      ],
      sure: ["True", "False", "False", "True", "True"],
      late: ["1", "2", "3", "4", null],
    });
    expect(await inAstropy(format, named)).toEqual(
      Object.fromEntries(NAMES[format].map((name) => [name, ["True", null, "False"]])),
    );
    expect(await inAstropy(format, empty)).toEqual(Object.fromEntries(Object.keys(empty).map((name) => [name, []])));
  });
});

const NEAR_NULL = {
  d: ["double", [Number.NaN, null, 1]],
  f: ["float", [Number.NaN, null, Number.NaN]],
  w: ["string", ["", null, "a"]],
};

test("a VOTable keeps NaN and the empty string apart from NULL, and every character of a text", async () => {
  const columns = { ...NEAR_NULL, x: ["string", ["a  ", "a\0b", " "]] };
  expect(await readBack("VOTable", columns)).toEqual(columns);
});

test("FITS makes them NULL, and says so", async () => {
  const notices = [];
  expect((await readBack("FITS", NEAR_NULL, { notices })).w).toEqual(["string", [null, null, "a"]]);
  expect(notices.map((notice) => notice.split(",")[0])).toEqual([
    '"d" is NaN in 1 of 3 rows',
    '"f" is NaN in 2 of 3 rows',
    '"w" is the empty string in 1 of 3 rows',
  ]);
});

const one = ["int32", [1]];
test.each([
  ["FITS", "only printable ASCII", { größe: one }],
  ["FITS", "only printable ASCII", { "a\nEND": one }],
  ["FITS", "drops blanks", { "a ": one }],
  ["FITS", "up to 68 characters", { ["'".repeat(35)]: one }],
  ["FITS", "a slash follows an apostrophe", { "a' / b": one }],
  ["FITS", "the NULLs of another column", { b: ["bool", [null]], a: one, "a.mask": ["bool", [1]] }],
  ["FITS", 'a NUL character ends a text, as in "a\\u0000b"', { w: ["string", ["a\0b"]] }],
  ["FITS", 'at the end of a text, as in "a\\n"', { w: ["string", ["a\n"]] }],
  ["FITS", "holds 999 columns", Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [`c${i}`, one]))],
  ["FITS", "an unused integer", { s: ["int32", [null, ...Array.from({ length: 2 ** 16 }, (_, i) => i - 2 ** 31)]] }],
  ["VOTable", "XML cannot hold", { "a\x01": one }],
])("%s refuses what it cannot hold: %s", async (format, message, columns) => {
  await expect(written(format, columns, { step: 2 ** 20 })).rejects.toThrow(message);
});
