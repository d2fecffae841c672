/** Public files that are not part of this repository, against their own answer files and against DuckDB's reading. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { readFile } from "../../client/files.ts";
import { stringsOf } from "../../shared/data/columns/column.ts";
import { TIMESTAMP_RANGE } from "../../shared/data/values/timestamps.ts";
import { contentsOf, duckdb, loaded } from "../support/files.ts";

const DATA = fileURLToPath(new URL("../../../shared/data/", import.meta.url));
const isThere = existsSync(DATA);
const namesIn = (folder, pattern) => (isThere ? readdirSync(DATA + folder).filter((name) => pattern.test(name)) : []);
const pathsIn = (folder, pattern) => namesIn(folder, pattern).map((name) => `${folder}/${name}`);
const textOf = (value) => (value === null ? null : String(value));

/** Only the first difference, as comparing whole columns is slow. */
function expectSame(name, found, wanted) {
  const row = wanted.findIndex((value, i) => !Object.is(value, found[i]));
  expect([name, found.length, row, found[row]]).toEqual([name, wanted.length, -1, wanted[row]]);
}

describe.skipIf(!isThere)(`sample files${isThere ? "" : " (skipped: ../shared/data is absent)"}`, () => {
  const ONLY_NESTED = /list_columns|nulls\.snappy/;
  // DuckDB 1.5 cannot decode these, and Spark's has a year that overflowed as it was written.
  const OWN_TEST = /hadoop_lz4|split_extended|int96_from_spark/;
  const parquet = [...pathsIn("formats/parquet", /\.parquet$/), ...pathsIn("astro/ztf-alerts", /\.parquet$/)];

  test.each(parquet.filter((path) => !ONLY_NESTED.test(path) && !OWN_TEST.test(path)))(
    "%s is what DuckDB reads",
    async (path) => {
      const described = (await duckdb(`DESCRIBE FROM '${DATA + path}'`)).getRows();
      const flat = described.filter(([, type]) => !type.endsWith("]"));
      const { columns } = await contentsOf(DATA + path, { expected: flat.map(([name]) => name) });
      const asOurs = (name, type) => {
        if (type.startsWith("TIMESTAMP")) return `epoch_us(${name})`;
        if (type === "BLOB") return `decode(${name})`;
        return /BOOLEAN|DECIMAL/.test(type) ? `${name}::DOUBLE` : name;
      };
      const wanted = (
        await duckdb(`SELECT ${flat.map(([name, type]) => asOurs(`"${name}"`, type))} FROM '${DATA + path}'`)
      ).getColumns();
      expect(Object.keys(columns)).toEqual(flat.map(([name]) => name));
      for (const [i, [name]] of flat.entries()) expectSame(name, columns[name].map(textOf), wanted[i].map(textOf));
    },
  );

  test.each(pathsIn("formats/parquet", /_expect\.csv$/))("%s is its Parquet file's content", async (path) => {
    const wanted = Object.values((await contentsOf(DATA + path)).columns);
    const { columns } = await contentsOf(DATA + path.replace("_expect.csv", ".parquet"));
    expect(Object.keys(columns).length).toBe(wanted.length);
    for (const [i, [name, values]] of Object.entries(columns).entries())
      expectSame(name, values.map(textOf), wanted[i]);
  });

  test("the Parquet files that DuckDB cannot judge", async () => {
    const read = async (name) => (await contentsOf(`${DATA}formats/parquet/${name}.parquet`)).columns;
    expect(await read("hadoop_lz4_compressed")).toEqual(await read("lz4_raw_compressed"));
    const split = await read("byte_stream_split_extended.gzip");
    for (const type of ["float16", "float", "double", "int32", "int64", "decimal"])
      expect([split[`${type}_byte_stream_split`], split[`${type}_plain`].length]).toEqual([
        split[`${type}_plain`],
        200,
      ]);
    expect((await read("int96_from_spark")).a.slice(0, 5)).toEqual([
      1_704_141_296_123_456,
      1_704_070_800_000_000,
      253_402_225_200_000_000n,
      1_735_599_600_000_000,
      null,
    ]);
    // The sixth is no time that an array accepts.
    expect((await read("int96_from_spark")).a[5]).toBeLessThan(TIMESTAMP_RANGE[0]);
  });

  test.each(parquet.filter((path) => ONLY_NESTED.test(path)))("%s has nothing that can be stored", (path) =>
    expect(contentsOf(DATA + path)).rejects.toThrow(/none of its columns can be stored: \w+ \((list|struct)\)/),
  );

  /** A column of Arrow's integration format, as our values in text. Undefined for a type that we leave out. */
  function arrowAnswer(type, { count, VALIDITY, DATA: values }) {
    const NANOS = { DAY: 86_400e9, SECOND: 1e9, MILLISECOND: 1e6, MICROSECOND: 1e3, NANOSECOND: 1 };
    const micros = (ticks) => (BigInt(ticks) * BigInt(NANOS[type.unit]) + (BigInt(ticks) < 0 ? -500n : 500n)) / 1000n;
    const float = type.precision === "SINGLE" ? Math.fround : Number;
    const kinds = { null: String, bool: Number, int: String, utf8: String, largeutf8: String, floatingpoint: float };
    const convert = { ...kinds, date: micros, timestamp: micros }[type.name];
    return (
      convert && Array.from({ length: count }, (_, row) => (VALIDITY?.[row] ? String(convert(values[row])) : null))
    );
  }

  test.each(pathsIn("formats/arrow", /\.(stream|arrow_file)$/))(
    "%s has the values of its answer file",
    async (path) => {
      const answer = JSON.parse(gunzipSync(readFileSync(DATA + path.replace(/\.\w+$/, ".json.gz"))));
      const wanted = answer.schema.fields.flatMap(({ name, type, dictionary }, i) => {
        const entries =
          dictionary && arrowAnswer(type, answer.dictionaries.find(({ id }) => id === dictionary.id).data.columns[0]);
        const valuesOf = (column) =>
          entries ? arrowAnswer({ name: "int" }, column).map((key) => key && entries[key]) : arrowAnswer(type, column);
        return arrowAnswer(type, { count: 0 })
          ? [[name, answer.batches.flatMap(({ columns }) => valuesOf(columns[i]))]]
          : [];
      });
      const { columns, length, unreadable } = await contentsOf(DATA + path);
      expect(Object.entries(columns).map(([name, values]) => [name, values.map(textOf)])).toEqual(wanted);
      expect([length, wanted.length + unreadable.length]).toEqual([
        answer.batches.reduce((sum, { count }) => sum + count, 0),
        answer.schema.fields.length,
      ]);
    },
  );

  test("GeoParquet's points load, and its other geometries are refused", async () => {
    const folder = `${DATA}formats/geoparquet/`;
    const { col, geometry } = (await contentsOf(`${folder}data-point-wkt.csv`)).columns;
    const wanted = col.map((id, row) => [Number(id), ...(geometry[row]?.match(/\d+/g)?.map(Number) ?? [null, null])]);
    expect(
      (await loaded("<lon:double, lat:double> [col=*,*]", `${folder}data-point-encoding_wkb.parquet`)).rows,
    ).toEqual(wanted);
    const others = namesIn("formats/geoparquet", /^(?!data-point).*\.parquet$/);
    expect(others.length).toBe(4);
    for (const name of others) await expect(contentsOf(folder + name)).rejects.toThrow("only points can be loaded");
  });

  test("GeoJSON gives each feature's id, properties and point", async () => {
    const path = `${DATA}formats/geojson/earthquakes.json`;
    const rows = JSON.parse(readFileSync(path, "utf8")).features.map(({ id, properties, geometry }) => {
      const [lon, lat, z] = geometry.coordinates;
      return { id, ...properties, lon, lat, z };
    });
    const { columns, length } = await contentsOf(path);
    expect([length, Object.keys(columns)]).toEqual([1707, Object.keys(rows[0])]);
    for (const name in columns)
      expectSame(
        name,
        columns[name],
        rows.map((row) => row[name]),
      );
  });

  test.each(pathsIn("formats/csv", /\.csv$/))("%s has the values of its answer file", async (path) => {
    const { columns, length } = await contentsOf(DATA + path);
    const rowAt = (_, row) =>
      Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[row] ?? ""]));
    expect(Array.from({ length }, rowAt)).toEqual(
      JSON.parse(readFileSync(DATA + path.replace(/csv$/, "json"), "utf8")),
    );
  });

  /** None of these files quotes a field, so each row must be its line, split. Returns how many rows there were. */
  async function rowsMatchingLines(path, delimiter, columns) {
    const stored = readFileSync(DATA + path);
    const lines = String(path.endsWith(".gz") ? gunzipSync(stored) : stored).split(/\r?\n/);
    let next = columns ? 0 : 1;
    // An index without a name is left out.
    const hasIndex = lines[0].startsWith(",");
    for await (const { table } of readFile(DATA + path, { expected: [], columns })) {
      const values = table.columns.slice(0, -1).map(stringsOf);
      for (let row = 0; row < table.length; row++) {
        const line = hasIndex ? lines[next++].replace(/^\d+,/, "") : lines[next++];
        const read = values.map((column) => column[row]).join(delimiter);
        if (read !== line) expect(read).toBe(line);
      }
    }
    return next - (columns ? 0 : 1);
  }

  test.each([
    ["geo", /quakes/, [802_780]],
    ["geo", /changes/, [54_154]],
    ["geo", /cities/, [199_568], "\t", 19],
    ["peers/q3c", /^test/, [1_000_000, 1_000_000], " ", 2],
    ["peers/q3c", /cone/, [745]],
    ["peers/lsdb", /csv$/, [131, 132, 111, 103, 30, 78, 36, 190, 191, 185]],
  ])("%s: %s has its rows, field for field", async (folder, pattern, counts, delimiter = ",", width = 0) => {
    const columns = width ? Array.from({ length: width }, (_, i) => `c${i}`) : undefined;
    const found = [];
    for (const path of pathsIn(folder, pattern)) found.push(await rowsMatchingLines(path, delimiter, columns));
    expect(found).toEqual(counts);
  });

  test("ZTF's light curves have their rows, and their hexadecimal fields stay as written", async () => {
    const paths = pathsIn("astro/ztf-lightcurves", /gz$/);
    let rows = 0;
    for (const path of paths) rows += await rowsMatchingLines(path, ",");
    expect([paths.length, rows]).toEqual([20, 35_106]);
    const { rows: stored } = await loaded("<ccdid:string> [mjd:double=*,*] DUPLICATES", DATA + paths[0]);
    expect(stored[0][1]).toMatch(/^0x[\da-f]+$/);
  });
});
