import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { tableFromIPC } from "apache-arrow";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connect } from "../../dist/client/index.js";
import { writeGeoJson } from "../../formats/json/geojson-writer.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { escapeFormula } from "../../shared/data/values/formulas.ts";
import { contentsOf } from "../support/files.ts";
import { arrayview, MAIN, scratch, up } from "../support/processes.ts";

describe("sql", () => {
  let removeFolder;
  const folder = scratch((remove) => (removeFolder = remove));
  let cluster;
  let duck;
  const sql = (...args) => arrayview(["sql", ...args, "--url", cluster.url], { cwd: folder });
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const inDuckDb = async (query) => (await duck.runAndReadAll(query.replace("FROM '", `FROM '${folder}/`))).getRowsJS();
  const exportTo = async (name, query) => expect(await sql(query, "-o", name)).toMatchObject({ status: 0, stdout: "" });

  beforeAll(async () => {
    cluster = await up(join(folder, "data"), ["--nodes", "1"]);
    duck = await (await DuckDBInstance.create()).connect();
    const db = await connect(cluster.url);
    await db.sql(`CREATE ARRAY T <b:bool, s:int32, n:int64, f:float, d:double, w:string, t:timestamp> [i];
      INSERT INTO T VALUES
        (1, true, -2147483648, 9223372036854775807, 0.1, 1e-300, '東京 🌍', TIMESTAMP '9999-12-31 23:59:59.999999'),
        (2, false, 7, -9007199254740993, -2.5, CAST('NaN' AS double), '', TIMESTAMP '1969-12-31 23:59:59.000001'),
        (3, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
      CREATE ARRAY L <v:double, w:string> [i=0,*,20000]`);
    await db.load(
      "L",
      Array.from({ length: 230_000 }, (_, i) => ({ i, v: i % 5 === 0 ? null : i / 4, w: `w${i % 11}` })),
    );
    await db.close();
  });
  afterAll(async () => {
    duck.closeSync();
    await cluster.stop();
    removeFolder();
  });

  test("Parquet keeps every type, value and NULL", async () => {
    await exportTo("t.parquet", "SELECT * FROM T ORDER BY i");
    expect((await inDuckDb("DESCRIBE FROM 't.parquet'")).map(([name, type]) => `${name} ${type}`).join(", ")).toBe(
      "i BIGINT, b BOOLEAN, s INTEGER, n BIGINT, f FLOAT, d DOUBLE, w VARCHAR, t TIMESTAMP WITH TIME ZONE",
    );
    expect(await inDuckDb("SELECT b, s, n, f, d, w, epoch_us(t) FROM 't.parquet'")).toEqual([
      [true, -2147483648, 2n ** 63n - 1n, Math.fround(0.1), 1e-300, "東京 🌍", 253_402_300_799_999_999n],
      [false, 7, -(2n ** 53n) - 1n, -2.5, Number.NaN, "", -999_999n],
      [null, null, null, null, null, null, null],
    ]);
    expect(await inDuckDb("SELECT i FROM 't.parquet' WHERE d > 5")).toEqual([[2n]]);
  });

  test.each([
    ["l.arrow", "ARROW1"],
    ["l.feather", "ARROW1"],
    ["l.arrows", "\xff\xff\xff\xff"],
  ])("%s is in the form of Arrow that its readers expect", async (name, magic) => {
    await exportTo(name, "SELECT i, v, w FROM L");
    const bytes = readFileSync(join(folder, name));
    expect(bytes.toString("latin1", 0, magic.length)).toBe(magic);
    const table = tableFromIPC(bytes);
    expect(table.numRows).toBe(230_000);
    const { i, v, w } = table.get(229_999);
    expect([v, w]).toEqual([i % 5n === 0n ? null : Number(i) / 4, `w${i % 11n}`]);
  });

  test("Parquet takes repeated and odd names, intervals, and no rows at all", async () => {
    const query = `SELECT w AS a, n AS a, f AS a_2, INTERVAL '36 hours' AS "x.y z", NULL AS nothing FROM T`;
    await exportTo("names.parquet", `${query} WHERE i = 2`);
    await exportTo("none.parquet", `${query} WHERE i = 0`);
    expect(await inDuckDb(`SELECT a, a_3, a_2, "x.y z", "nothing" FROM 'names.parquet'`)).toEqual([
      ["", -(2n ** 53n) - 1n, -2.5, "P1DT12H", null],
    ]);
    expect(await inDuckDb("SELECT a, a_3 FROM 'none.parquet'")).toEqual([]);
  });

  test("a large result is several row groups, in a file or a pipe", async () => {
    const args = [MAIN, "sql", "SELECT * FROM L", "--format", "parquet", "--url", cluster.url];
    writeFileSync(join(folder, "l.parquet"), execFileSync(process.execPath, args, { maxBuffer: 2 ** 26 }));
    const isRight = "v IS NOT DISTINCT FROM IF(i % 5 = 0, NULL, i / 4) AND w = 'w' || (i % 11)";
    expect(await inDuckDb(`SELECT COUNT(*), COUNT(DISTINCT i), BOOL_AND(${isRight}) FROM 'l.parquet'`)).toEqual([
      [230_000n, 230_000n, true],
    ]);
    const [[groups]] = await inDuckDb(`SELECT num_row_groups FROM parquet_file_metadata('${folder}/l.parquet')`);
    expect(groups).toBeGreaterThan(1n);
  });

  test.each([
    ["t.fits", "fits", "SELECT i, b, s, n, f, t FROM %s ORDER BY i"],
    ["t.vot", "votable", "SELECT i, b, s, n, f, d, w, t FROM %s ORDER BY i"],
  ])("%s loads into an array of the same types and values", async (name, format, query) => {
    await exportTo(name, query.replace("%s", "T"));
    const load = await arrayview(["load", format, name, "--create", "--dims", "i", "--url", cluster.url], {
      cwd: folder,
    });
    expect(load).toMatchObject({ status: 0 });
    const resultOf = async (array) => {
      const { columns, rows } = JSON.parse((await sql(query.replace("%s", array), "--format", "json")).stdout);
      return { columns, rows };
    };
    expect(await resultOf(format)).toEqual(await resultOf("T"));
    const args = [MAIN, "sql", query.replace("%s", "T"), "--format", format, "--url", cluster.url];
    expect(execFileSync(process.execPath, args).equals(readFileSync(join(folder, name)))).toBe(true);
  });

  test("FITS says what it cannot tell from NULL, and leaves no file of what it cannot hold", async () => {
    expect((await sql("SELECT d FROM T", "-o", "nan.fits")).stderr).toContain('notice: "d" is NaN in 1 of 3 rows');
    const names = readdirSync(folder);
    expect(await sql("SELECT w || ' ' AS w FROM T", "-o", "blank.fits")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("drop blanks at the end"),
    });
    expect(readdirSync(folder)).toEqual(names);
  });

  test("GeoJSON has a point for each row, and says what it changed", async () => {
    const { stderr } = await sql("SELECT i, 350 + f AS RA, f AS dec, n, t FROM T ORDER BY i", "-o", "t.geojson");
    const { type, features } = JSON.parse(read("t.geojson"));
    expect([type, features.length]).toEqual(["FeatureCollection", 3]);
    expect(features.slice(1)).toEqual([
      {
        type: "Feature",
        geometry: { type: "Point", coordinates: [-12.5, -2.5] },
        properties: { i: 2, n: "-9007199254740993", t: "1969-12-31T23:59:59.000001Z" },
      },
      { type: "Feature", geometry: null, properties: { i: 3, n: null, t: null } },
    ]);
    expect(stderr).toMatch(/null in 1 of 3 rows.*\n.*RA moved by 360 degrees into -180..180 in 2 of 3 rows/);
    const { stdout } = await sql("SELECT f, i FROM T WHERE i = 1", "--format", "geojson", "--geometry", "I,f");
    expect(JSON.parse(stdout).features).toMatchObject([{ geometry: { coordinates: [1, 0.1] }, properties: {} }]);
  });

  test("GeoParquet loads again with the columns that it was made of, unchanged", async () => {
    await exportTo("t.geoparquet", "SELECT i, COALESCE(350 + f, 1) AS lon, f AS lat, n, w FROM T");
    await sql("CREATE ARRAY G <lon:double, lat:double, n:int64, w:string> [i]");
    const load = ["load", "G", "t.geoparquet", "--url", cluster.url];
    expect(await arrayview(load, { cwd: folder })).toMatchObject({ status: 0 });
    expect((await sql("SELECT i, lon, lat, n, w FROM G WHERE i > 1 ORDER BY i", "--format", "csv")).stdout).toBe(
      'i,lon,lat,n,w\n2,347.5,-2.5,-9007199254740993,""\n3,1,,,\n',
    );
    const query = "SELECT 350.1 AS a, 2.5 AS b, 'x' AS geometry";
    const { stderr } = await sql(query, "--format", "geoparquet", "--geometry", "a,b", "-o", "ab.parquet");
    expect(stderr).toContain("a moved by 360 degrees");
    const { columns } = await contentsOf(join(folder, "ab.parquet"));
    expect(columns).toEqual({ a: [350.1], b: [2.5], geometry: ["x"] });
    expect((await sql("SELECT i FROM T", "-o", "none.geoparquet")).stderr).toContain("GeoParquet needs a position");
  });

  test("--escape-formulas guards values and names, and changes nothing else", async () => {
    const query = `SELECT '=1+1' AS "@sum", -5 AS a, n AS a, '-2+3' AS c FROM T WHERE i = 2`;
    expect((await sql(query, "--format", "csv", "--escape-formulas")).stdout).toBe(
      "'@sum,a,a_2,c\n'=1+1,-5,-9007199254740993,'-2+3\n",
    );
    const all = ["SELECT *, INTERVAL '90 minutes' AS span FROM T ORDER BY i", "--format", "csv"];
    expect((await sql(...all, "--escape-formulas")).stdout).toBe((await sql(...all)).stdout);
  });

  test.each(["csv", "parquet", "geojson", "fits", "vot"])(
    "a query that fails, however late, leaves the old %s file",
    async (kind) => {
      writeFileSync(join(folder, `old.${kind}`), "old");
      const names = readdirSync(folder);
      const late = "SELECT 0 AS lon, 0 AS lat, i * 41000000000000 FROM L";
      for (const [query, cause] of [
        ["SELECT nope FROM L", "there is no column nope"],
        [late, "integer overflow"],
      ]) {
        expect(await sql(query, "-o", `old.${kind}`)).toMatchObject({
          status: 1,
          stderr: expect.stringContaining(cause),
        });
      }
      expect((await sql(late, "-o", `new.${kind}`)).status).toBe(1);
      expect([readdirSync(folder), read(`old.${kind}`)]).toEqual([names, "old"]);
    },
  );

  test("a failure among the first thousand rows names its cause, though some rows came before it", async () => {
    const { stderr } = await sql("SELECT i * 41000000000000 FROM L WHERE i % 1000 = 0", "-o", "few.parquet");
    expect(stderr).toMatch(/^error \(bad_input\): .*overflow/);
  });

  test("-o keeps a file's mode and a link to it, and writes to a device as it is", async () => {
    writeFileSync(join(folder, "private.csv"), "old");
    chmodSync(join(folder, "private.csv"), 0o600);
    symlinkSync("private.csv", join(folder, "link.csv"));
    await exportTo("link.csv", "SELECT 1 AS one");
    expect([read("private.csv"), statSync(join(folder, "private.csv")).mode & 0o777]).toEqual(["one\n1\n", 0o600]);
    expect(lstatSync(join(folder, "link.csv")).isSymbolicLink()).toBe(true);
    execFileSync("mkfifo", [join(folder, "pipe.csv")]);
    const [, text] = await Promise.all([
      exportTo("pipe.csv", "SELECT 2 AS two"),
      readFile(join(folder, "pipe.csv"), "utf8"),
    ]);
    expect(text).toBe("two\n2\n");
  });

  test("a path that cannot be written is found before any statement runs", async () => {
    expect(await sql("CREATE ARRAY N <> [i]; SELECT * FROM N", "-o", "missing/n.csv")).toMatchObject({
      status: 1,
      stderr: "error (bad_input): cannot write missing/n.csv: ENOENT: no such file or directory\n",
    });
    expect((await sql("DESCRIBE N")).stderr).toContain("not_found");
  });

  test.each([
    [["--geometry", "a,b"], "--geometry is for geojson"],
    [["--format", "geojson", "--geometry", "a"], "two names"],
    [["-o", "a.json", "--escape-formulas"], "--escape-formulas is for csv"],
    [["-o", "a.xlsx"], "does not say its format"],
  ])("%j is a wrong call", async (args, cause) => {
    expect(await sql("SELECT 1", ...args)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
  });
});

async function geoJson(columns, blocks, geometry) {
  const fields = Object.entries(columns).map(([name, type]) => ({ name, type }));
  const tables = blocks.map((rows) => tableOfRows(Object.values(columns), rows));
  let text = "";
  for await (const part of writeGeoJson(fields, tables, { geometry })) text += part;
  return JSON.parse(text);
}

test("GeoJSON's longitudes lie within 180 degrees, over any number of blocks", async () => {
  const blocks = [[], [[350.1, 90]], [], [180, 360, -190, Number.NaN].map((lon) => [lon, 0])];
  const { features } = await geoJson({ Longitude: "double", Latitude: "double" }, blocks);
  expect(features.map(({ geometry }) => geometry?.coordinates[0])).toEqual([-9.9, 180, 0, 170, undefined]);
  expect((await geoJson({ lng: "double", lat: "double" }, [])).features).toEqual([]);
});

test.each([
  [undefined, "name two of x, y, name with --geometry"],
  [["x", "z"], "no column z"],
  [["x", "X"], "not x twice"],
  [["x", "name"], "name is of the type string"],
  [["y", "x"], "row 2, column x: 120 is outside -90..90"],
])("GeoJSON refuses the geometry %j", async (geometry, cause) => {
  const columns = { x: "double", y: "int64", name: "string" };
  await expect(geoJson(columns, [[[1, 2, "a"]], [[120, 30, "b"]]], geometry)).rejects.toThrow(cause);
});

test("what a spreadsheet would run gets an apostrophe, and nothing else does", () => {
  for (const text of ["=A1", "+A1", "-1+1", "@SUM(1)", "\t1", "\r1", "  =1", "＝1", "-", "-1e3*2"])
    expect(escapeFormula(text)).toBe(`'${text}`);
  for (const value of ["-1", "+1.5", "-1,5", "-1.5e-7", "-.5", "a=b", "", -3, null, true])
    expect(escapeFormula(value)).toBe(value);
});

test("GeoJSON refuses a latitude that is named first, even where the values would fit", async () => {
  await expect(geoJson({ lon: "double", lat: "double" }, [[[7, 51]]], ["lat", "lon"])).rejects.toThrow(
    "longitude first",
  );
});
