import { decodeTable } from "../../shared/columns/from-arrow.ts";
import { KeyTable, NOT_FOUND } from "../../shared/columns/key-table.ts";
import { RowList } from "../../shared/columns/rows.ts";
import { concatTables, numbersOf, pickColumns, sliceRows, type Table, takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type { LookupReply, LookupRequest } from "../../shared/protocol/messages.ts";
import type { Job } from "../job.ts";
import { chunkOf, type LiveRun } from "../store/chunk.ts";
import type { RunStore } from "../store/run-store.ts";
import type { Strips } from "../store/strips.ts";

/** Finds the stored rows that equal the probes: first those at the probes' places, then by hashing among those few. */
export async function lookup(request: LookupRequest, runs: RunStore, job: Job): Promise<LookupReply> {
  const { layout, wanted } = request;
  const probes = decodeTable(request.probes);
  const [ys, xs] = layout.sortAxes.map((axis) => numbersOf(probes, axis));
  const compared = [...Array.from({ length: layout.rank }, (_, dimension) => dimension), ...request.compared];
  const loaded = await runs.load(
    request.chunks.map(({ chunk }) => chunk),
    job,
  );
  const found: Table[] = [];
  const foundProbes = new RowList();
  const places = new RowList();
  let end = 0;
  for (const { chunk, probes: count } of request.chunks) {
    const start = end;
    end += count;
    let keys: KeyTable | undefined;
    for (const live of chunkOf(chunk.runs.map(loaded))) {
      const candidates = rowsAt(live, live.run.stripsAlong(layout.sortAxes, layout), ys, xs, start, end);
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
      if (rows.length > 0) found.push(takeRows(live.run.table, rows));
    }
    if (job.turnIsOver) await job.pause();
  }
  return {
    rows: found.length > 0 ? encodeTable(concatTables(found)) : undefined,
    probes: foundProbes.rows,
    places: places.rows,
  };
}

/** The live rows that share both sort coordinates with one of the probes from `start` to `end`, each once. */
function rowsAt(
  { run, dead }: LiveRun,
  strips: Strips,
  ys: Float64Array,
  xs: Float64Array,
  start: number,
  end: number,
): Int32Array {
  const { yLows, rowsEach, xs: runXs } = strips;
  const runYs = numbersOf(run.table, strips.axes[0]);
  const rows = new RowList();
  let seen: Uint8Array | undefined;
  for (let probe = start; probe < end && run.table.length > 0; probe++) {
    const y = ys[probe];
    const x = xs[probe];
    search: for (let strip = strips.stripFrom(y); strip < yLows.length && yLows[strip] <= y; strip++) {
      const stripEnd = Math.min((strip + 1) * rowsEach, runXs.length);
      for (let row = strips.placeFrom(x, strip * rowsEach, stripEnd); row < stripEnd && runXs[row] === x; row++) {
        if (runYs[row] !== y) continue;
        seen ??= new Uint8Array(runXs.length);
        // An earlier probe at this position has listed them all.
        if (seen[row] === 1) break search;
        seen[row] = 1;
        if (dead === null || dead[row] === 0) rows.push(row);
      }
    }
  }
  return rows.rows;
}
