import { copyColumn } from "../../shared/data/columns/column.ts";
import { decodeTable } from "../../shared/data/columns/encoding.ts";
import { allRows, NO_ROWS } from "../../shared/data/columns/rows.ts";
import {
  coordinatesOf,
  numbersOf,
  sliceRows,
  type Table,
  takeRows,
  withDictionaries,
} from "../../shared/data/columns/table.ts";
import { boxAround } from "../../shared/data/geometry/box.ts";
import { sortIntoStrips } from "../../shared/data/runs/sort.ts";
import { type ArraySchema, runOrderOf } from "../../shared/data/schema.ts";
import type { BulkApi, StoreRequest } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import { Run, type RunStore } from "../storage/index.ts";
import { Arrivals } from "./arrivals.ts";
import { type Deal, loadOf } from "./load.ts";

/**
 * Makes a run of each chunk's dealt rows, less those whose identities are taken, and starts to make it durable. The runs
 * are not cached: a query reads the columns that it needs, and a load pushes out nothing that is in use.
 */
export async function storeDealt(
  request: StoreRequest,
  runs: RunStore,
  job: Job,
): Promise<ReturnType<BulkApi["storeDealt"]>> {
  const { deal } = loadOf(job);
  const byChunk = new Map(request.chunks.map((chunk) => [chunk.id, new Arrivals(chunk, deal, runs, job)]));
  for await (const [chunk, part] of partsOf(request, deal, job))
    if ((await byChunk.get(chunk)?.add(part)) === "overfull") return { overfull: chunk };
  for (const [chunk, arrivals] of byChunk) if ((await arrivals.sift()) === "overfull") return { overfull: chunk };

  const made: (Run | undefined)[] = [];
  const durable: Run[] = [];
  for (const arrivals of byChunk.values()) {
    const { run: id, history } = arrivals.chunk;
    const table = arrivals.take();
    const run = table && Run.of(id, sorted(table, deal.schema), NO_ROWS);
    made.push(run);
    if (run) durable.push(run, ...(history === undefined ? [] : [new Run(history, run.table, NO_ROWS)]));
    if (job.turnIsOver) await job.pause();
  }
  await runs.persist([durable], job);
  const rank = deal.schema.dimensions.length;
  return {
    runs: made.map((run) => run && { run: run.summary, bounds: boxAround(coordinatesOf(run.table, rank)) }),
    conflicts: [...byChunk.values()].flatMap(({ conflicts }) => conflicts),
  };
}

/** The parts of the group's packets, each with its chunk, in the order of the batch. */
async function* partsOf(
  { group, chunks, isLast }: StoreRequest,
  deal: Deal,
  job: Job,
): AsyncGenerator<[number, Table]> {
  const wanted = new Set(chunks.map(({ id }) => id));
  for (const [, held] of [...(deal.packets.get(group) ?? [])].sort(([a], [b]) => a - b)) {
    const { counts, rows } = await held.read(job);
    if (isLast) held.free();
    const table = decodeTable(rows);
    const isAllWanted = [...counts.keys()].every((chunk) => wanted.has(chunk));
    let start = 0;
    for (const [chunk, length] of counts) {
      const { columns } = sliceRows(table, start, start + length);
      start += length;
      // A slice would keep the other chunks' rows in memory.
      if (wanted.has(chunk)) yield [chunk, { columns: isAllWanted ? columns : columns.map(copyColumn), length }];
    }
    if (job.turnIsOver) await job.pause();
  }
}

function sorted(given: Table, schema: ArraySchema): Table {
  const [across, along] = runOrderOf(schema).sortAxes;
  // Texts are hashed before the sort, while they still lie in the order of their rows.
  const table = withDictionaries(given);
  const rows = allRows(table.length);
  sortIntoStrips(numbersOf(table, across), numbersOf(table, along), rows);
  return takeRows(table, rows);
}
