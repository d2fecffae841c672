/**
 * Passes the changes of an aggregation on to the stages that read it. A group that a round changed leaves as two
 * weighted rows. If the count of `vega` went from 3 to 4, those are (vega, 3) with weight −1 and (vega, 4) with +1.
 * The old states are those that a `watched` merge kept.
 */

import { blaming } from "../../../shared/base/errors.ts";
import type { AnchoredSpec, GroupedSpec } from "../../../shared/compute/plan/aggregation-spec.ts";
import type { RowNaming } from "../../../shared/compute/plan/naming.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import type { RunOrder } from "../../../shared/data/schema.ts";
import type { EmitRequest } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { pointsOf } from "../../join/index.ts";
import { Spillable } from "../../memory/index.ts";
import { chunkOf, type LiveRun, rowsDeletedBy } from "../../storage/index.ts";
import { areFull, deliverFrom } from "../flow/deliver.ts";
import type { Before } from "../flow/pending.ts";
import { pendingOf } from "../flow/pending.ts";
import { Sinks } from "../flow/sink.ts";
import { AnchoredRows, type RowStates } from "../states/anchored-rows.ts";
import { bucketRows } from "../states/bucket-rows.ts";
import type { Holdings } from "../states/copy-store.ts";
import { NO_RUN, type ViewCopy } from "../states/view-copy.ts";

type Frames = readonly [before: readonly Frame[], after: readonly Frame[]];

/**
 * Turns what a round did to an aggregation's states into weighted rows for the stages that read it: each changed row as
 * it was, and as it is.
 */
export async function emitChanges(request: EmitRequest, { runs, copies, job }: Holdings): Promise<void> {
  const { spec, outlets } = request;
  const parts = request.parts.filter(
    ({ copy, hasDelta }) => hasDelta || (copy !== undefined && pendingOf(job).before.has(copy)),
  );
  const sinks = new Sinks(outlets, job);
  for await (const [group, loaded] of runs.inSteps(parts, (part) => part.chunk, job)) {
    for (const { id, copy: copyId, chunk, hasDelta } of group) {
      const copy = copyId === undefined ? undefined : copies.get(copyId);
      const before = await takeBefore(copy, job);
      await Spillable.holding(copy?.stored ?? [], job, () => {
        let frames: Frames = [[], []];
        try {
          const lives = chunkOf(chunk?.runs.map(loaded) ?? []);
          if (spec.kind === "anchored") frames = anchoredChanges(spec, request.naming, lives, hasDelta, copy, before);
          else if (copy) frames = bucketChanges(spec, copy, before);
        } catch (error) {
          blaming(`in ${request.name}`)(error);
        }
        for (const frame of frames[0]) sinks.add(frame, -1, id);
        for (const frame of frames[1]) sinks.add(frame, 1, id);
      });
      if (areFull([sinks], job)) await deliverFrom([sinks], job);
      if (job.turnIsOver) await job.pause();
    }
  }
  await deliverFrom([sinks], job);
}

async function takeBefore(copy: ViewCopy | undefined, job: Job): Promise<ReadonlyMap<number, Before>> {
  const stored = copy && pendingOf(job).before.get(copy.id);
  if (!stored) return new Map();
  pendingOf(job).before.delete(copy.id);
  return stored.read(job).finally(() => stored.free());
}

function bucketChanges(spec: GroupedSpec, copy: ViewCopy, changed: ReadonlyMap<number, Before>): Frames {
  const { groups, states } = changed.get(NO_RUN) ?? { groups: allRows(0) };
  const now = copy.statesOf(NO_RUN);
  return [
    bucketRows(spec, now?.keys, groups, states, allRows(groups.length)),
    bucketRows(spec, now?.keys, groups, now?.current, groups),
  ];
}

/** With `hasDelta`, the chunk's last run is the round's: its rows are new, and those that it deletes are gone. */
function anchoredChanges(
  spec: AnchoredSpec,
  naming: RowNaming,
  chunk: readonly LiveRun[],
  hasDelta: boolean,
  copy: ViewCopy | undefined,
  changed: ReadonlyMap<number, Before>,
): Frames {
  const oldRuns = hasDelta ? chunk.slice(0, -1) : chunk;
  const delta = chunk.at(oldRuns.length);
  const asNow = ({ run }: LiveRun, rows: Int32Array): RowStates => ({
    table: run.table,
    rows,
    states: copy?.statesOf(run.id)?.current,
    groups: rows,
  });
  const before: RowStates[] = [];
  const after = delta ? [asNow(delta, allRows(delta.run.table.length))] : [];
  for (const live of oldRuns) {
    const { run } = live;
    if (delta) before.push(asNow(live, rowsDeletedBy(delta.run, live)));
    const { groups: rows, states } = changed.get(run.id) ?? {};
    if (!rows) continue;
    before.push({ table: run.table, rows, states, groups: allRows(rows.length) });
    after.push(asNow(live, rows));
  }
  if (spec.grouping?.unique === false) {
    const peers = unchangedPeers([...before, ...after], oldRuns, changed, spec.join.inputs[spec.side].runOrder);
    for (const side of [before, after]) side.push(...oldRuns.map((live, i) => asNow(live, peers[i])));
  }
  const reader = new AnchoredRows(spec, naming);
  return [reader.frames(before), reader.frames(after)];
}

/** For each run, the rows that did not change themselves, but may share a group with one of `affected`. */
function unchangedPeers(
  affected: readonly RowStates[],
  runs: readonly LiveRun[],
  changed: ReadonlyMap<number, Before>,
  runOrder: RunOrder,
): Int32Array[] {
  const points = pointsOf(affected, runOrder);
  return runs.map((live) => {
    const own = new Set(changed.get(live.run.id)?.groups);
    return points.rowsIn(live, runOrder).filter((row) => !own.has(row));
  });
}
