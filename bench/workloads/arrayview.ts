/** arrayview's side of a comparison. */

import { buffer } from "node:stream/consumers";
import { tableFromIPC } from "apache-arrow";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import type { ClusterOptions } from "../../launcher/local-cluster.ts";
import { upTo } from "../../shared/base/collections.ts";
import { stringColumn } from "../../shared/data/columns/column.ts";
import { concatTables, numbersOf, type Table, takeRows } from "../../shared/data/columns/table.ts";
import { ARROW_TYPE } from "../../shared/data/source.ts";
import type { BatchReport } from "../../shared/wire/protocol/api.ts";
import { onCluster } from "../harness/cluster.ts";
import { timed, timedEach } from "../harness/timing.ts";
import { type Answer, answerColumns } from "./answers.ts";
import { type Batch, type Input, namesOf, type Workload } from "./workload.ts";

export interface Batches {
  /** From sending a batch's Arrow until its acknowledgement. */
  readonly batchMs: readonly number[];
  readonly reports: readonly BatchReport[];
  /** The time of each commit. The cluster's status keeps only the latest hundred. */
  readonly commitMs: readonly number[];
}

/** Makes the array, loads the tables as one batch, and returns how long the view then takes to build. */
export async function loadAndBuild(session: Session, workload: Workload, tables: Iterable<Table>): Promise<number> {
  function* streams(): Generator<Uint8Array> {
    for (const table of tables) yield toArrowStream(workload.fields, table);
  }
  await session.sql(workload.createArray);
  await session.batch(workload.array, streams());
  return timed(() => session.sql(workload.createView));
}

/** Sends the batches back to back, so that background work delays the next batch and is counted. */
export async function sendBatches(session: Session, workload: Workload, batches: readonly Batch[]): Promise<Batches> {
  const { array, fields, isMix } = workload;
  const bodies = batches.map((batch) => (isMix ? changesOf(batch, workload) : toArrowStream(fields, batch.added)));
  const reports: BatchReport[] = [];
  const batchMs = await timedEach(bodies, async (body) => {
    reports.push((await session.batch(array, [body], { mode: isMix ? "changes" : "insert" })).report);
  });
  const commitMs = (await session.status()).batches.slice(-batches.length).map((batch) => batch.commitMs);
  return { batchMs, reports, commitMs };
}

/** Loads the input's first rows into a new cluster, builds the view, and sends the batches. */
export function runOnCluster(workload: Workload, input: Input, options?: ClusterOptions): Promise<Batches> {
  return onCluster(async (session) => {
    await loadAndBuild(session, workload, [input.rowsAfter(0)]);
    return sendBatches(session, workload, input.batches);
  }, options);
}

export function readAnswer(session: Session, workload: Workload): Promise<Answer> {
  return readNumbers(session, `SELECT ${answerColumns(workload)} FROM ${workload.view}`);
}

/** A query's columns. */
export async function readNumbers(session: Session, query: string): Promise<Float64Array[]> {
  const table = tableFromIPC(await buffer(await session.stream(query, ARROW_TYPE)));
  return table.schema.fields.map((_, i) => Float64Array.from(table.getChildAt(i)?.toArray(), Number));
}

/** The batch as an Arrow stream for the mode `changes`: one row for each change, with its `op`. */
function changesOf({ added, removed }: Batch, { fields, identity }: Workload): Uint8Array {
  const places = identity.map((name) => namesOf(fields).indexOf(name));
  const identitiesOf = (table: Table): string[] =>
    upTo(table.length).map((row) => places.map((place) => numbersOf(table, place)[row]).join());
  const [coming, going] = [identitiesOf(added), identitiesOf(removed)];
  const [comes, goes] = [new Set(coming), new Set(going)];
  const deleted = upTo(removed.length).filter((row) => !comes.has(going[row]));
  const ops = [...deleted.map(() => "delete"), ...coming.map((each) => (goes.has(each) ? "update" : "insert"))];
  const { columns, length } = concatTables([takeRows(removed, Int32Array.from(deleted)), added]);
  const table = { columns: [...columns, stringColumn(ops)], length };
  return toArrowStream([...fields, { name: "op", type: "string" }], table);
}
