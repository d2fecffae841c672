/**
 * The peer: DuckDB on disk with two threads, kept current by delta SQL.
 *
 * One table holds the rows, their aggregates and the key of their grid cell, sorted by strip and x. For a batch, in one
 * transaction, each new row is expanded to the cells that its shape overlaps and hash-joined on that key. The true pairs go
 * to a temporary table, from which the old rows are updated by rowid and the new ones inserted with their aggregates.
 * Its input is staged in memory beforehand, outside the timing.
 */
import { type DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { numbersOf, type Table } from "../shared/columns/table.ts";
import type { Field } from "../shared/values/types.ts";
import type { Workload } from "./workloads.ts";

const COMBINE = {
  count: (a: string, b: string) => `${a} + ${b}`,
  min: (a: string, b: string) => `least(${a}, ${b})`,
  max: (a: string, b: string) => `greatest(${a}, ${b})`,
};

export class DuckDbPeer {
  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly connection: DuckDBConnection,
    private readonly peer: Workload["peer"],
    private readonly fields: readonly Field[],
  ) {}

  static async open(path: string, { peer }: Workload, fields: readonly Field[]): Promise<DuckDbPeer> {
    const instance = await DuckDBInstance.create(path, { threads: "2" });
    return new DuckDbPeer(instance, await instance.connect(), peer, fields);
  }

  /** Puts rows in a temporary table, with their derived columns and cell keys. */
  async stage(name: string, table: Table): Promise<void> {
    const { connection, fields, peer } = this;
    await connection.run(`CREATE TEMP TABLE raw (${fields.map((field) => `${field.name} DOUBLE`)})`);
    const appender = await connection.createAppender("raw");
    const columns = fields.map((_, i) => numbersOf(table, i));
    for (let row = 0; row < table.length; row++) {
      for (const values of columns) appender.appendDouble(values[row]);
      appender.endRow();
    }
    appender.closeSync();
    const typed = fields.map(({ name, type }) => `${name}::${type === "int64" ? "INTEGER" : "DOUBLE"} AS ${name}`);
    const derived = Object.entries(peer.derived).map(([column, sql]) => `${sql} AS ${column}`);
    const cell = this.cellKey(this.cellOf(peer.x), this.cellOf(peer.y));
    await connection.run(
      `CREATE TEMP TABLE ${name} AS SELECT ${[...typed, ...derived]}, ${cell} AS cell FROM raw; DROP TABLE raw`,
    );
  }

  async build(staged: string): Promise<void> {
    const { matches, x, y } = this.peer;
    await this.connection.run(`
      CREATE TABLE t AS
      SELECT s.*, n.* EXCLUDE (rid) FROM ${staged} s
      JOIN (SELECT a.rid, ${this.aggregatesOf("b.")} FROM (${this.probesOf(staged)}) a JOIN ${staged} b ON a.probe = b.cell AND ${matches} GROUP BY a.rid) n
        ON n.rid = s.rowid
      ORDER BY ${this.cellOf(y)}, ${x};
      CHECKPOINT`);
  }

  async applyBatch(staged: string): Promise<void> {
    const { matches, aggregates } = this.peer;
    const inputs = aggregates.flatMap(({ of }) => of ?? []);
    const carried = (row: string, prefix: string): string =>
      inputs.map((column) => `, ${row}.${column} AS ${prefix}${column}`).join("");
    await this.connection.run(`
      BEGIN;
      CREATE OR REPLACE TEMP TABLE probes AS ${this.probesOf(staged)};
      CREATE OR REPLACE TEMP TABLE pairs AS
        SELECT a.rid, b.rowid AS old ${carried("a", "new_")} ${carried("b", "old_")} FROM t b JOIN probes a ON a.probe = b.cell WHERE ${matches};
      UPDATE t SET ${aggregates.map(({ name, kind }) => `${name} = ${COMBINE[kind](`t.${name}`, `d.${name}`)}`)}
        FROM (SELECT old, ${this.aggregatesOf("new_")} FROM pairs GROUP BY old) d WHERE t.rowid = d.old;
      INSERT INTO t
        SELECT s.*, n.* EXCLUDE (rid) FROM ${staged} s JOIN (
          SELECT rid, ${this.aggregatesOf("old_")} FROM (
            SELECT rid ${inputs.map((column) => `, old_${column}`).join("")} FROM pairs
            UNION ALL
            SELECT a.rid ${carried("b", "old_")} FROM probes a JOIN ${staged} b ON a.probe = b.cell WHERE ${matches}
          ) GROUP BY rid
        ) n ON n.rid = s.rowid;
      COMMIT`);
  }

  /** The columns by which the two systems' answers are compared. */
  get answerColumns(): string[] {
    return [...this.peer.identity, ...this.peer.aggregates.map(({ name }) => name)];
  }

  /** How many rows are in just one of its table and a CSV file of `answerColumns`. */
  async differencesFrom(csv: string): Promise<number> {
    const reader = await this.connection.runAndReadAll(
      `WITH theirs AS MATERIALIZED (FROM read_csv($1)), ours AS (SELECT ${this.answerColumns} FROM t)
       SELECT count(*) FROM ((FROM theirs EXCEPT ALL FROM ours) UNION ALL (FROM ours EXCEPT ALL FROM theirs))`,
      [csv],
    );
    return Number(reader.getRows()[0][0]);
  }

  close(): void {
    this.connection.closeSync();
    this.instance.closeSync();
  }

  private aggregatesOf(prefix: string): string {
    return this.peer.aggregates
      .map(({ name, kind, of }) => (of ? `${kind}(${prefix}${of}) AS ${name}` : `count(*)::INTEGER AS ${name}`))
      .join();
  }

  /** Each row once for each cell that its shape overlaps. */
  private probesOf(staged: string): string {
    const { x, y, reach, cell } = this.peer;
    const steps = (radius: number): string => `range(${Math.ceil((2 * radius) / cell) + 1})`;
    const [cx, cy] = [`${this.cellOf(`${x} - ${reach[0]}`)} + dx`, `${this.cellOf(`${y} - ${reach[1]}`)} + dy`];
    return `SELECT s.rowid AS rid, s.* EXCLUDE (cell), ${this.cellKey(cx, cy)} AS probe
      FROM ${staged} s, ${steps(reach[0])} xs(dx), ${steps(reach[1])} ys(dy)
      WHERE ${cx} <= ${this.cellOf(`${x} + ${reach[0]}`)} AND ${cy} <= ${this.cellOf(`${y} + ${reach[1]}`)}`;
  }

  private cellOf(coordinate: string): string {
    return `floor((${coordinate}) / ${this.peer.cell.toExponential()})::BIGINT`;
  }

  private cellKey(cellX: string, cellY: string): string {
    return `(${cellY}) * 1000000 + (${cellX})`;
  }
}
