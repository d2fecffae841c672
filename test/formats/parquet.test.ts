import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { contentsOf, fileOf, loaded, parquetOf } from "../support/files.ts";

const refusal = (message) => ({ code: "bad_input", message: expect.stringMatching(message) });

test.each([
  ["true", "bool", 1],
  ["-5::TINYINT", "int32", -5],
  ["65535::USMALLINT", "int32", 65_535],
  ["4294967295::UINTEGER", "int64", 4_294_967_295],
  ["-9223372036854775807::BIGINT", "int64", -(2n ** 63n) + 1n],
  ["9223372036854775807::UBIGINT", "int64", 2n ** 63n - 1n],
  ["9223372036854775808::UBIGINT", "string", "9223372036854775808"],
  ["0.1::FLOAT", "float", Math.fround(0.1)],
  ["'nan'::DOUBLE", "double", Number.NaN],
  ["-0.3::DECIMAL(4,1)", "double", -0.3],
  ["12.5::DECIMAL(38,20)", "double", 12.5],
  ["9007199254740993::DECIMAL(20,0)", "int64", 2n ** 53n + 1n],
  ["-9007199254740993.25::DECIMAL(38,3)", "string", "-9007199254740993.250"],
  ["DATE '1969-12-31'", "timestamp", -86_400_000_000],
  ["TIMESTAMP_MS '1970-01-01 00:00:01.5'", "timestamp", 1_500_000],
  ["TIMESTAMP '9999-12-31 23:59:59.999999'", "timestamp", 253_402_300_799_999_999n],
  ["TIMESTAMP_NS '2024-03-01 00:00:00.123456789'", "timestamp", 1_709_251_200_123_457],
  ["TIMESTAMPTZ '1970-01-01 02:00:00+01'", "timestamp", 3_600_000_000],
  ["''", "string", ""],
  ["'Åsen'::ENUM('Åsen')", "string", "Åsen"],
  ["'00112233-4455-6677-8899-aabbccddeeff'::UUID", "string", "00112233-4455-6677-8899-aabbccddeeff"],
])("%s arrives as %s, beside a NULL", async (literal, type, value) => {
  const { columns, types } = await contentsOf(await parquetOf(`FROM (VALUES (NULL), (${literal})) t(v)`));
  expect([types.v, columns.v]).toEqual([type, [null, value]]);
});

test.each(
  ["uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4_raw"].map((codec, i) => [codec, i % 2 ? "v1" : "v2"]),
)("row groups in %s (%s) come a block each", async (codec, version) => {
  const path = await parquetOf(
    "SELECT i * 1000000000000003 AS id, CASE WHEN i % 7 > 0 THEN 'é' || i % 50 END AS s, i / 3 AS x, NULL::DOUBLE AS nothing FROM range(5000) t(i)",
    `COMPRESSION ${codec}, ROW_GROUP_SIZE 2048, PARQUET_VERSION ${version}`,
  );
  const { columns, blocks } = await contentsOf(path);
  const each = (value) => Array.from({ length: 5000 }, (_, i) => value(i));
  expect({ ...columns, id: columns.id.map(BigInt), blocks }).toEqual({
    id: each((i) => BigInt(i) * 1_000_000_000_000_003n),
    s: each((i) => (i % 7 ? `é${i % 50}` : null)),
    x: each((i) => i / 3),
    nothing: each(() => null),
    blocks: 3,
  });
});

test("a large row group is cut into blocks", async () => {
  const { columns, blocks } = await contentsOf(await parquetOf("FROM range(70000) t(i)"));
  expect([blocks, columns.i.length, columns.i.every((value, row) => value === row)]).toEqual([2, 70_000, true]);
});

test("a file with no rows still has its columns", async () => {
  expect(await contentsOf(await parquetOf("SELECT 1 AS i, 'a' AS s WHERE false"))).toMatchObject({
    length: 0,
    types: { i: "int32", s: "string" },
  });
});

test("columns that cannot be stored are passed over, unless the array has them", async () => {
  const path = await parquetOf("SELECT [1] AS l, {a: 1, b: 2} AS r, 7 AS i, TIME '12:00' AS t, '\\xFF'::BLOB AS b");
  const { rows, result } = await loaded("<> [i=*,*]", path);
  expect([rows, result.notices]).toEqual([[[7]], [expect.stringContaining("l, r, t, b")]]);
  await expect(loaded("<l:int64> [i=*,*]", path)).rejects.toMatchObject(refusal(/column l has the .*type list/));
  await expect(loaded("<b:string> [i=*,*]", path)).rejects.toMatchObject(refusal(/column b .* not UTF-8/));
});

test("plain bytes load as text where the array has the column", async () => {
  expect((await loaded("<b:string> [i=*,*]", await parquetOf("SELECT 1 AS i, 'ab'::BLOB AS b"))).rows).toEqual([
    [1, "ab"],
  ]);
});

test.each([
  ["18446744073709551615::UBIGINT", "int64", /row 1, column v: 18446744073709551615 does not fit an int64/],
  ["9007199254740993.5::DECIMAL(20,1)", "int64", /9007199254740993.5 is not a whole number/],
  ["DATE '400000-01-01'", "timestamp", /outside the years/],
])("%s is a bad row for %s", async (literal, type, message) => {
  const path = await parquetOf(`SELECT 1 AS i, ${literal} AS v`);
  await expect(loaded(`<v:${type}> [i=*,*]`, path)).rejects.toMatchObject(refusal(message));
});

test("a run that claims a thousand million values is refused, and not written out", async () => {
  const bytes = readFileSync(
    await parquetOf("SELECT 'k' || i % 3 AS s FROM range(1000) t(i)", "COMPRESSION uncompressed"),
  );
  // The keys 0, 1, 2, 0… at two bits each, after their run's header.
  const keys = bytes.indexOf(Buffer.of(0x24, 0x49, 0x92));
  bytes.set([0xfe, 0xff, 0xff, 0xff, 0x07], keys - 1);
  await expect(contentsOf(fileOf("a.parquet", bytes))).rejects.toMatchObject(
    refusal(/a\.parquet: row group 1, column s cannot be read: a page has more values than it says/),
  );
});

describe("GeoParquet", () => {
  const SCHEMA = "<lon:double, lat:double> [i=*,*]";
  function wkb(code, numbers, { bigEndian = false, srid = [] } = {}) {
    const parts = [
      Uint32Array.of(code),
      ...srid.map((id) => Uint32Array.of(id)),
      ...numbers.map((n) => Float64Array.of(n)),
    ];
    const bytes = parts.map(({ buffer }) => (bigEndian ? Buffer.from(buffer).reverse() : Buffer.from(buffer)));
    return `unhex('${bigEndian ? "00" : "01"}${Buffer.concat(bytes).toString("hex")}')`;
  }
  function geoParquet(geometries, column = {}, more = "") {
    const geo = { version: "1.1.0", primary_column: "shape", columns: { shape: { encoding: "WKB", ...column } } };
    const rows = geometries.map((geometry, i) => `(${i}, ${geometry})`).join();
    return parquetOf(
      `SELECT * ${more} FROM (VALUES ${rows}) t(i, shape)`,
      `KV_METADATA {geo: '${JSON.stringify(geo)}'}`,
    );
  }
  const UTM = { type: "ProjectedCRS", name: "WGS 84 / UTM zone 33N", id: { authority: "EPSG", code: 32633 } };

  test("a third coordinate is z, and a measure is not", async () => {
    const points = [wkb(0x80000001, [1, 2, 3]), wkb(2001, [1, 2, 4]), wkb(3001, [1, 2, 5, 6])];
    expect((await contentsOf(await geoParquet(points))).columns.z).toEqual([3, null, 5]);
    const { columns } = await contentsOf(await geoParquet(points, {}, ", 7 AS z"));
    expect(columns).toMatchObject({ z: [7, 7, 7], geometry_z: [3, null, 5] });
  });

  test.each([
    'GEOGCRS["Monte Mario (Rome)",PRIMEM["Rome",12.4523333333333]]',
    { type: "GeographicCRS", datum: { prime_meridian: { name: "Rome", longitude: { value: 13.8, unit: "grad" } } } },
  ])("longitudes from another meridian are refused, also beside a column of them", async (crs) => {
    const path = await geoParquet([wkb(1, [1, 2])], { crs }, ", 1 AS lon");
    await expect(loaded(SCHEMA, path)).rejects.toThrow("meridian of Rome");
  });

  test("points in each dialect of WKB arrive as lon and lat", async () => {
    const path = await geoParquet([
      wkb(1, [10.5, -20]),
      wkb(1, [1, 2], { bigEndian: true }),
      wkb(1001, [3, 4, 999]),
      wkb(0x20000001, [5, 6], { srid: [4326] }),
      wkb(1, [Number.NaN, Number.NaN]),
      "NULL",
    ]);
    expect((await contentsOf(path)).columns).toEqual({
      i: [0, 1, 2, 3, 4, 5],
      lon: [10.5, 1, 3, 5, null, null],
      z: [null, null, 999, null, null, null],
      lat: [-20, 2, 4, 6, null, null],
    });
  });

  test("so do those in the native encoding, and a column named lat steps aside", async () => {
    const column = { encoding: "point", crs: { type: "GeographicCRS", name: "NAD83" } };
    const path = await geoParquet(["{x: 1.5::DOUBLE, y: 2::DOUBLE}", "NULL"], column, ", 9 AS lat");
    expect((await contentsOf(path)).columns).toEqual({ i: [0, 1], lon: [1.5, null], lat: [2, null], lat_2: [9, 9] });
  });

  test.each([
    [{ geometry_types: ["Polygon"] }, /holds Polygon geometries, and only points/],
    [{ encoding: "multipoint" }, /holds multipoint geometries/],
    [{ crs: UTM }, /in EPSG:32633 "WGS 84 \/ UTM zone 33N", not longitude and latitude/],
    [{ crs: { type: "BoundCRS", source_crs: UTM } }, /EPSG:32633/],
  ])("%j is refused, except by an array without lon and lat", async (column, message) => {
    const path = await geoParquet([wkb(1, [1, 2])], column);
    await expect(loaded(SCHEMA, path)).rejects.toMatchObject(refusal(message));
    expect((await loaded("<> [i=*,*]", path)).rows).toEqual([[0]]);
  });

  test("among points, another geometry and a point in metres are bad rows", async () => {
    const path = await geoParquet([wkb(1, [1, 2]), wkb(2, [0]), wkb(1, [500_000, 4e6])], { crs: null });
    const { rows, result } = await loaded(SCHEMA, path, { onError: "skip" });
    expect(rows).toEqual([[0, 1, 2]]);
    expect(result.rejects.map(({ reason }) => reason)).toEqual([
      expect.stringContaining("LineString geometry"),
      expect.stringContaining("(500000, 4000000), which is not a longitude"),
    ]);
  });
});
