import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import Papa from "papaparse";
import { loadFiles } from "../../client/load-files.ts";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { writeCsv } from "../../formats/result-writers.ts";
import { groupBy } from "../../shared/base/collections.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { BatchResult } from "../../shared/wire/protocol/api.ts";
import { inScratchFolder, onCluster } from "../harness/cluster.ts";
import { slicesOf } from "../harness/data.ts";
import { expectAtMost, type Findings, target } from "../harness/report.ts";
import { timed } from "../harness/timing.ts";
import { DuckDb } from "../peers/duckdb.ts";
import type { Workload } from "../workloads/workload.ts";
import { type Options, workloadsNamed } from "./options.ts";

const [MOST_OVER_DUCKDB, MOST_OVER_PARSING] = [2, 1.5];
const ROWS_PER_WRITE = 65_536;

/** Loading an empty array with no view, until it is durable. */
export async function loading({ workloads, rows }: Options): Promise<Findings> {
  const lines = [];
  for (const [array, [workload]] of groupBy(workloadsNamed(workloads), (each) => each.array)) {
    const table = (await workload.input({ rows, batches: 0, batchRows: 0 })).rowsAfter(0);
    const bytes = toArrowStream(workload.fields, table);
    const arrowMs = await timeLoad(workload, rows, (session) => session.batch(array, [bytes]));
    const duckdbMs = await timeDuckDb(workload, table);
    const [csvMs, parsingMs] = await inScratchFolder(async (folder) => {
      const file = join(folder, "rows.csv");
      await writeFile(file, writeCsv(workload.fields, Readable.from(slicesOf(table, ROWS_PER_WRITE))));
      const loadMs = await timeLoad(workload, rows, (session) => loadFiles(session, array, [file], {}));
      return [loadMs, await timed(() => parse(file))];
    });
    expectAtMost(arrowMs / duckdbMs, MOST_OVER_DUCKDB, `loading ${array} from Arrow, over DuckDB's time`);
    expectAtMost(csvMs / parsingMs, MOST_OVER_PARSING, `loading ${array} from CSV, over the time of parsing alone`);
    lines.push([array, arrowMs, duckdbMs, arrowMs / duckdbMs, csvMs, parsingMs, csvMs / parsingMs]);
  }
  return {
    title: `Loading ${rows} rows until durable, in ms. DuckDB copies them from a table in memory; papaparse only splits the fields.`,
    columns: ["", "Arrow", "DuckDB", "ratio", "CSV", "papaparse", "ratio"],
    rows: lines,
  };
}

function timeLoad(workload: Workload, rows: number, load: (session: Session) => Promise<BatchResult>): Promise<number> {
  return onCluster(async (session) => {
    await session.sql(workload.createArray);
    const ms = await timed(() => load(session));
    const [[count]] = (await session.sql(`SELECT COUNT(*) FROM ${workload.array}`)).rows;
    target(Number(count) === rows, `${workload.array} holds ${count} rows after a load of ${rows}`);
    return ms;
  });
}

/** Times DuckDB's fastest way to load: no parsing, no conversion, no order to keep and no key to check. */
function timeDuckDb({ fields }: Workload, table: Table): Promise<number> {
  return DuckDb.during(async (database) => {
    await database.stage("staged", fields, table);
    await database.run("SET preserve_insertion_order = false");
    return timed(() => database.run("CREATE TABLE t AS FROM staged"));
  });
}

function parse(file: string): Promise<unknown> {
  const text = createReadStream(file, "utf8");
  return new Promise((complete, error) =>
    Papa.parse(text, { delimiter: ",", newline: "\n", chunk() {}, complete, error }),
  );
}
