import * as arrow from "apache-arrow";
import { expect, test } from "vitest";
import { gathered, withNumbers } from "../../client/numeric-blocks.ts";
import { readArrow } from "../../formats/arrow/reader.ts";
import { readDelimited } from "../../formats/csv/reader.ts";
import { valueAt } from "../../shared/data/columns/column.ts";
import { TestCluster } from "../support/cluster.ts";

const SCHEMA = "CREATE ARRAY A <t:timestamp, name:string> [id=1,*; x:double]";
const CLEAN = [
  [1, 1234.5, "2024-02-13T00:00:00Z", "Åsen"],
  [2, -0.25, "2024-03-01T12:30:00Z", "NA"],
  [3, 7, null, null],
];

async function loadedFrom(text, options) {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(SCHEMA);
  await cluster.batch("A", text, options);
  return cluster.rows("SELECT * FROM A ORDER BY id");
}

const csv = "id,x,t,name\n1,1234.5,2024-02-13,Åsen\n2,-0.25,2024-03-01T12:30:00Z,NA\n3,7,,\n";

test.each([
  ["as it should be", csv],
  ["with a byte-order mark and CRLF", `\ufeff${csv.replaceAll("\n", "\r\n")}`],
  ["with CR alone and no last line end", csv.trim().replaceAll("\n", "\r")],
  ["with tabs", csv.replaceAll(",", "\t")],
  [
    "with a title, comments and empty rows",
    `Places by id, 2024\n# id x t name\n\n${csv.replace("\n2", "\n\n,,,\n# note\n2")}\n\n`,
  ],
  ["with every field quoted", csv.replace(/[^,\n]+/g, '"$&"').replaceAll("\n", "\r\n")],
  ["with padding", csv.replaceAll(",", " , ")],
  ["with padded values", csv.replace(/\n.+/g, (row) => row.replaceAll(",", " , "))],
  ["with an empty last column", csv.replaceAll("\n", ",\n")],
  ["from a German spreadsheet", "ID;X;T;Name\n1;1.234,5;13.02.2024;Åsen\n2;-0,25;01.03.2024 12:30;NA\n3;7;#N/A;"],
  ["from an American one", 'id,x,t,name\n1.0,"1,234.5",2/13/2024,Åsen\n2,-2.5E-1,3/1/2024 12:30 PM,NA\n3,+7,NULL,'],
  ["with months in words", 'id,x,t,name\n1,1234.5,13 Feb 2024,Åsen\n2,-.25,"March 1, 2024 13:30+01:00",NA\n3,7.,,'],
  ["in another encoding", Buffer.from(csv, "latin1"), { encoding: "windows-1252" }],
  ["with no header", csv.replace(/.*\n/, ""), { columns: ["id", "x", "t", "name"] }],
])("a file %s loads the same", async (_, text, options) => {
  expect(await loadedFrom(text, options)).toEqual(CLEAN);
});

test.each([
  ["id,x,t\n1,1,01/02/2024", /line 2, column t: 01\/02\/2024 could have its day or its month first/],
  ["id;x\n1;1,234", /line 2, column x: 1,234 could have a decimal comma/],
  ['id,x\n1,"1,5"\n2,0.5', /line 2, column x: 1,5 is not a number: it has a decimal comma where other/],
  ["id,x,t\n1,1,2023-02-29", /2023-02-29 is not a date/],
  ['id,x,name\n1,1,"two\nlines"\n2,0x10,b', /line 4, column x: 0x10 is not a number/],
  ["id,x,name\n1,1,a\n2,1", /line 3: the row has 2 fields, not 3/],
  ['id,x,name\n1,1,a\n2,1,"open\n3,1,c', /line 3: a field opens a quote/],
  ["id,x,x\n1,1,1", /the column x comes twice/],
  ["id,x\n9007199254740993,1", /9007199254740993 is outside what a dimension can hold/],
  ["1,1\n2,2", /no header/],
  ["", /empty/],
  [Buffer.from(csv, "latin1"), /not utf-8 text/],
])("%j is refused, with the cause", async (text, message) => {
  await expect(loadedFrom(text)).rejects.toMatchObject({ code: "bad_input", message: expect.stringMatching(message) });
});

test("with no header, a first row that begins with #N/A is no comment", async () => {
  expect(await loadedFrom("# t,id,x\n#N/A,1,2\n", { columns: ["t", "id", "x"] })).toEqual([[1, 2, null, null]]);
});

test("rows and lines come out the same however the bytes are cut", async () => {
  const bytes = Buffer.from(
    `id,name\r\n${Array.from({ length: 300 }, (_, i) => `${i},"é ""${i}""\r\nx"\r\n`).join("")}`,
  );
  const parts = Array.from({ length: Math.ceil(bytes.length / 7) }, (_, i) => bytes.subarray(7 * i, 7 * i + 7));
  const rows = [];
  for await (const { table } of readDelimited(parts, { expected: ["id"], eager: true })) {
    for (let row = 0; row < table.length; row++) rows.push(table.columns.map((column) => valueAt(column, row)));
  }
  expect(rows).toEqual(Array.from({ length: 300 }, (_, i) => [`${i}`, `é "${i}"\r\nx`, 2 + 2 * i]));
});

test("Arrow's types load into any column that holds their values", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(SCHEMA);
  const table = new arrow.Table({
    id: arrow.vectorFromArray([1, 2, 3], new arrow.Uint8()),
    x: arrow.vectorFromArray([1234.5, -0.25, 7], new arrow.Float32()),
    t: arrow.vectorFromArray(
      CLEAN.map(([, , t]) => t && Date.parse(t)),
      new arrow.TimestampNanosecond(),
    ),
    name: arrow.vectorFromArray(["Åsen", "NA", null], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())),
    other: arrow.vectorFromArray([[1], [2], [3]]),
  });
  const bytes = arrow.tableToIPC(table, "stream");
  const send = (body) =>
    cluster.coordinator.batch(
      "A",
      readArrow(
        (async function* () {
          yield body;
        })(),
      ),
    );
  await expect(send(bytes.subarray(0, -30))).rejects.toMatchObject({ code: "bad_input" });
  await expect(send(bytes.subarray(0, -4))).rejects.toThrow("cut short");
  expect((await send(bytes)).notices).toEqual([expect.stringContaining("other")]);
  expect(await cluster.rows("SELECT * FROM A ORDER BY id")).toEqual(CLEAN);
});

test.each([
  ["plain numbers", ",", (i) => `${i},${i / 7}`],
  ["whole numbers, and late the first point", ",", (i) => `${i},${i === 150_000 ? 0.5 : i}`],
  ["some other spellings", ",", (i) => (i % 50_000 === 1 ? `${i}.0,+1e3` : `${i},${-i / 8}`)],
  ["decimal commas, and points between thousands", ";", (i) => `${i};${i === 1 ? "0,5" : `1.${100 + (i % 900)}`}`],
])("a long file of %s loads as its text does, though most is sent as numbers", async (_, delimiter, lineOf) => {
  const text = [`id${delimiter}x`, ...Array.from({ length: 200_000 }, (_, i) => lineOf(i + 1))].join("\n");
  const fields = [
    { name: "id", type: "int64" },
    { name: "x", type: "double" },
  ];
  const bytes = Buffer.from(text);
  const parts = Array.from({ length: Math.ceil(bytes.length / 1e5) }, (_, i) => bytes.subarray(i * 1e5, (i + 1) * 1e5));
  const blocks = [];
  for await (const block of gathered(withNumbers(readDelimited(parts, { expected: ["id", "x"] }), fields)))
    blocks.push(block);
  expect(blocks.at(-1).fields[0].type).toBe("int64");
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(SCHEMA);
  await cluster.coordinator.batch("A", blocks, { id: "same" });
  expect(await cluster.batch("A", text, { id: "same" })).toMatchObject({ rows: 200_000, duplicate: true });
});

test("a row of totals is refused, but a place called Total is not", async () => {
  const load = (rows) => loadedFrom(`name,id,x,t\n${rows}`);
  await expect(load("a,1,2.5,\nb,2,3,\nTotal,3,5.5,\n\n")).rejects.toThrow(/line 4: .* row of totals/);
  expect(await load("Total,3,5.5,\na,1,2.5,\n")).toHaveLength(2);
  expect(await load("Total,1,2.5,\nTotal,3,5.5,\n")).toHaveLength(2);
  expect(await load("a,1,2.5,\nTotal,3,5.5,2024-01-01\n")).toHaveLength(2);
});

test.each([
  ["lat;lon\n50.937;6.960\n51,2277;6,7735", /line 2, column lon: 6.960 is an angle, and has a decimal point where/],
  ["lat;lon\n50.9375;6.96\n51,227;6.7735", /line 3, column lat: 51,227 is an angle, and has a decimal comma where/],
])("the degrees in %j are not read as thousands", async (text, message) => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY P <> [lon:double; lat:double]");
  await expect(cluster.batch("P", text)).rejects.toThrow(message);
});
