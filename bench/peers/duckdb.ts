import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance, version } from "@duckdb/node-api";
import { numbersOf, type Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import type { Answer } from "../workloads/answers.ts";

export const DUCKDB_VERSION = `DuckDB ${version()}`;

/** A database on disk, with two threads. */
export class DuckDb {
  private constructor(private readonly connection: DuckDBConnection) {}

  /** Runs `work` against a new database, and then removes it. */
  static during<T>(work: (database: DuckDb) => Promise<T>): Promise<T> {
    return inScratchFolder(async (folder) => {
      const instance = await DuckDBInstance.create(join(folder, "peer.duckdb"), { threads: "2" });
      const connection = await instance.connect();
      return work(new DuckDb(connection)).finally(() => {
        connection.closeSync();
        instance.closeSync();
      });
    });
  }

  run(sql: string): Promise<unknown> {
    return this.connection.run(sql);
  }

  async rowsOf(sql: string): Promise<unknown[][]> {
    return (await this.connection.runAndReadAll(sql)).getRows();
  }

  /** Puts rows in a table in memory, with the further columns of the select list `derived`. */
  async stage(name: string, fields: readonly Field[], table: Table, derived = ""): Promise<void> {
    await this.run(`CREATE TEMP TABLE raw (${fields.map((field) => `${field.name} DOUBLE`)})`);
    const appender = await this.connection.createAppender("raw");
    const columns = fields.map((_, i) => numbersOf(table, i));
    for (let row = 0; row < table.length; row++) {
      for (const values of columns) appender.appendDouble(values[row]);
      appender.endRow();
    }
    appender.closeSync();
    const typed = fields.map(({ name, type }) => `${name}::${type === "int64" ? "INTEGER" : "DOUBLE"} AS ${name}`);
    await this.run(`CREATE TEMP TABLE ${name} AS SELECT ${typed}, ${derived} FROM raw; DROP TABLE raw`);
  }

  async read(columns: readonly string[], table: string): Promise<Answer> {
    const reader = await this.connection.runAndReadAll(`SELECT ${columns} FROM ${table}`);
    return reader.getColumns().map((values) => Float64Array.from(values, Number));
  }
}
