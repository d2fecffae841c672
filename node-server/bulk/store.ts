import { upTo } from "../../shared/base/collections.ts";
import { copyColumn } from "../../shared/data/columns/column.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { allRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import {
  concatTables,
  coordinatesOf,
  firstColumns,
  numbersOf,
  pickColumns,
  sliceRows,
  type Table,
  takeRows,
  withDictionaries,
} from "../../shared/data/columns/table.ts";
import { boxAround } from "../../shared/data/geometry/box.ts";
import { sortIntoStrips } from "../../shared/data/runs/sort.ts";
import { fieldsOf, runOrderOf } from "../../shared/data/schema.ts";
import { type Conflicts, ORIGIN_COLUMNS, type StoreReply, type StoreRequest } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { Run, type RunStore } from "../storage/index.ts";
import { conflictsOf, FREE, findTaken } from "./conflicts.ts";
import { type Deal, loadOf } from "./load.ts";

/** Makes a run of each chunk's dealt rows, less those whose identities are taken, and starts to make it durable. */
export async function storeDealt(request: StoreRequest, runs: RunStore, job: Job): Promise<StoreReply> {
  const { deal } = loadOf(job);
  const { schema, identity } = deal;
  const { rank, sortAxes } = runOrderOf(schema);
  const width = fieldsOf(schema).length;
  const partsByChunk = await gather(request, deal, job);
  const made: StoreReply["runs"][number][] = [];
  const conflicts: Conflicts[] = [];
  const durable: Run[] = [];
  for (const { id, stored, run: runId, history } of request.chunks) {
    const parts = partsByChunk.get(id) ?? [];
    partsByChunk.delete(id);
    // Texts are hashed before the sort, while they still lie in the order of their rows.
    const table = withDictionaries(concatTables(parts.map((part) => firstColumns(part, width))));
    const taken = identity && (await findTaken(pickColumns(table, identity), identity, stored, runs, job));
    if (identity && taken) {
      const origins = concatTables(
        parts.map((part) =>
          pickColumns(
            part,
            upTo(ORIGIN_COLUMNS).map((i) => width + i),
          ),
        ),
      );
      conflicts.push(conflictsOf(taken, pickColumns(table, identity), origins));
    }
    const rows = taken ? allRows(table.length).filter((row) => taken[row] === FREE) : allRows(table.length);
    sortIntoStrips(numbersOf(table, sortAxes[0]), numbersOf(table, sortAxes[1]), rows);
    const run = rows.length > 0 ? Run.of(runId, takeRows(table, rows), NO_ROWS) : undefined;
    made.push(run && { run: run.summary, bounds: boxAround(coordinatesOf(run.table, rank)) });
    if (run) runs.add([run], job);
    if (run) durable.push(run, ...(history === undefined ? [] : [new Run(history, run.table, NO_ROWS)]));
    if (job.turnIsOver) await job.pause();
  }
  await runs.persist([durable], job);
  return { runs: made, conflicts };
}

/** Each chunk's rows, in the order of the batch. */
async function gather({ group, chunks, isLast }: StoreRequest, deal: Deal, job: Job): Promise<Map<number, Table[]>> {
  const partsByChunk = new Map(chunks.map(({ id }): [number, Table[]] => [id, []]));
  for (const [, held] of [...(deal.packets.get(group) ?? [])].sort(([a], [b]) => a - b)) {
    const { counts, rows } = await held.read(job);
    if (isLast) held.free();
    const table = decodeTable(rows);
    const isAllWanted = [...counts.keys()].every((chunk) => partsByChunk.has(chunk));
    let end = 0;
    for (const [chunk, count] of counts) {
      const { columns } = sliceRows(table, end, (end += count));
      // A slice would keep the other chunks' rows in memory.
      partsByChunk.get(chunk)?.push({ columns: isAllWanted ? columns : columns.map(copyColumn), length: count });
    }
    if (job.turnIsOver) await job.pause();
  }
  return partsByChunk;
}
