import { emptyStates, gatherStates, type States, takeStates } from "../../shared/aggregates/states.ts";
import { allRows, concatRows, rowsWith } from "../../shared/columns/rows.ts";
import { concatTables, coordinatesOf, firstColumns, takeRows } from "../../shared/columns/table.ts";
import { type Box, boxAround } from "../../shared/geometry/box.ts";
import { partition } from "../../shared/geometry/cuts.ts";
import type { RewriteRequest, RunSummary } from "../../shared/protocol/messages.ts";
import { sortIntoStrips } from "../../shared/runs/sort.ts";
import type { Job } from "../job.ts";
import { chunkOf, type LiveRun } from "../store/chunk.ts";
import { Run } from "../store/run.ts";
import type { RunStore } from "../store/run-store.ts";
import type { CopyStore } from "../views/copy-store.ts";
import type { ViewCopy } from "../views/view-copy.ts";

/** Merges runs and splits chunks. Deleted rows are left behind, and view states move with their rows. */
export async function rewriteChunks(
  { layout, width, rewrites }: RewriteRequest,
  runs: RunStore,
  copies: CopyStore,
  job: Job,
): Promise<{ run: RunSummary; bounds: Box }[]> {
  const sources = rewrites.flatMap(({ outputs }) =>
    outputs.flatMap((output) => output.copies.map(({ source }) => source)),
  );
  const [loaded, sourceCopy] = await Promise.all([
    runs.load(
      rewrites.map(({ chunk }) => chunk),
      job,
    ),
    copies.load(sources, job),
  ]);
  const durable: Run[] = [];
  const results: { run: RunSummary; bounds: Box }[] = [];
  for (const { chunk, from, cuts, outputs } of rewrites) {
    const merged = chunkOf(chunk.runs.map(loaded)).slice(from);
    const table = concatTables(merged.map(({ run }) => firstColumns(run.table, width)));
    job.spent.rewrite.amount += table.length;
    const coordinates = coordinatesOf(table, layout.rank);
    const kills = concatRows(merged.map(({ run }) => run.kills)).filter((place) => place < merged[0].start);
    const rowsByChunk = new Map<number, Int32Array>();
    partition(cuts, coordinates, survivors(merged, table.length), (leaf, rows) => rowsByChunk.set(leaf.chunk, rows));

    for (const output of outputs) {
      const rows = rowsByChunk.get(output.chunk) ?? new Int32Array(0);
      sortIntoStrips(coordinates[layout.sortAxes[0]], coordinates[layout.sortAxes[1]], rows);
      const run = new Run(output.run, takeRows(table, rows), kills);
      runs.add([run], job);
      if (output.durable) durable.push(run);
      for (const { copy, source } of output.copies) {
        const old = sourceCopy(source.copy);
        const fresh = old.keeping(copy, chunk.runs.slice(0, from));
        const states = statesOf(old, merged, table.length);
        if (states) fresh.setStates(run.id, takeStates(states, rows), job.id);
        copies.add(fresh, job);
      }
      results.push({ run: run.summary, bounds: boxAround(coordinatesOf(run.table, layout.rank)) });
    }
    if (job.turnIsOver) await job.pause();
  }
  runs.persist([durable], job);
  return results;
}

function survivors(merged: readonly LiveRun[], length: number): Int32Array {
  if (merged.every(({ dead }) => dead === null)) return allRows(length);
  const flags = new Uint8Array(length);
  for (const { dead, start } of merged) if (dead) flags.set(dead, start - merged[0].start);
  return rowsWith(flags, 0);
}

/** The states of all the merged runs end to end, or undefined if none of their rows ever had a match. */
function statesOf(copy: ViewCopy, merged: readonly LiveRun[], length: number): States | undefined {
  let all: States | undefined;
  for (const { run, start } of merged) {
    const states = copy.statesOf(run.id)?.current;
    if (!states) continue;
    all ??= emptyStates(states.width, length);
    const offset = start - merged[0].start;
    if (states.extras) gatherStates(states, allRows(run.table.length), all, offset);
    else all.cells.set(states.cells, offset * states.width);
  }
  return all;
}
