import { expect, test } from "vitest";
import { fits, formatNamed, hex, PRIMARY, partsOf, read, refusalOf, tableUnit, unit } from "./support.ts";

const column = async (keywords, cells, options) =>
  read("FITS", fits(tableUnit({ x: keywords }, cells.map(hex))), options);
const ascii = (columns, rows) => fits(tableUnit(columns, rows, { XTENSION: "TABLE" }));
const COUNTS = tableUnit({ n: "J" }, ["00000001", "00000002", "00000003"].map(hex), { EXTNAME: "COUNTS" });
const IMAGE = unit({ XTENSION: "IMAGE", BITPIX: -32, NAXIS: 2, NAXIS1: 30, NAXIS2: 30 }, Buffer.alloc(3600, 7));
const INT64_ENDS = ["8000000000000000", "7fffffffffffffff"];

test.each(
  [
    ["L", ["54", "46", "00"], "bool", [1, 0, null]],
    ["1X", ["80", "00"], "bool", [1, 0]],
    ["B", ["00", "ff"], "int32", [0, 255]],
    ["1I", ["8000", "7fff"], "int32", [-32_768, 32_767]],
    ["J", ["80000000", "ffffffff"], "int32", [-(2 ** 31), -1]],
    ["K", [...INT64_ENDS, "0020000000000001"], "int64", [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 53n + 1n]],
    ["E", ["3fc00000", "7fc00000", "ff800000"], "float", [1.5, null, -Infinity]],
    ["D", ["3fb999999999999a", "ffffffffffffffff"], "double", [0.1, null]],
    ["4A", ["20612020", "6100ffff", "20202020", "c3a92062"], "string", [" a", "a", null, "é b"]],
    [{ TFORM: "2A", TDIM: "(2,1)" }, ["6162"], "string", ["ab"]],
    [{ TFORM: "B", TZERO: -128 }, ["00", "ff"], "int32", [-128, 127]],
    [{ TFORM: "I", TZERO: 32_768, TSCAL: 1 }, ["8000", "7fff"], "int32", [0, 65_535]],
    [{ TFORM: "J", TZERO: ["2.147483648D9"] }, ["80000000", "7fffffff"], "int64", [0, 2 ** 32 - 1]],
    [{ TFORM: "K", TZERO: 2n ** 63n }, INT64_ENDS, "string", ["0", "18446744073709551615"]],
    [{ TFORM: "K", TZERO: ["9.223372036854776E18"] }, ["8000000000000001"], "string", ["1"]],
    [{ TFORM: "I", TSCAL: 0.5, TZERO: 10, TNULL: -1 }, ["0003", "ffff"], "double", [11.5, null]],
    [{ TFORM: "E", TSCAL: 2 }, ["3fc00000", "7fc00000"], "double", [3, null]],
    [{ TFORM: "K", TNULL: -(2n ** 63n) }, [INT64_ENDS[0], "8000000000000001"], "int64", [null, 1n - 2n ** 63n]],
    [{ TFORM: "I", TZERO: 32_768, TNULL: 32_767 }, ["7fff", "ffff"], "int32", [null, 32_767]],
    [{ TFORM: "I", TZERO: 32_768, TNULL: 65_535 }, ["7fff", "ffff"], "int32", [null, 32_767]],
    [{ TFORM: "J", TZERO: 2 ** 31, TNULL: 999_999 }, ["800f423f", "80000001"], "int64", [null, 1]],
  ].map(([form, ...rest]) => [String(Object.entries(typeof form === "string" ? { form } : form)), form, ...rest]),
)("a binary column of %s has its exact values", async (_, keywords, cells, type, values) => {
  const { types, columns, problems, notices } = await column(keywords, cells);
  expect([types.x, columns.x, problems, notices]).toEqual([type, values, [], []]);
});

test("an unsigned TNULL that has two readings gets the standard's, and a notice", async () => {
  const { columns, notices } = await column({ TFORM: "I", TZERO: 32_768, TNULL: 7 }, ["0007", "8007"]);
  expect(columns.x).toEqual([null, 7]);
  expect(notices).toEqual(["f: in the column x, TNULL makes 32775 NULL; if astropy wrote it, it meant 7"]);
});

test("a cell that is no logical, or no text, makes a bad row", async () => {
  expect((await column("L", ["54", "58"])).problems).toEqual([[2, "has the byte 88 for x, which is not T or F"]]);
  expect((await column("1A", ["e9"])).problems).toEqual([[1, expect.stringContaining("--encoding")]]);
  expect((await column("1A", ["e9"], { encoding: "windows-1252" })).columns.x).toEqual(["é"]);
  expect((await column("3A", ["938094"], { encoding: "windows-1252" })).columns.x).toEqual(["“€”"]);
});

test("columns that cannot be stored are named, and stepped over", async () => {
  const forms = { v: "3I", c: "C", p: "1PE(4)", q: "QD", bits: "9X", none: "0J", words: "4A2" };
  const table = tableUnit({ ...forms, grid: { TFORM: "4A", TDIM: "(2,2)" }, "it's": "B" }, [
    hex(`${"01".repeat(48)}2a`),
  ]);
  const { columns, unreadable } = await read("FITS", fits(table));
  expect(columns).toEqual({ "it's": [42] });
  expect(Object.keys(unreadable)).toEqual([...Object.keys(forms), "grid"]);
  expect(unreadable.p).toBe("variable-length array (1PE(4))");
});

test("astropy's mask columns are applied, if astropy wrote them", async () => {
  const file = (keywords) => fits(tableUnit({ x: "B", "x.mask": "L" }, [hex("0154"), hex("0246")], keywords));
  expect((await read("FITS", file({ COMMENT: "__serialized_columns__:" }))).columns).toEqual({ x: [null, 2] });
  expect((await read("FITS", file())).columns).toEqual({ x: [1, 2], "x.mask": [1, 0] });
});

test.each([
  [{ TFORM: "F8.2" }, ["   12345", "    1.5 ", "      -5", "        "], [123.45, 1.5, -0.05, null]],
  [{ TFORM: "D8.1" }, [" 1.5D+03", "   15d-1", " 1.5-100", "     NaN"], [1500, 0.15, 1.5e-100, null]],
  [{ TFORM: "I20" }, ["-9223372036854775808", "+7".padStart(20)], [-(2n ** 63n), 7]],
  [{ TFORM: "I3", TNULL: "-99", TSCAL: 0.5 }, ["-99", "  3"], [null, 1.5]],
  [{ TFORM: "A3", TNULL: "*" }, ["007", "*  "], ["007", null]],
])("an ASCII column of %j has its exact values", async (keywords, rows, values) => {
  const { columns, problems } = await read(
    "FITS",
    ascii(
      { x: { ...keywords, TBCOL: 2 } },
      rows.map((row) => `|${row}|`),
    ),
  );
  expect([columns.x, problems]).toEqual([values, []]);
});

test("a number that overflowed its ASCII field makes a bad row", async () => {
  const { problems } = await read("FITS", ascii({ x: { TFORM: "F3.1", TBCOL: 1 } }, ["1.5", "***"]));
  expect(problems).toEqual([[2, 'has "***" for x, which is not a number']]);
});

test("the first table is read, with a notice of the others, unless one is chosen", async () => {
  const file = fits(IMAGE, COUNTS, tableUnit({ m: "B" }, [hex("09")], { EXTNAME: "MORE" }));
  expect(await read("FITS", file, { size: 7 })).toMatchObject({
    columns: { n: [1, 2, 3] },
    notices: ['f: of the tables 2 ("COUNTS"), 3 ("MORE"), only 2 ("COUNTS") was read; choose another with --table'],
  });
  for (const table of ["3", "more"])
    expect(await read("FITS", file, { table })).toMatchObject({ columns: { m: [9] }, notices: [] });
  expect(await refusalOf("FITS", file, { table: "1" })).toBe(
    'f has no table 1; its tables are 2 ("COUNTS"), 3 ("MORE")',
  );
});

test("a table with no rows has its columns", async () => {
  expect(await read("FITS", fits(tableUnit({ n: "J" }, [], { NAXIS1: 4 })))).toMatchObject({
    types: { n: "int32" },
    rows: 0,
  });
});

test("a long table comes in blocks, and a reader that is left early lets go of its source", async () => {
  const rows = Array.from({ length: 3000 }, (_, i) => String(i).padEnd(1000));
  const file = fits(tableUnit({ s: "1000A" }, rows));
  expect(await read("FITS", file)).toMatchObject({ blocks: 3, columns: { s: rows.map((row) => row.trim()) } });
  const source = partsOf(file);
  for await (const _ of formatNamed("FITS").read(source, { expected: [] })) break;
  expect((await source.next()).done).toBe(true);
});

const altered = (keywords) => fits(tableUnit({ n: "J" }, [hex("00000001"), hex("00000002")], keywords));

test.each([
  ["f is not a FITS file", "ra,dec\n"],
  ["f has no table extension", fits()],
  ["f has no table, only images", unit({ ...PRIMARY, NAXIS: 1, NAXIS1: 4 }, hex("01020304"))],
  ["f has no table, only images", altered({ ZIMAGE: ["T"] })],
  ["extension 1: the table is tile-compressed", altered({ ZTABLE: ["T"] })],
  ["no column holds one plain value for each row: n has the type vector (2I)", altered({ TFORM1: "2I" })],
  ['extension 1: TFORM1 is "Z"', altered({ TFORM1: "Z" })],
  ["the header lacks TFORM2", altered({ TFIELDS: 2 })],
  ["the columns take 8 bytes, but NAXIS1 says that a row has 4", altered({ TFORM1: "D" })],
  ["NAXIS2 cannot be -1", altered({ NAXIS2: -1 })],
  ['TZERO1 is "x", not a number', altered({ TZERO1: "x" })],
  ["cut short in row 721 of 1000000000000", altered({ NAXIS2: 1e12 })],
  ["the data should go on to byte 1005768", altered({ PCOUNT: 1e6 })],
  ["is reserved", altered({ TTYPE1: "arrayview:line" })],
  ["outside a row of 2 characters", ascii({ x: { TFORM: "I2", TBCOL: 2 } }, ["12"])],
  ["at byte 8640, is no extension", Buffer.concat([altered(), Buffer.from("more rows")])],
])("it is refused: %s", async (message, file) => {
  expect(await refusalOf("FITS", file)).toContain(message);
});

test("rows beyond NAXIS2 get a notice", async () => {
  expect((await read("FITS", altered({ NAXIS2: 1 }))).notices).toEqual([
    expect.stringContaining("data after the rows"),
  ]);
});

test("a file that is cut before its last row ends is refused, but it may lack its last padding", async () => {
  const file = fits(COUNTS);
  const end = 2 * 2880 + 12;
  for (let length = end - 1; length >= 0; length -= length > end - 20 ? 1 : 97)
    expect(await refusalOf("FITS", file.subarray(0, length))).toMatch(/cut short|not a FITS file/);
  expect((await read("FITS", file.subarray(0, end))).rows).toBe(3);
  expect(await refusalOf("FITS", fits(COUNTS, IMAGE).subarray(0, -3000))).toContain(
    "extension 2: the file is cut short",
  );
});
