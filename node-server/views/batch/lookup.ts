import { upTo } from "../../../shared/base/collections.ts";
import { decodeTable, encodeTables, type TableBytes } from "../../../shared/data/columns/encoding.ts";
import { concatRows, pickRows, rowsThat, shift } from "../../../shared/data/columns/rows.ts";
import {
  firstColumns,
  pickColumns,
  sliceRows,
  type Table,
  takeRows,
  withTrimmedTexts,
} from "../../../shared/data/columns/table.ts";
import type { LookupReply, LookupRequest, UniqueCheck } from "../../../shared/wire/protocol/messages.ts";
import { equalRows, type Operands } from "../../join/index.ts";
import { chunkOf, type LiveRun } from "../../storage/index.ts";
import type { Holdings } from "../states/copy-store.ts";

/** Finds the stored rows that equal the probes. */
export async function lookup(request: LookupRequest, { runs, job }: Holdings): Promise<LookupReply> {
  const { runOrder, wanted } = request;
  const probes = decodeTable(request.probes);
  job.spent.lookup.amount += probes.length;
  const compared = [...upTo(runOrder.rank), ...request.compared];
  const found: Table[] = [];
  const [foundProbes, places]: Int32Array[][] = [[], []];
  let end = 0;
  /** Returns the rows that it finds, by run. */
  const search = (chunk: readonly LiveRun[], count: number): [run: number, rows: Int32Array][] => {
    const start = end;
    end += count;
    const hits: [number, Int32Array][] = [];
    for (const { live, rows, probes: matches } of equalRows(chunk, sliceRows(probes, start, end), compared, runOrder)) {
      const taken = rowsThat(rows.length, (i) => wanted[start + matches[i]]-- > 0);
      const own = pickRows(rows, taken);
      foundProbes.push(shift(pickRows(matches, taken), start));
      places.push(shift(own.slice(), live.start));
      if (own.length > 0) hits.push([live.run.id, own]);
    }
    return hits;
  };
  // Only a run that was in use already is cached whole. The others would push each other out, to no gain.
  const inUse = new Set(request.chunks.flatMap(({ chunk }) => chunk.runs.filter((id) => runs.inMemory(id))));
  for await (const [group, loaded] of runs.inSteps(request.chunks, ({ chunk }) => chunk, job, compared)) {
    for (const { chunk, probes: count } of group) {
      const hits = search(chunkOf(chunk.runs.map(loaded)), count);
      for (const [id, rows] of hits) {
        if (inUse.has(id) && !loaded(id).has()) await runs.load([{ ...chunk, runs: [id] }], job);
        const table = loaded(id).has() ? takeRows(loaded(id).table, rows) : await runs.rowsOf(chunk, id, rows, job);
        found.push(withTrimmedTexts(firstColumns(table, request.width)));
      }
      if (job.turnIsOver) await job.pause();
    }
  }
  const rows = found.length > 0 ? encodeTables(found) : undefined;
  return { rows, probes: concatRows(foundProbes), places: concatRows(places) };
}

/** The identities of those inserted rows that equal a stored one, if there are any. */
export async function takenIdentities(
  { runOrder, columns, chunks }: UniqueCheck,
  operands: Operands,
  { runs, job }: Holdings,
): Promise<TableBytes | undefined> {
  const taken: Table[] = [];
  for await (const [group, loaded] of runs.inSteps(chunks, ({ chunk }) => chunk, job, columns)) {
    for (const { chunk, delta } of group) {
      const identities = pickColumns(operands.change(delta).run.table, columns);
      job.spent.lookup.amount += identities.length;
      for (const { probes } of equalRows(chunkOf(chunk.runs.map(loaded)), identities, columns, runOrder))
        if (probes.length > 0) taken.push(withTrimmedTexts(takeRows(identities, probes)));
      if (job.turnIsOver) await job.pause();
    }
  }
  return taken.length > 0 ? encodeTables(taken) : undefined;
}
