/**
 * Rewrites runs without their deleted rows. The live rows of the merged runs are divided by the cuts, and each leaf
 * is sorted into one new run. An anchored view has a state for each row, so its states are reordered in the same way.
 *
 *     run 7: a b c     run 9: d, and a tombstone for b     ──▶     run 12: a c d, in run order
 *
 * A tombstone for a row of an earlier run that is not merged passes to the new run.
 */

import { inGroups, sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { emptyStates, gatherStates, type States, takeStates } from "../../../shared/compute/aggregates/states.ts";
import { allRows, concatRows, NO_ROWS, rowsWith } from "../../../shared/data/columns/rows.ts";
import { concatTables, coordinatesOf, firstColumns, takeRows } from "../../../shared/data/columns/table.ts";
import { boxAround } from "../../../shared/data/geometry/box.ts";
import { partition } from "../../../shared/data/geometry/cuts.ts";
import { sortIntoStrips } from "../../../shared/data/runs/sort.ts";
import type { CopyImage } from "../../../shared/wire/protocol/messages.ts";
import type { RewriteRequest, Rewritten } from "../../../shared/wire/protocol/rewrites.ts";
import { Spillable } from "../../memory/index.ts";
import { Run } from "../../storage/index.ts";
import { pendingOf } from "../flow/pending.ts";
import type { Holdings } from "../states/copy-store.ts";
import { Draft } from "../states/draft.ts";
import { VersionedStates } from "../states/versioned-states.ts";

/** Merges runs, and splits and joins chunks. Deleted rows are left behind, and view states move with their rows. */
export async function rewriteChunks(request: RewriteRequest, holdings: Holdings): Promise<Rewritten[]> {
  const results: Rewritten[][] = [];
  for (const rewrites of inGroups(request.rewrites, holdings.job.budget.stepBytes, ({ bytes }) => bytes))
    results.push(await rewriteSome({ ...request, rewrites }, holdings));
  if (request.areDrafts) await holdings.job.written();
  return results.flat();
}

/**
 * Carries out one step's worth of rewrites. Runs that come before the merged ones are not read, nor are their states.
 */
async function rewriteSome(request: RewriteRequest, holdings: Holdings): Promise<Rewritten[]> {
  const { runOrder, width, rewrites, areDrafts } = request;
  const { runs, copies, job } = holdings;
  const sources = rewrites.flatMap(({ outputs }) =>
    outputs.flatMap((output) => output.copies.flatMap(({ sources }) => sources.flatMap((source) => source ?? []))),
  );
  const tails = rewrites.map(({ chunks, from }) => chunks.map((chunk) => ({ ...chunk, runs: chunk.runs.slice(from) })));
  const images = new Map<number, CopyImage>();
  const [loaded] = await job.whileAlive(
    Promise.all([runs.load(tails.flat(), job), copies.fetch(sources, job, (image) => images.set(image.id, image))]),
  );
  const durable: Run[] = [];
  const results: Rewritten[] = [];
  for (const [i, { chunks, from, start, cuts, outputs }] of rewrites.entries()) {
    const drafts = outputs.flatMap(({ draft }) => (draft ? must(pendingOf(job).drafts.get(draft), "a draft") : []));
    const byChunk = tails[i].map((tail) => tail.runs.map(loaded));
    const merged = byChunk.flat();
    const tables = merged.map((run) => firstColumns(run.table, width));
    const table = tables.length > 0 ? concatTables(tables) : drafts[0].noRows;
    job.spent.rewrite.amount += table.length;
    const coordinates = coordinatesOf(table, runOrder.rank);
    const allTombstones = tombstonesEndToEnd(byChunk);
    const passed = allTombstones.filter((place) => place < start);
    const earlier = chunks[0].runs.slice(0, from);
    const rowsByChunk = new Map<number, Int32Array>();
    const live = survivors(allTombstones, start, table.length);
    partition(cuts, coordinates, live, (leaf, rows) => rowsByChunk.set(leaf.chunk, rows));

    const statesByView = new Map<string, States | undefined>();
    for (const [index, output] of outputs.entries()) {
      const draft = drafts.at(index);
      const rows = rowsByChunk.get(output.chunk) ?? new Int32Array(0);
      sortIntoStrips(coordinates[runOrder.sortAxes[0]], coordinates[runOrder.sortAxes[1]], rows);
      const run = Run.of(output.run, takeRows(table, rows), draft?.renumbered(passed) ?? passed);
      runs.add([run], job);
      if (output.durable) durable.push(run);
      if (areDrafts) {
        const sizes = merged.map(({ id, table }) => ({ id, rows: table.length }));
        pendingOf(job).drafts.set(run.id, new Draft(run.id, takeRows(table, NO_ROWS), earlier, start, sizes, rows));
      }
      for (const { copy, sources } of output.copies) {
        const fresh = copies.addEmpty(copy, job);
        const olds = sources.map((source) => (source?.home === job.self ? copies.get(source.copy) : undefined));
        // Only a rewrite that keeps no run moves states to another node.
        if (olds[0] && draft) await draft.moveStates(olds[0], fresh, job);
        else if (olds[0]) fresh.keep(olds[0], earlier);
        const view = sources.map((source) => source?.copy).join();
        if (!statesByView.has(view)) {
          const held = byChunk.flatMap((own, chunk) => own.flatMap(({ id }) => olds[chunk]?.storedFor(id) ?? []));
          await Spillable.holding(held, job, () => {
            const statesOf = (chunk: number, id: number): States | undefined =>
              olds[chunk]
                ? olds[chunk].statesOf(id)?.current
                : sources[chunk] && images.get(sources[chunk].copy)?.states.get(id);
            const byRun = byChunk.flatMap((own, chunk) =>
              own.map(({ id, table }) => ({ rows: table.length, states: statesOf(chunk, id) })),
            );
            statesByView.set(view, endToEnd(byRun));
          });
        }
        job.checkAlive();
        const states = statesByView.get(view);
        if (states) fresh.put(run.id, new VersionedStates(takeStates(states, rows), job.id));
      }
      results.push({ run: run.summary, bounds: boxAround(coordinatesOf(run.table, runOrder.rank)) });
      if (job.turnIsOver) await job.pause();
    }
  }
  await runs.persist([durable], job);
  return results;
}

/** The tombstones of several chunks, renumbered as if the chunks' rows lay end to end. */
function tombstonesEndToEnd(byChunk: readonly (readonly Run[])[]): Int32Array {
  let end = 0;
  return concatRows(
    byChunk.flatMap((runs) => {
      const offset = end;
      end += sumOf(runs, ({ table }) => table.length);
      return runs.map(({ tombstones }) => (offset === 0 ? tombstones : tombstones.map((place) => place + offset)));
    }),
  );
}

/** Which of `length` rows no tombstone deletes. The first row has the place `start`. */
function survivors(tombstones: Int32Array, start: number, length: number): Int32Array {
  if (tombstones.length === 0) return allRows(length);
  const flags = new Uint8Array(length);
  for (let i = 0; i < tombstones.length; i++) if (tombstones[i] >= start) flags[tombstones[i] - start] = 1;
  return rowsWith(flags, 0);
}

/** The states of several runs as those of one, or undefined if none of their rows ever had a match. */
function endToEnd(runs: readonly { readonly rows: number; readonly states?: States }[]): States | undefined {
  let all: States | undefined;
  let end = 0;
  for (const { rows, states } of runs) {
    const offset = end;
    end += rows;
    if (!states) continue;
    all ??= emptyStates(
      states.width,
      sumOf(runs, (run) => run.rows),
    );
    if (states.extras) gatherStates(states, allRows(rows), all, offset);
    else all.cells.set(states.cells, offset * states.width);
  }
  return all;
}
