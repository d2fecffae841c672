import { join } from "node:path";
import { DuckDb } from "../peers/duckdb.ts";
import { rowsSql } from "./workload.ts";

/** Writes so many rows of WIDE into `folder`, and returns the file's path. */
export async function writeWide(folder: string, format: string, rows: number): Promise<string> {
  const file = join(folder, `wide.${format}`);
  await DuckDb.during((maker) => maker.run(`COPY (${rowsSql(rows)}) TO '${file.replaceAll("'", "''")}'`));
  return file;
}
