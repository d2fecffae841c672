import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import * as arrow from "apache-arrow";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { compressedArrow, contentsOf, fileOf, loaded, parquetOf } from "../support/files.ts";

const refusal = (message) => ({ code: "bad_input", message: expect.stringMatching(message) });
const IDS = Array.from({ length: 3000 }, (_, i) => i);
const TABLE = new arrow.Table({
  i: arrow.makeVector(Int32Array.from(IDS)),
  s: arrow.vectorFromArray(IDS.map((i) => `a long and repeated name, number ${i % 40}`)),
});
const SAMPLES = {
  "a.parquet": async () => readFileSync(await parquetOf("SELECT i, 's' || i AS s FROM range(3000) t(i)")),
  "a.feather": () => compressedArrow(TABLE, "LZ4_FRAME", "file"),
  "a.arrow": () => compressedArrow(TABLE, "ZSTD", "stream"),
  "a.ndjson": () => Buffer.from(IDS.map((i) => `{"i":${i},"s":"text"}\n`).join("")),
  "a.json": () => Buffer.from(JSON.stringify(IDS.map((i) => ({ i })))),
  "a.csv": () => Buffer.from(`i,s\n${IDS.map((i) => `${i},text\n`).join("")}`),
};

function onStdin(bytes) {
  const parts = [bytes.subarray(0, 1), bytes.subarray(1, 3), bytes.subarray(3)];
  const stdin = vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from(parts));
  onTestFinished(() => stdin.mockRestore());
  return "-";
}

describe.each(Object.keys(SAMPLES))("%s", (name) => {
  test("is known by its name or its first bytes, gzipped or not, and reports each stored byte once", async () => {
    const plain = await SAMPLES[name]();
    const gzipped = gzipSync(plain);
    for (const [path, bytes] of [
      [name.toUpperCase(), plain],
      [`${name}.gz`, gzipped],
      ["download", plain],
      ["-", plain],
      ["-", gzipped],
    ]) {
      let read = 0;
      const onRead = (count) => (read += count);
      const { columns } = await contentsOf(path === "-" ? onStdin(bytes) : fileOf(path, bytes), { onRead });
      expect([path, columns.i.map(Number), read]).toEqual([path, IDS, bytes.length]);
    }
  });

  test("is refused by name if it is cut short", async () => {
    const plain = await SAMPLES[name]();
    const cuts = [
      [`${name}.gz`, gzipSync(plain).subarray(0, -5)],
      [name, plain.subarray(0, -6)],
    ];
    if (name !== "a.ndjson") cuts.push([name, ""]);
    for (const [path, bytes] of cuts)
      await expect(loaded("<> [i=*,*]", fileOf(path, bytes))).rejects.toMatchObject(refusal(path));
  });
});

test.each([
  ["a.xlsx", "PK\x03\x04", /a\.xlsx is a spreadsheet.*save the sheet as CSV/],
  ["download", "PK\x03\x04", /is a zip archive or a spreadsheet/],
  ["a.csv.zst", "", /unpack it first/],
  ["a.shp", "", /convert it to GeoParquet or GeoJSON/],
  ["a.feather", "FEA1\0\0\0\0", /Feather file of version 1/],
  ["a.parquet", "i,s\n1,a\n2,b\n", /a\.parquet: it does not end as Parquet does/],
])("%s is refused with advice", async (name, content, message) => {
  await expect(contentsOf(fileOf(name, content))).rejects.toMatchObject(refusal(message));
});

test("a file that is not there is bad input", async () => {
  await expect(contentsOf(`${fileOf("a")}.csv`)).rejects.toMatchObject(refusal(/cannot read .*a\.csv: ENOENT/));
});

test.each(["PAR1,PAR2", "ARROW1,b", "[deg],b", "{x},b"])("text that begins %s is text", async (header) => {
  expect(Object.keys((await contentsOf(fileOf("a.txt", `${header}\n1,2\n`))).columns)).toEqual(header.split(","));
});

describe("Arrow", () => {
  const fileWith = (v) =>
    fileOf("a.arrow", arrow.tableToIPC(new arrow.Table({ i: arrow.makeVector(Int8Array.of(1)), v })));
  const vectorOf = (type, data) => arrow.makeVector(arrow.makeData({ type, data, length: 1 }));

  test.each(["LZ4_FRAME", "ZSTD"].flatMap((codec) => ["stream", "file"].map((form) => [codec, form])))(
    "%s in a %s gives what it gives uncompressed",
    async (codec, form) => {
      const table = TABLE.concat(TABLE);
      const [packed, plain] = [compressedArrow(table, codec, form), arrow.tableToIPC(table, form)];
      expect(packed.length).toBeLessThan(plain.length);
      expect(await contentsOf(fileOf("a.arrow", packed))).toEqual(await contentsOf(fileOf("a.arrow", plain)));
    },
  );

  test.each([
    [2 ** 40, "limit", /limited to 2,147,483,648/],
    [2 ** 30, "limit", /256 times its compressed size/],
    [79_992, "bad_input", /cannot be read/],
    [80_008, "bad_input", /damaged/],
  ])("a buffer of 80,000 bytes that claims %i is refused", async (size, code, message) => {
    for (const codec of ["LZ4_FRAME", "ZSTD"]) {
      const bytes = compressedArrow(
        new arrow.Table({ x: arrow.makeVector(new Float64Array(10_000)) }),
        codec,
        "stream",
      );
      bytes.writeBigInt64LE(BigInt(size), bytes.lastIndexOf(Buffer.from(BigInt64Array.of(80_000n).buffer)));
      await expect(contentsOf(fileOf("a.arrow", bytes))).rejects.toMatchObject({ ...refusal(message), code });
    }
  });

  test.each([32, 64, 128, 256])("a negative decimal of %i bits keeps its sign", async (bits) => {
    const words = new Uint32Array(bits / 32).fill(-1).fill(-150, 0, 1);
    expect((await contentsOf(fileWith(vectorOf(new arrow.Decimal(2, 9, bits), words)))).columns.v).toEqual([-1.5]);
  });

  test.each([
    ["int64", new arrow.Uint64(), BigUint64Array.of(2n ** 64n - 1n), /18446744073709551615 does not fit an int64/],
    ["timestamp", new arrow.TimestampSecond(), BigInt64Array.of(2n ** 58n), /outside the years/],
  ])("a value beyond %s does not wrap around on its way to the coordinator", async (type, arrowType, data, message) => {
    const path = fileWith(vectorOf(arrowType, data));
    await expect(loaded(`<v:${type}> [i=*,*]`, path)).rejects.toMatchObject(refusal(message));
  });
});

describe("with no names to look for, the header", () => {
  const ROWS = "1,10.5,a b\n2,20.5,c d\n3,,e f\n";

  test.each([
    ["first", `id,x,name\n${ROWS}`],
    ["below titles", `My survey\nMade 2024-03-01, by me, with care\n\nid,x,name\n${ROWS}`],
    ["below a spreadsheet's title", `Survey,,\n,,\nid,x,name\n${ROWS}Checked,31,\n`],
    ["below comments", `# a, b, c\n# more\nid,x,name\n${ROWS}`],
    ["in the last comment", `# one,two,three\n#id,x,name\n${ROWS}`],
    ["above units", `id,x,name\n,deg,\n${ROWS}`],
    ["beside an unnamed index", `,id,x,name\n${ROWS.replace(/^./gm, "0,$&")}`],
    ["above rows that end in a comma", `id,x,name\n${ROWS.replaceAll("\n", ",\n")}`],
    ["with semicolons and decimal commas", "Liste\r\nid;x;name\r\n1;1,5;a,b\r\n2;2,5;c,d\r\n"],
    ["with tabs", "id\tx\tname\n1\t2024-03-01 12:00\ta, b\n"],
    ["with spaces", "# A catalogue of stars\n#  id  x   name\n  1  2.5  a\n 22  3.5  b\n"],
    ["with spaces and decimal commas", "id x name\n1 2,5 a\n2 3,5 b\n3 4,5 c\n"],
    ["above text alone", "Names\n\nid,x,name\na,b,c\nd,e,f\n"],
    ["alone", "id,x,name"],
  ])("is found %s", async (_, text) => {
    expect(Object.keys((await contentsOf(fileOf("a.csv", text))).columns)).toEqual(["id", "x", "name"]);
  });

  test("may have one column, or a name of two lines", async () => {
    expect((await contentsOf(fileOf("a.csv", "town\nNew York\nSan Jose\n"))).columns.town).toEqual([
      "New York",
      "San Jose",
    ]);
    expect((await contentsOf(fileOf("a.csv", "A title\nx\n1\n2\n3\n"))).columns).toEqual({ x: ["1", "2", "3"] });
    expect((await contentsOf(fileOf("a.csv", 'id,"x\n(m)"\r\n1,2\r\n'))).columns).toEqual({
      id: ["1"],
      "x\n(m)": ["2"],
    });
  });

  test.each([
    ROWS,
    `A title\n${ROWS}`,
    "63.26 -34.45\n81.51 -0.95\n",
    "# made in 2024\n1 2 3\n4 5 6\n",
    "New York,1\nSan Jose,2\n",
    "a,NA,1\nb,2,NA\nc,3,4\n",
    "a;1,5\nb;2,5\n",
    "1\n2\n",
  ])("is missed in %j, which has none", async (text) => {
    await expect(contentsOf(fileOf("a.csv", text))).rejects.toMatchObject(
      refusal(/seems to have no header.*--columns/),
    );
  });
});

test("with named columns, the delimiter is the one that splits all rows alike", async () => {
  const path = fileOf("a.txt", "1\ta,b\n2\tc\n3\td\n");
  expect((await contentsOf(path, { columns: ["i", "s"] })).columns).toEqual({
    i: ["1", "2", "3"],
    s: ["a,b", "c", "d"],
  });
});
