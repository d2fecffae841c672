/** The kinds of query that Grafana's PostgreSQL source sends, after its `postgresMetaQuery.ts`, `schema.go` and `macros.go`. */
import { expect, test } from "vitest";
import { started } from "./support.ts";

const SCHEMA = `CREATE ARRAY Quakes <mag:double, net:string, epoch:int64> [at:timestamp];
  CREATE MATERIALIZED VIEW nets AS SELECT net, COUNT(*) AS n FROM quakes GROUP BY net;
  INSERT INTO quakes VALUES ('2024-01-01 00:01', 2, 'ci', 1704067260), ('2024-01-01 00:04', 4, 'ci', 1704067440), ('2024-01-01 00:06', 5, 'nc', 1704067560)`;

const PATH = "string_to_array(current_setting('search_path'), ',')";
const IS_ON_PATH = `quote_ident(table_schema) IN (
  SELECT CASE WHEN trim(parts[k]) = '"$user"' THEN user ELSE trim(parts[k]) END
  FROM generate_series(array_lower(${PATH}, 1), array_upper(${PATH}, 1)) AS k, ${PATH} parts)`;

test("it finds the version, the tables and their columns", async () => {
  const { db } = await started(SCHEMA);
  for (const ping of [";", "-- ping"]) expect(await db.texts(ping)).toEqual([]);
  expect(await db.texts("SELECT current_setting('server_version_num')::int / 100")).toEqual([["1400"]]);
  expect(await db.texts("SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'")).toEqual([]);
  const tables = `SELECT CASE WHEN ${IS_ON_PATH} THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
    FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('pg_catalog', 'information_schema')
    ORDER BY CASE WHEN ${IS_ON_PATH} THEN 0 ELSE 1 END, 1`;
  expect(await db.texts(tables)).toEqual([['"Quakes"'], ["nets"]]);
  const columnsOf = (name) =>
    db.texts(`SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
      WHERE CASE WHEN array_length(parse_ident('${name}'), 1) = 2
        THEN quote_ident(table_schema) = (parse_ident('${name}'))[1] AND quote_ident(table_name) = (parse_ident('${name}'))[2]
        ELSE quote_ident(table_name) = '${name}' AND ${IS_ON_PATH} END ORDER BY 1`);
  expect(await columnsOf("public.nets")).toEqual([
    ["n", "bigint"],
    ["net", "text"],
  ]);
  expect((await columnsOf('"Quakes"')).at(0)).toEqual(["at", "timestamp with time zone"]);
  const precisions =
    "SELECT udt_name, numeric_precision, numeric_scale FROM information_schema.columns WHERE table_schema = $1 AND table_name = $2 ORDER BY ordinal_position";
  expect(await db.texts(precisions, ["public", "nets"])).toEqual([
    ["text", null, null],
    ["int8", "64", "0"],
  ]);
  const schemas =
    "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT LIKE 'pg_%' AND schema_name != 'information_schema'";
  expect(await db.texts(schemas)).toEqual([["public"]]);
});

test("its macros, variables and lists of values give series", async () => {
  const { db } = await started(SCHEMA);
  const inRange = "at BETWEEN '2024-01-01T00:00:00.123456789Z' AND '2024-01-01T01:00:00Z'";
  const series = [
    ["1704067200", "ci", "3"],
    ["1704067500", "nc", "5"],
  ];
  for (const [time, filter] of [
    ["floor(extract(epoch from at)/300)*300", inRange],
    [
      "floor((epoch)/300)*300",
      "epoch >= 1704067200 AND epoch <= 1704070800 AND net IN ('ci','nc') AND net ~ '^(ci|nc)$'",
    ],
  ])
    expect(
      await db.texts(
        `SELECT ${time} AS "time", net AS metric, avg(mag) FROM "Quakes" WHERE ${filter} GROUP BY 1, 2 ORDER BY 1`,
      ),
    ).toEqual(series);
  expect(
    await db.texts(`SELECT time_bucket('300.000s',at) AS "time", count(*) FROM quakes GROUP BY 1 ORDER BY 1 LIMIT 1`),
  ).toEqual([["2024-01-01 00:00:00+00", "2"]]);
  expect(
    await db.texts(`SELECT floor(extract(epoch from at)/8.64e+04)*8.64e+04 AS "time" FROM quakes LIMIT 1`),
  ).toEqual([["1704067200"]]);
  const values = `SELECT 'net' AS col_name, "net"::text AS val FROM (SELECT DISTINCT "net" FROM "public"."nets" WHERE "net" IS NOT NULL ORDER BY "net" LIMIT 100) sub_0`;
  expect((await db.texts(`${values} UNION ALL ${values}`)).map(([, net]) => net).sort()).toEqual([
    "ci",
    "ci",
    "nc",
    "nc",
  ]);
});
