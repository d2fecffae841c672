import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { writeGeoParquet } from "../../formats/parquet/geo-writer.ts";
import { writeParquet } from "../../formats/parquet/writer.ts";
import { sliceRows, tableOfRows } from "../../shared/data/columns/table.ts";
import { narrow } from "../../shared/data/types.ts";
import { contentsOf, duckdb, fileOf } from "../support/files.ts";
import { hasGeoPandas, hasPandas, PYTHON } from "../support/python.ts";

/** `columns` has a type and values for each name. */
async function written(columns, write = writeParquet) {
  const fields = Object.entries(columns).map(([name, [type]]) => ({ name, type }));
  const lists = Object.values(columns).map(([, values]) => values);
  const rows = lists[0].map((_, row) => lists.map((values) => values[row]));
  const table = tableOfRows(
    fields.map(({ type }) => type),
    rows,
  );
  async function* tables() {
    for (let from = 0; from < rows.length; from += 1500)
      yield sliceRows(table, from, Math.min(rows.length, from + 1500));
  }
  return fileOf("out.parquet", await buffer(write(fields, tables())));
}

const python = (script, ...args) => JSON.parse(execFileSync(PYTHON, ["-c", script, ...args], { maxBuffer: 2 ** 26 }));
const each = (value) => Array.from({ length: 5001 }, (_, i) => (i % 11 === 3 ? null : value(i)));

/** Of each type, a column that gets a dictionary and one that does not. */
const COLUMNS = {
  flag: ["bool", each((i) => +(i % 3 === 0))],
  small: ["int32", each((i) => (i % 700) - 350)],
  medium: ["int32", each((i) => -i * 1001 - 1)],
  id: ["int64", each((i) => narrow(2n ** 62n + BigInt(i) - 2500n))],
  sign: ["int64", each((i) => (i % 2 ? -(2n ** 63n) : 2n ** 63n - 1n))],
  zero: ["double", each((i) => (i % 2 ? -0 : 0))],
  x: ["double", each((i) => i / 7)],
  f: ["float", each((i) => Math.fround(i / 7))],
  same: ["float", each(() => 1.5)],
  band: ["string", each((i) => ["g", "", "é"][i % 3])],
  name: ["string", each((i) => `東${i}`)],
  nothing: ["string", each(() => null)],
};
const VALUES = Object.fromEntries(Object.entries(COLUMNS).map(([name, [, values]]) => [name, values]));

test("what is written is read back the same, also after DuckDB has copied it", async () => {
  const [path, copy] = [await written(COLUMNS), fileOf("copy.parquet")];
  expect((await contentsOf(path)).columns).toEqual(VALUES);
  await duckdb(`COPY (SELECT * EXCLUDE zero FROM '${path}') TO '${copy}' (PARQUET_VERSION v2)`);
  expect((await contentsOf(copy)).columns).toEqual({ ...VALUES, zero: undefined });
  const coded = await duckdb(`SELECT path_in_schema FROM parquet_metadata('${path}') WHERE encodings LIKE '%DICT%'`);
  expect(coded.getRows().flat()).toEqual(["small", "sign", "zero", "same", "band"]);
});

test("a page that has changed since it was written is refused", async () => {
  const bytes = readFileSync(await written({ s: ["string", ["a long enough text"]] }));
  bytes[bytes.indexOf("long")] ^= 1;
  await expect(contentsOf(fileOf("a.parquet", bytes))).rejects.toThrow(/column s .* does not match its checksum/);
});

test.each([
  ["int64", [2n ** 62n + 1n, 2n ** 62n - 1n, null, 2n ** 62n + 2n], [`${2n ** 62n - 1n}`, `${2n ** 62n + 2n}`, 1n]],
  ["int32", [3, -4, 0], ["-4", "3", 0n]],
  ["bool", [0, 1], ["false", "true", 0n]],
  ["double", [0, null, null], ["-0.0", "0.0", 2n]],
  ["double", [1, Number.NaN, 2], [null, null, 0n]],
  ["float", [2, -1.5], ["-1.5", "2.0", 0n]],
  ["string", ["\uffff", null, "🌍", "b"], ["b", "🌍", 1n]],
  ["string", ["é".repeat(300), "a".repeat(300)], ["a".repeat(16), `${"é".repeat(7)}ê`, 0n]],
  ["string", ["a", "\u{10ffff}".repeat(300)], [null, null, 0n]],
  ["string", [null], [null, null, 1n]],
])("the statistics of a column of %s bound its values (%#)", async (type, values, expected) => {
  const path = await written({ v: [type, values] });
  const read = await duckdb(
    `SELECT stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata('${path}')`,
  );
  expect(read.getRows()).toEqual([expected]);
});

const encodings = (numbers, integers, texts) => ({
  ...{ x: numbers, f: numbers, medium: integers, small: integers, id: integers, sign: integers },
  ...{ name: texts, band: texts, nothing: texts },
});

test.skipIf(!hasPandas)("pyarrow reads every value, and its own copies in each encoding are read", async () => {
  const options = [
    { data_page_size: 700, write_batch_size: 100, dictionary_pagesize_limit: 2000 },
    { data_page_version: "2.0", use_dictionary: false, column_encoding: { flag: "RLE" } },
    {
      use_dictionary: false,
      column_encoding: encodings("BYTE_STREAM_SPLIT", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"),
    },
    { use_dictionary: false, column_encoding: encodings("PLAIN", "BYTE_STREAM_SPLIT", "DELTA_LENGTH_BYTE_ARRAY") },
  ];
  const copies = options.map((option) => [fileOf("copy.parquet"), option]);
  const script = `
import json, sys, pyarrow.parquet as pq
table = pq.read_table(sys.argv[1], page_checksum_verification=True)
for path, options in json.loads(sys.argv[2]): pq.write_table(table, path, **options)
print(json.dumps([str(type) for type in table.schema.types]))`;
  expect(python(script, await written(COLUMNS), JSON.stringify(copies)).join(" ")).toBe(
    "bool int32 int32 int64 int64 double double float float string string string",
  );
  for (const [path] of copies) expect((await contentsOf(path)).columns).toEqual(VALUES);
});

test.skipIf(!hasGeoPandas)("GeoPandas reads the points, their system and the other columns", async () => {
  const columns = {
    lon: ["double", [10.25, -170.1, null]],
    lat: ["double", [1 / 3, -90, null]],
    id: ["int64", [2n ** 62n + 1n, 2, 3]],
    name: ["string", ["Åsen", "", "c"]],
  };
  const script = `
import json, sys, geopandas, pyarrow.parquet as pq
frame = geopandas.read_parquet(sys.argv[1])
geo = json.loads(pq.read_metadata(sys.argv[1]).metadata[b"geo"])
rows = [[str(id), name, point and [point.x, point.y]] for _, _, id, name, point in frame.itertuples(index=False)]
print(json.dumps([frame.crs.to_string(), geo["columns"]["geometry"]["bbox"], rows]))`;
  expect(python(script, await written(columns, writeGeoParquet))).toEqual([
    "OGC:CRS84",
    [-170.1, -90, 10.25, 1 / 3],
    [
      ["4611686018427387905", "Åsen", [10.25, 1 / 3]],
      ["2", "", [-170.1, -90]],
      ["3", "c", null],
    ],
  ]);
});
