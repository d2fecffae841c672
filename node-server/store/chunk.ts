import { RowList, rowsWith } from "../../shared/columns/rows.ts";
import { numbersOf } from "../../shared/columns/table.ts";
import type { Layout } from "../../shared/schema.ts";
import type { Run } from "./run.ts";

/** A run as one version of its chunk sees it. */
export interface LiveRun {
  readonly run: Run;
  /** The place of its first row. */
  readonly start: number;
  /** 1 for each of its rows that is deleted. Null if the chunk has none. */
  readonly dead: Uint8Array | null;
}

/** The chunk that consists of `runs`, oldest first. */
export function chunkOf(runs: readonly Run[]): LiveRun[] {
  if (runs[0]?.origin) return excerptOf(runs);
  const dead = deadPlaces(runs, runs.length - 1);
  let end = 0;
  return runs.map((run) => {
    const start = end;
    end += run.table.length;
    return { run, start, dead: dead?.subarray(start, end) ?? null };
  });
}

/** Excerpts hold no deleted rows, but a whole run that follows them may delete some. */
function excerptOf(runs: readonly Run[]): LiveRun[] {
  const killed = new Set(runs.at(-1)?.kills);
  let end = 0;
  return runs.map((run) => {
    const { origin } = run;
    const start = end;
    end += origin?.rows ?? 0;
    const dead = origin && killed.size > 0 ? Uint8Array.from(origin.offsets, (row) => +killed.has(start + row)) : null;
    return { run, start, dead };
  });
}

/** The rows that are not deleted, or undefined if that is all of them. */
export function liveRows({ dead }: LiveRun): Int32Array | undefined {
  return dead?.includes(1) ? rowsWith(dead, 0) : undefined;
}

/** The runs before a run never change, so the answer can be kept with it. */
function deadPlaces(runs: readonly Run[], last: number): Uint8Array | null {
  if (last < 0) return null;
  const run = runs[last];
  if (run.dead !== undefined) return run.dead;
  const before = deadPlaces(runs, last - 1);
  if (before === null && run.kills.length === 0) {
    run.setDead(null);
    return null;
  }
  const dead = new Uint8Array(runs.slice(0, last + 1).reduce((sum, { table }) => sum + table.length, 0));
  if (before) dead.set(before);
  for (const place of run.kills) dead[place] = 1;
  run.setDead(dead);
  return dead;
}

/** The live rows that share both sort coordinates with one of the given points, each once. */
export function rowsAt({ run, dead }: LiveRun, layout: Layout, ys: Float64Array, xs: Float64Array): Int32Array {
  const strips = run.stripsAlong(layout.sortAxes, layout);
  const { yLows, rowsEach, xs: runXs } = strips;
  const runYs = numbersOf(run.table, strips.axes[0]);
  const rows = new RowList();
  let seen: Uint8Array | undefined;
  for (let probe = 0; probe < ys.length && run.table.length > 0; probe++) {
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
