/**
 * PostgreSQL, kept current by indexed delta SQL.
 *
 * One table, `t`, holds the rows and their aggregates in index order, with room on each page for updates in place. The
 * index is a B-tree on (strip, x), or Q3C's on a sphere. A batch is one transaction: it inserts its rows with a count
 * of 0, probes the index once for each in index order, and updates both sides of the pairs by ctid.
 */

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import pg from "pg";
import { timedEach } from "../harness/timing.ts";
import { answerColumns } from "../workloads/answers.ts";
import { namesOf, type Workload } from "../workloads/workload.ts";
import { DuckDb } from "./duckdb.ts";
import { Grid } from "./grid.ts";
import type { Peer, Task } from "./peer.ts";
import { freePort, POSTGRES_PROGRAMS, PostgresServer } from "./postgres-server.ts";
import { aggregated, carried, merged, planeMatch } from "./sql.ts";

/**
 * Commits are durable by default. No checkpoint or vacuum falls among the batches, and the planner keeps to index
 * probes.
 */
const SETTINGS = {
  shared_buffers: "2GB",
  work_mem: "256MB",
  maintenance_work_mem: "512MB",
  temp_buffers: "512MB",
  wal_buffers: "64MB",
  max_wal_size: "16GB",
  checkpoint_timeout: "1h",
  autovacuum: "off",
  random_page_cost: "1.1",
  jit: "off",
  enable_hashjoin: "off",
  enable_mergejoin: "off",
  enable_memoize: "off",
};

export const postgres: Peer = {
  name: "postgres",
  title: "PostgreSQL, delta SQL",
  method: "Durable, a B-tree on strips or Q3C's index. DuckDB computes the view that it starts from.",
  mostBatches: 5,
  obstacle({ isMix, shape }) {
    if (!POSTGRES_PROGRAMS) return "it is not installed; get it with apt-get install postgresql";
    if (isMix) return "its delta SQL handles only inserts";
    const version = basename(dirname(POSTGRES_PROGRAMS));
    const lacksQ3c = shape.kind === "cap" && !existsSync(`/usr/share/postgresql/${version}/extension/q3c.control`);
    return lacksQ3c ? `Q3C is not installed; get it with apt-get install postgresql-${version}-q3c` : undefined;
  },
  async run(task) {
    const { workload, batches } = task;
    const server = new PostgresServer(await freePort(), SETTINGS);
    const client = new pg.Client(server.url("postgres"));
    try {
      await server.start();
      await writeCsvFiles(task, server.folder);
      await client.connect();
      await load(client, task, server.folder);
      const transactions = batches.map((_, i) => inserts(workload, `added${i}`));
      const batchMs = await timedEach(transactions, (sql) => client.query(sql));
      const columns = answerColumns(workload);
      const { rows } = await client.query<number[]>({ text: `SELECT ${columns} FROM t`, rowMode: "array" });
      const [{ server_version }] = (await client.query<{ server_version: string }>("SHOW server_version")).rows;
      const answer = columns.map((_, i) => Float64Array.from(rows, (row) => row[i]));
      return { software: `PostgreSQL ${server_version.split(" ")[0]}`, batchMs, answer };
    } finally {
      await client.end();
      await server.remove();
    }
  },
};

/** Building the view in PostgreSQL would take minutes, so the base comes with its aggregates. */
function writeCsvFiles({ workload, base, batches }: Task, destination: string): Promise<void> {
  const { fields, aggregates } = workload;
  const grid = new Grid(workload);
  return DuckDb.during(async (database) => {
    const write = (name: string, query: string): Promise<unknown> =>
      database.run(`COPY (${query}) TO '${join(destination, name)}' (FORMAT csv, HEADER false)`);
    await database.stage("base", fields, base, grid.derived);
    await write("base", `SELECT ${namesOf([...fields, ...aggregates])} FROM (${grid.viewOf("base")})`);
    for (const [i, { added }] of batches.entries()) {
      await database.stage(`added${i}`, fields, added);
      await write(`added${i}`, `FROM added${i}`);
    }
  });
}

async function load(client: pg.Client, { workload, batches }: Task, source: string): Promise<void> {
  const fields = workload.fields.map(({ name, type }) => `${name} ${type === "int64" ? "integer" : "float8"}`);
  const aggregates = workload.aggregates.map(({ name, kind }) => `${name} ${kind === "count" ? "integer" : "float8"}`);
  const stage = (name: string, columns: string[]): Promise<unknown> =>
    client.query(`CREATE TEMP TABLE ${name} (${columns}); COPY ${name} FROM '${join(source, name)}' (FORMAT csv)`);
  if (workload.shape.kind === "cap") await client.query("CREATE EXTENSION q3c");
  await stage("base", [...fields, ...aggregates]);
  for (const i of batches.keys()) await stage(`added${i}`, fields);
  await client.query(`
    CREATE TABLE t WITH (fillfactor = 70) AS SELECT * FROM base ORDER BY ${indexKey(workload)};
    DROP TABLE base;
    CREATE INDEX ON t (${indexKey(workload)})`);
  await client.query("VACUUM (FREEZE, ANALYZE) t");
}

function indexKey({ fields, shape, cell }: Workload): string {
  const [x, y] = namesOf(fields);
  return shape.kind === "cap" ? `q3c_ang2ipix(${x}, ${y})` : `(${y} / ${cell}), ${x}`;
}

/** The matches `b` of a row `a`. `OFFSET 0` keeps the subquery a probe for each row. */
function probe(workload: Workload): string {
  const { fields, shape, cell } = workload;
  const [[x, y], { radius }] = [namesOf(fields), shape];
  const where = (condition: string): string =>
    `LATERAL (SELECT b.ctid AS rid, b.* FROM t b WHERE ${condition} OFFSET 0) b`;
  if (shape.kind === "cap") return where(`q3c_join(a.${x}, a.${y}, b.${x}, b.${y}, ${radius})`);
  return `generate_series((a.${y} - ${radius}) / ${cell}, (a.${y} + ${radius}) / ${cell}) strip,
    ${where(`b.${y} / ${cell} = strip AND b.${x} BETWEEN a.${x} - ${radius} AND a.${x} + ${radius} AND ${planeMatch(workload)}`)}`;
}

function inserts(workload: Workload, added: string): string {
  return `
    BEGIN;
    CREATE TEMP TABLE fresh ON COMMIT DROP AS
      WITH inserted AS (INSERT INTO t SELECT *, 0 FROM ${added} ORDER BY ${indexKey(workload)} RETURNING ctid AS rid, *)
      SELECT * FROM inserted;
    WITH pairs AS MATERIALIZED (
      SELECT a.rid AS a_rid, b.rid AS b_rid, b.cnt > 0 AS is_old ${carried(workload, "a.", "a_")} ${carried(workload, "b.", "b_")}
      FROM fresh a, ${probe(workload)})
    UPDATE t SET ${merged(workload)} FROM (
      SELECT rid, ${aggregated(workload, "")} FROM (
        SELECT b_rid AS rid ${carried(workload, "a_", "")} FROM pairs
        UNION ALL
        SELECT a_rid ${carried(workload, "b_", "")} FROM pairs WHERE is_old
      ) gains GROUP BY rid ORDER BY rid
    ) d WHERE t.ctid = d.rid;
    COMMIT`;
}
