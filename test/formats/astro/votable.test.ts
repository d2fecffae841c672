import { expect, test } from "vitest";
import { formatNamed, hex, partsOf, read, refusalOf, stream, tableData, voTable } from "./support.ts";

const ONE = voTable({ n: "int" }, tableData([1]));
const status = (value, text = "") =>
  voTable({ n: "int" }, tableData([1]), `<INFO name="QUERY_STATUS" value="${value}">${text}</INFO>`);

test.each([
  ["boolean", ["T", "false", "?", "", "1"], "bool", [1, 0, null, null, 1]],
  ["bit", ["1", "0"], "bool", [1, 0]],
  ["unsignedByte", ["0xFF", "7"], "int32", [255, 7]],
  ["short=-1", ["0xFFFF", " -1 ", "+2"], "int32", [null, null, 2]],
  ["long[1]", ["9223372036854775807", "NaN"], "int64", [2n ** 63n - 1n, null]],
  ["float", ["41.267456", "NaN", "-Inf", "null", "-"], "double", [41.267456, null, -Infinity, null, null]],
  ["double=-99", ["-99.0", "1e-3"], "double", [null, 0.001]],
  ["char[*]", ["007", "", "a&amp;&#x3b1;", "<![CDATA[<b>]]>c", "NA"], "string", ["007", null, "a&α", "<b>c", "NA"]],
])("a TABLEDATA column of %s has its exact values", async (field, cells, type, values) => {
  const { types, columns, problems } = await read(
    "VOTable",
    voTable({ x: field }, tableData(...cells.map((cell) => [cell]))),
    { size: 3 },
  );
  expect([types.x, columns.x, problems]).toEqual([type, values, []]);
});

test("rows have their lines, and bad ones their reasons", async () => {
  const file = voTable({ a: "int", b: "double" }, tableData([1, 2], [1], [1, "1,5"], [2 ** 31, 2]));
  for (const end of ["\n", "\r\n", "\r"]) {
    expect(await read("VOTable", file.replaceAll("\n", end), { size: 1 })).toMatchObject({
      lines: [3, 4, 5, 6],
      problems: [
        [2, "has 1 field, not 2"],
        [3, 'has "1,5" for b, which is not a number'],
        [4, 'has "2147483648" for a, which is not a whole number of 32 bits'],
      ],
    });
  }
});

const FIELDS = {
  id: "long=-1",
  v: "short[*]",
  s: "char[8*]",
  z: "floatComplex",
  f: "float",
  u: "unicodeChar[2]",
  bits: "bit[9]",
  m: "char[2x2]",
  ok: "boolean",
};
const ROWS = [
  "7fffffffffffffff 00000002 00010002 00000002 6162 0000000000000000 3fc00000 03b10000 ff80 61626364 54",
  "ffffffffffffffff 00000000          00000000      0000000000000000 7fc00000 00610062 0000 61626364 3f",
];

test("BINARY has its exact values, around columns that cannot be stored", async () => {
  const { columns, unreadable } = await read("VOTable", voTable(FIELDS, stream("BINARY", hex(ROWS.join("")))));
  expect(columns).toEqual({
    id: [2n ** 63n - 1n, null],
    s: ["ab", null],
    f: [1.5, null],
    u: ["α", "ab"],
    ok: [1, null],
  });
  expect(Object.keys(unreadable)).toEqual(["v", "z", "bits", "m"]);
});

test("BINARY2's flags make cells NULL, whatever they hold", async () => {
  const bytes = hex(`0000 ${ROWS[0]} a080 ${ROWS[0].replace(/54$/, "ff")}`);
  const { columns, problems } = await read("VOTable", voTable(FIELDS, stream("BINARY2", bytes)));
  expect(columns).toEqual({ id: [2n ** 63n - 1n, null], s: ["ab", null], f: [1.5, 1.5], u: ["α", "α"], ok: [1, null] });
  expect(problems).toEqual([]);
});

test("a long STREAM gives rows before it ends", async () => {
  const texts = Array.from({ length: 20_000 }, (_, i) => String(i).repeat(1 + (i % 20)));
  const bytes = Buffer.concat(texts.flatMap((text) => [Buffer.of(0, 0, 0, text.length), Buffer.from(text)]));
  const file = voTable({ s: "char[*]" }, stream("BINARY", bytes));
  expect((await read("VOTable", file)).columns.s).toEqual(texts);
  const firstHalf = formatNamed("VOTable").read(partsOf(file.slice(0, file.length / 2)), { expected: [] });
  expect((await firstHalf.next()).value.table.length).toBeGreaterThan(1000);
});

test("base64 may be padded piece by piece, or not at all", async () => {
  const file = voTable({ n: "unsignedByte" }, '<BINARY><STREAM encoding="base64">AQ==AgM=BA</STREAM></BINARY>');
  expect((await read("VOTable", file)).columns.n).toEqual([1, 2, 3, 4]);
});

test("elements may have a prefix, and a PARAM is no column", async () => {
  const file = ONE.replace("<DATA>", '<PARAM name="p" datatype="int" value="2"><VALUES null="1"/></PARAM><DATA>')
    .replace(/<(\/?)(?=[A-Z])/g, "<$1vo:")
    .replace("<vo:VOTABLE", '<vo:VOTABLE xmlns:vo="http://www.ivoa.net/xml/VOTable/v1.3"');
  expect((await read("VOTable", file)).columns).toEqual({ n: [1] });
});

test("the first table with data is read unless one is chosen, and it may refer to earlier FIELDs and VALUES", async () => {
  const file = `<VOTABLE><RESOURCE><TABLE ID="t"><FIELD ID="a" datatype="int"><VALUES ID="v" null="9"/></FIELD>
    <FIELD name="b" datatype="int"><VALUES ref="v"/></FIELD></TABLE>
    <TABLE ref="t"><DATA>${tableData([1, 9])}</DATA></TABLE>
    <TABLE ref="t" name="last"><DATA>${tableData([9, 4])}</DATA></TABLE></RESOURCE></VOTABLE>`;
  expect(await read("VOTable", file)).toMatchObject({
    columns: { a: [1], b: [null] },
    notices: [expect.stringContaining('of the tables 2, 3 ("last"), only 2 was read')],
  });
  expect((await read("VOTable", file, { table: "last" })).columns).toEqual({ a: [null], b: [4] });
});

test.each([
  voTable({ n: "int" }, "").replace(/<DATA>\s*<.DATA>/, ""),
  voTable({ n: "int" }, tableData()),
  voTable({ n: "int" }, stream("BINARY2", hex(""))),
])("a table with no rows has its columns (%#)", async (file) =>
  expect(await read("VOTable", file)).toMatchObject({ types: { n: "int32" }, rows: 0 }),
);

test("a table that only lends its fields is not taken for an empty result", async () => {
  const lender = '<TABLE ID="t"><FIELD name="n" datatype="int"/></TABLE>';
  const table = '<TABLE ref="t"><DATA><TABLEDATA><TR><TD>1</TD></TR></TABLEDATA></DATA></TABLE>';
  const file = `<VOTABLE><RESOURCE>${lender}${table}</RESOURCE></VOTABLE>`;
  expect(await read("VOTable", file)).toMatchObject({ columns: { n: [1] }, notices: [] });
});

test.each([
  ["QUERY_STATUS is OVERFLOW", status("OVERFLOW")],
  [
    'reports an error: "no such column"',
    voTable({ n: "int" }, tableData([1]), '<INFO name="Error" value="no such column"/>'),
  ],
  ['nrows="2", but the number of its rows is 1', ONE.replace("<TABLE>", '<TABLE nrows="2">')],
])("it loads with a notice: %s", async (notice, file) => {
  expect(await read("VOTable", file)).toMatchObject({ rows: 1, notices: [expect.stringContaining(notice)] });
});

test("a notice that nobody listens for is a warning of the process", async () => {
  const warned = new Promise((resolve) => process.once("warning", resolve));
  await read("VOTable", status("OVERFLOW"), { onNotice: undefined });
  expect((await warned).message).toContain("OVERFLOW");
});

test.each([
  ['line 4: the query that made this file failed: "out of time"', status("ERROR", " out of time ")],
  ['has no TABLE; the service says "bad radius"', '<VOTABLE><INFO ID="Error" value="bad radius"/></VOTABLE>'],
  ["f has no TABLE", ""],
  ["this is no VOTable: it begins with <html>", "<html></html>"],
  ["are never fetched", voTable({ n: "int" }, '<BINARY><STREAM href="rows.bin"/></BINARY>')],
  ["load that FITS file itself", voTable({ n: "int" }, '<FITS><STREAM href="rows.fits"/></FITS>')],
  ['must have encoding="base64"', voTable({ n: "int" }, '<BINARY><STREAM encoding="gzip"/></BINARY>')],
  [
    "line 3: the XML is not well formed: Invalid character entity",
    voTable({ s: "char[*]" }, tableData(["&own;"])).replace(
      "<VOTABLE>",
      '<!DOCTYPE VOTABLE [<!ENTITY own "x">]><VOTABLE>',
    ),
  ],
  ["line 3: <tr> cannot stand within <TABLEDATA>", ONE.replaceAll("TR>", "tr>")],
  ['unknown datatype "decimal"', voTable({ n: "decimal" }, "")],
  ['the arraysize "-1"', voTable({ n: "int[-1]" }, "")],
  ["row 2: the STREAM ends within this row", voTable({ n: "int" }, stream("BINARY", hex("00000001 0000")))],
  ["row 1: the column s claims to end 4294967299 bytes", voTable({ s: "char[*]" }, stream("BINARY", hex("ffffffff")))],
  ["it is not base64", voTable({ n: "int" }, '<BINARY><STREAM encoding="base64">AA!AAAQ=</STREAM></BINARY>')],
  ["every FIELD is empty", voTable({ s: "char[0]" }, stream("BINARY", hex("00")))],
  ["writers disagree", voTable({ n: "int", m: "short[2x*]" }, stream("BINARY", hex("00000001 00000002 00010002")))],
  ['nrows="2"', voTable({ n: "int" }, stream("BINARY", hex("00000001"))).replace("<TABLE>", '<TABLE nrows="2">')],
  ["more than 100 deep", `<VOTABLE>${"<RESOURCE>".repeat(200)}`],
])("it is refused: %s", async (message, file) => {
  expect(await refusalOf("VOTable", file)).toContain(message);
});

test("a file that is cut anywhere is refused", async () => {
  for (const file of [ONE, voTable({ n: "int" }, stream("BINARY", hex("00000001 00000002 00000003")))])
    for (let length = 1; length < file.trimEnd().length; length++)
      expect(await refusalOf("VOTable", file.slice(0, length))).toMatch(/cut short|has no TABLE/);
});
