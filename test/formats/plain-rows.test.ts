import fc from "fast-check";
import { expect, test } from "vitest";
import { columnOfPlain, splitPlainRows } from "../../formats/csv/plain-rows.ts";
import { readDelimited } from "../../formats/csv/reader.ts";
import { splitRows } from "../../formats/csv/text-rows.ts";
import { csvLine, jsonRows, writeCsv } from "../../formats/result-writers.ts";
import { stringsOf, valueAt } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { narrow } from "../../shared/data/types.ts";
import { escapeFormula } from "../../shared/data/values/formulas.ts";

const RUNS = Number(process.env.RUNS ?? 5000);
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 4 });

test("bytes are split as their text is, or are declined", () => {
  const any = textOf("a", "1", "é", "\u00a0", " ", '"', ",", "\r", "\n", "abcde");
  const field = fc.oneof(
    textOf("a", "1", "é", " ", "abcde"),
    any.map((text) => `"${text.replaceAll('"', '""')}"`),
    any,
  );
  const line = fc.tuple(field, field, fc.constantFrom("\n", "\r\n")).map(([a, b, end]) => `${a},${b}${end}`);
  let taken = 0;
  fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 3 }), (lines) => {
      const text = lines.join("");
      const plain = splitPlainRows(Buffer.from(text), { width: 2, delimiter: 44, quote: 34, isQuoteInDoubt: false });
      if (!plain) return;
      taken++;
      const [a, b] = plain.columns.map((column) => stringsOf(columnOfPlain(column, allRows(plain.lines.length))));
      expect(a.every((first, row) => (first + b[row]).trim() !== "")).toBe(true);
      const parsed = splitRows(text, { delimiter: ",", newline: "\n" }, 0, false);
      for (const [i, { nulls }] of plain.columns.entries())
        for (const [row, fields] of parsed.rows.entries())
          expect(nulls?.[row] === 1).toBe(fields[i] === "" && !parsed.quotedPlaces.get(fields)?.includes(i));
      expect(parsed).toMatchObject({
        rows: a.map((first, row) => [first, b[row]]),
        lines: [...plain.lines, plain.lineCount],
        consumed: text.length,
      });
    }),
    { numRuns: RUNS },
  );
  expect(taken).toBeGreaterThan(RUNS / 20);
});

/** Each row with its line and its problem, or the error. Only UTF-8 is ever split as bytes. */
async function reading(text, encoding) {
  const bytes = Buffer.from(text, encoding);
  const parts = Array.from({ length: Math.ceil(bytes.length / 65_535) }, (_, i) =>
    bytes.subarray(i * 65_535, (i + 1) * 65_535),
  );
  const rows = [];
  let largest = 0;
  try {
    for await (const { table } of readDelimited(parts, { expected: ["id", "s"], encoding })) {
      largest = Math.max(largest, table.length);
      for (let row = 0; row < table.length; row++)
        rows.push(JSON.stringify([0, 1, 2, 3].map((i) => (table.columns[i] ? valueAt(table.columns[i], row) : null))));
    }
    return { found: rows.join("\n"), largest };
  } catch (error) {
    return { found: error.message, largest };
  }
}

const FILLER = "é".repeat(50);
const ROWS = 70_000;

test.each([
  ["nothing unusual", ",", () => undefined, true],
  ["Windows line ends", ";", (i) => `${i};${i % 7 ? FILLER : ""}\r`, true],
  ["a few quoted line breaks", ",", (i) => i % 1000 === 0 && `${i},"a\n""b"""`, true],
  ["quoted lines that look like rows", ",", (i) => i === 30_000 && `${i},"${`1,${FILLER}\n`.repeat(45_000)}"`],
  ["a line break in every row", ",", (i) => `${i},"${FILLER}\n1,a\n"`],
  ["a short row, a comment and a blank line", ",", (i) => ({ 30000: "5", 30001: "# no", 30002: " , " })[i], true],
  ["a line longer than a piece", ",", (i) => i === 30_000 && `${i},${FILLER.repeat(50_000)}`],
  ["a late quote between tabs that is text", "\t", (i) => i === 35_000 && `${i}\t"north" bank`],
  ["a late quote between tabs that encloses", "\t", (i) => i >= 35_000 && `${i}\t"${FILLER}\t"`],
  ["a quote that is left open", ",", (i) => i === 60_000 && `${i},"a`],
  ["empty strings among NULLs", ",", (i) => i % 5 < 2 && `${i},${i % 5 ? '""' : ""}`, true],
  ["a row of totals", ",", (i) => i === ROWS - 1 && "Total,5"],
])("a long text with %s reads the same as bytes and as characters", async (_, delimiter, unusual, isMostlyPlain) => {
  const lines = Array.from({ length: ROWS }, (_, i) => unusual(i) || `${i}${delimiter}${FILLER}`);
  const text = `id${delimiter}s\n${lines.join("\n")}`;
  const [asBytes, asCharacters] = [await reading(text, "utf-8"), await reading(text, "utf-16le")];
  expect(asBytes.found === asCharacters.found).toBe(true);
  if (isMostlyPlain) expect(asBytes.largest).toBeGreaterThan(15_000);
});

test.each([",", "\t", " "])(
  "a long file from R, parted by %j, keeps NULL, NA and the empty string apart",
  async (delimiter) => {
    const written = [
      ['"NA"', "NA"],
      ["NA", null],
      ['""', ""],
      [`"${FILLER}"`, FILLER],
    ];
    const lines = Array.from({ length: 2 * ROWS }, (_, i) => `${i}${delimiter}${written[i % 4][0]}\r\n`);
    const { found } = await reading(`"id"${delimiter}"s"\r\n${lines.join("")}`, "utf-8");
    expect(found.split("\n").map((row) => JSON.parse(row)[1])).toEqual(lines.map((_, i) => written[i % 4][1]));
  },
);

test.each([
  ["a row of nothing but NA stays a row", '1,"a"\nNA,NA\n', ["a", null]],
  ["a text without quotes in the last line shows that NA is one", '1,"a"\n2,NA\n3,3M', ["a", "NA", "3M"]],
  ["quotes that a text needs show nothing", '1,"a,b"\n2,NA\n', ["a,b", "NA"]],
])("under a quoted header, %s", async (_, rows, expected) => {
  const { found } = await reading(`"id","s"\n${rows}`, "utf-8");
  expect(found.split("\n").map((row) => JSON.parse(row)[1])).toEqual(expected);
});

test("a late byte that is not UTF-8 is refused", async () => {
  const bytes = Buffer.from(`id,s\n${`1,${FILLER}\n`.repeat(ROWS)}`);
  bytes[bytes.indexOf("é", 4e6)] = 0xff;
  const parts = [bytes.subarray(0, 2e6), bytes.subarray(2e6)];
  await expect(async () => {
    for await (const _ of readDelimited(parts, { expected: ["id"] }));
  }).rejects.toThrow("is not utf-8 text");
});

test("a table is written as its values are, one by one", async () => {
  const fields = ["string", "int64", "double"].map((type) => ({ name: type, type }));
  const nearBillions = fc.tuple(fc.bigInt(-9_000_000_000n, 9_000_000_000n), fc.bigInt(-600n, 600n));
  const integer = fc.oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.bigInt(-(10n ** 10n), 10n ** 10n),
    nearBillions.map(([billions, step]) => billions * 10n ** 9n + step),
  );
  const text = textOf("a", "é", "＝", "\u00a0", " ", '"', ",", "\n", "=", "-", "1", "x".repeat(5000));
  const row = fc.tuple(fc.option(text), fc.option(integer.map(narrow)), fc.option(fc.double()));
  await fc.assert(
    fc.asyncProperty(fc.array(row), fc.boolean(), async (rows, escapeFormulas) => {
      const table = tableOfRows(["string", "int64", "double"], rows);
      const parts = [];
      for await (const part of writeCsv(fields, [table], { escapeFormulas })) parts.push(part);
      const lines = jsonRows(fields, table).map((values) =>
        csvLine(escapeFormulas ? values.map(escapeFormula) : values),
      );
      expect(parts[1]).toBe(lines.join(""));
    }),
    { numRuns: RUNS / 10 },
  );
});

test("an export's strings are read back as they were", async () => {
  const fields = ["id", "s", "t"].map((name, i) => ({ name, type: i === 0 ? "int32" : "string" }));
  const value = fc.option(textOf("a", "1", " ", '"', ",", "\r", "\n", "#"));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(value, value), { minLength: 1, maxLength: 4 }), async (pairs) => {
      const rows = pairs.map((pair, id) => [id, ...pair]);
      let text = "";
      for await (const part of writeCsv(fields, [tableOfRows(["int32", "string", "string"], rows)])) text += part;
      const found = [];
      for await (const { table } of readDelimited([Buffer.from(text)], { expected: ["id", "s", "t"] }))
        for (let row = 0; row < table.length; row++) found.push([1, 2].map((i) => valueAt(table.columns[i], row)));
      expect(found).toEqual(pairs);
    }),
    { numRuns: RUNS / 5, seed: 1 },
  );
});

test.each([
  ['id,"s"\n1,""', undefined, ""],
  ['"id","s"\n1,""', undefined, null],
  ['"","id","s"\n"7",1,""', undefined, null],
  ['1,"abc"\n2,""', ["id", "s"], ""],
  ['"1","abc"\n"2",""', ["id", "s"], null],
])("in %j, with the columns %j, the last field is %j", async (text, columns, value) => {
  for await (const { table } of readDelimited([Buffer.from(text)], { expected: ["id", "s"], columns }))
    expect(valueAt(table.columns[1], table.length - 1)).toBe(value);
  expect.hasAssertions();
});
