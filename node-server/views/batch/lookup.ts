import { upTo } from "../../../shared/base/collections.ts";
import { decodeTable, encodeTables } from "../../../shared/data/columns/encoding.ts";
import { KeyTable, NOT_FOUND } from "../../../shared/data/columns/key-table.ts";
import { RowList } from "../../../shared/data/columns/rows.ts";
import {
  firstColumns,
  numbersOf,
  pickColumns,
  sliceRows,
  type Table,
  takeRows,
  withTrimmedTexts,
} from "../../../shared/data/columns/table.ts";
import type { LookupReply, LookupRequest } from "../../../shared/wire/protocol/messages.ts";
import { Points } from "../../join/index.ts";
import { chunkOf, type LiveRun } from "../../storage/index.ts";
import type { Holdings } from "../states/copy-store.ts";

/** Finds the stored rows that equal the probes: first those at the probes' places, then by hashing among those few. */
export async function lookup(request: LookupRequest, { runs, job }: Holdings): Promise<LookupReply> {
  const { runOrder, wanted } = request;
  const probes = decodeTable(request.probes);
  job.spent.lookup.amount += probes.length;
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(probes, axis));
  const compared = [...upTo(runOrder.rank), ...request.compared];
  const found: Table[] = [];
  const foundProbes = new RowList();
  const places = new RowList();
  let end = 0;
  /** Returns the rows that it finds, by run. */
  const search = (chunk: readonly LiveRun[], count: number): [run: number, rows: Int32Array][] => {
    const start = end;
    end += count;
    const points = new Points(ys.subarray(start, end), xs.subarray(start, end));
    const hits: [number, Int32Array][] = [];
    let keys: KeyTable | undefined;
    for (const live of chunk) {
      const candidates = points.rowsIn(live, runOrder);
      if (candidates.length === 0) continue;
      if (!keys) {
        keys = new KeyTable();
        keys.intern(sliceRows(probes, start, end));
      }
      const matches = keys.find(takeRows(pickColumns(live.run.table, compared), candidates));
      const rows = candidates.filter((row, i) => {
        if (matches[i] === NOT_FOUND || wanted[start + matches[i]]-- <= 0) return false;
        foundProbes.push(start + matches[i]);
        places.push(live.start + row);
        return true;
      });
      if (rows.length > 0) hits.push([live.run.id, rows]);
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
  return { rows, probes: foundProbes.rows, places: places.rows };
}
