/** What the states of `NEAREST` say of how far each row must look. */

import { sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { type AggregateCall, nearestOf } from "../../../shared/compute/aggregates/aggregator.ts";
import { clearStates, groupCount } from "../../../shared/compute/aggregates/states.ts";
import { rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import { columnsIn, conjunctsOf } from "../../../shared/compute/expressions/expression.ts";
import { frameOf } from "../../../shared/data/columns/frame.ts";
import { allRows, pickRows } from "../../../shared/data/columns/rows.ts";
import type { JoinWork, Stale } from "../../../shared/wire/protocol/messages.ts";
import type { ShortRequest } from "../../../shared/wire/protocol/neighbours.ts";
import { type NearestJoin, Reaches, type Search } from "../../join/index.ts";
import { Spillable } from "../../memory/index.ts";
import { chunkOf, type Loaded, liveRows } from "../../storage/index.ts";
import { pendingOf } from "../flow/pending.ts";
import type { Holdings } from "../states/copy-store.ts";
import type { VersionedStates } from "../states/versioned-states.ts";

/** Fills in the join's `reaches` for the kept rows that meet changes in `searches`. Their view chunks are on this node. */
export async function readReaches(
  join: NearestJoin,
  work: JoinWork,
  searches: readonly Search[],
  call: AggregateCall,
  { copies, job }: Holdings,
): Promise<void> {
  const nearest = nearestOf(call);
  join.reaches.clear();
  for (const search of searches) {
    if (search.work !== work || search.tasks.every(({ side }) => side === work.lead)) continue;
    const { chunk, target } = work.operands[search.stored];
    for (const run of chunk.runs) {
      const stored = copies.get(must(target, "a view chunk").copy).storedFor(run);
      if (!stored) continue;
      await Spillable.holding([stored], job, () => {
        const { current } = stored.value;
        const reaches = (stored.value.reaches ??= new Reaches(groupCount(current)));
        stored.noteChange();
        join.reaches.set(
          run,
          reaches.read((row) => join.limitFor(nearest.reachOf(current, row))),
        );
      });
      // The cached reaches omit the rows that this job deletes, so an abort must discard them.
      job.onAbort(() => stored.edit(forgetReaches));
    }
  }
}

/** Makes stale the rows that have probed, and have not found all their matches within the distance. */
export async function findShort(request: ShortRequest, holdings: Holdings): Promise<Stale[]> {
  const { aggregation, spec, distance, probing, parts } = request;
  const { runs, copies, job } = holdings;
  const nearest = nearestOf(must(spec.nearest, "the nearest"));
  const columns = conjunctsOf(spec.join.inputs[0].filter).flatMap(columnsIn);
  const chunkIn = ({ chunk }: ShortRequest["parts"][number]) =>
    probing === "stale" ? undefined : { ...chunk, runs: chunk.runs.slice(probing === "delta" ? -1 : 0) };
  const stale: Stale[] = [];
  for await (const [group, loaded] of runs.inSteps(parts, chunkIn, job, columns)) {
    for (const part of group) {
      const { copy } = part;
      const short = new Map<number, Int32Array>();
      const probed =
        probing === "stale" ? pendingOf(job).stale.get(copy) : rowsIn(chunkIn(part)?.runs ?? [], request, loaded);
      for (const [run, rows] of probed ?? []) {
        const stored = copies.get(copy).storedFor(run);
        const own = await Spillable.holding(stored ? [stored] : [], job, () => {
          if (!stored) return rows;
          const lacking = rows.filter((row) => nearest.reachOf(stored.value.current, row) > distance);
          job.checkAlive();
          // The next round finds their matches again.
          if (lacking.length > 0) copies.willChange(stored, lacking, job);
          clearStates(stored.value.current, lacking);
          stored.noteChange();
          return lacking;
        });
        if (own.length > 0) short.set(run, own);
      }
      pendingOf(job).stale.set(copy, short);
      if (short.size > 0)
        stale.push({ aggregation, copy, groups: sumOf(short.values(), ({ length }) => length), inputs: 0 });
    }
  }
  return stale;
}

/** By run, the rows that can be on the left. A batch's run comes alone, and its tombstones are for the runs before it. */
function rowsIn(ids: readonly number[], { spec, probing }: ShortRequest, loaded: Loaded): Map<number, Int32Array> {
  const { filter } = spec.join.inputs[0];
  const runs = ids.map(loaded);
  const lives = probing === "delta" ? runs.map((run) => ({ run, start: 0, dead: null })) : chunkOf(runs);
  return new Map(
    lives.map((live) => {
      const { id, table } = live.run;
      const rows = liveRows(live) ?? allRows(table.length);
      return [id, filter ? pickRows(rows, rowsWhere(filter, frameOf(table, rows))) : rows];
    }),
  );
}

function forgetReaches(states: VersionedStates): void {
  states.reaches = undefined;
}
