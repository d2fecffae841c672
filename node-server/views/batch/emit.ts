/**
 * Passes the changes of an aggregation on to the stages that read it. A group that a round changed leaves as two
 * weighted rows. If the count of `vega` went from 3 to 4, those are (vega, 3) with weight −1 and (vega, 4) with +1.
 * The old states are those that a `watched` merge kept.
 */

import { blaming } from "../../../shared/base/errors.ts";
import {
  type AnchoredSpec,
  computingOnStates,
  type GroupedSpec,
} from "../../../shared/compute/plan/aggregation-spec.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import type { RunOrder } from "../../../shared/data/schema.ts";
import type { EmitRequest, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { pointsOf } from "../../join/index.ts";
import { Spillable } from "../../memory/index.ts";
import { chunkOf, type LiveRun, rowsDeletedBy } from "../../storage/index.ts";
import { deliverAmid, deliverFrom } from "../flow/deliver.ts";
import type { Before } from "../flow/pending.ts";
import { pendingOf } from "../flow/pending.ts";
import { Sinks } from "../flow/sink.ts";
import { AnchoredRows, type RowStates } from "../states/anchored-rows.ts";
import { bucketRows } from "../states/bucket-rows.ts";
import type { Holdings } from "../states/copy-store.ts";
import { NO_RUN, type ViewCopy } from "../states/view-copy.ts";

type BeforeAndAfter<T> = readonly [before: readonly T[], after: readonly T[]];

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
  const pace = job.paceFor(computingOnStates(spec, sinks.computing));
  for await (const [group, loaded] of runs.inSteps(parts, (part) => part.chunk, job)) {
    for (const { id, copy: copyId, chunk, hasDelta } of group) {
      const copy = copyId === undefined ? undefined : copies.get(copyId);
      const before = await takeBefore(copy, job);
      // Only this job changes the states, so they stay as they are while it waits.
      const steps = await Spillable.holding(copy?.stored ?? [], job, () => {
        const signs = [-1, 1] as const;
        const intoSinks = (sign: Sign) => (frame: Frame) => sinks.add(frame, sign, id);
        if (spec.kind === "grouped")
          return (copy ? bucketChanges(spec, copy, before) : []).map((frames, i) =>
            pace.runAll(frames, intoSinks(signs[i])),
          );
        const reader = new AnchoredRows(spec, request.naming);
        const changes = anchoredChanges(spec, chunkOf(chunk?.runs.map(loaded) ?? []), hasDelta, copy, before);
        return changes.map((rows, i) => reader.read(rows, pace, intoSinks(signs[i])));
      });
      for (const own of steps) await deliverAmid(own, [sinks], job).catch(blaming(`in ${request.name}`));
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

function bucketChanges(spec: GroupedSpec, copy: ViewCopy, changed: ReadonlyMap<number, Before>): BeforeAndAfter<Frame> {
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
  chunk: readonly LiveRun[],
  hasDelta: boolean,
  copy: ViewCopy | undefined,
  changed: ReadonlyMap<number, Before>,
): BeforeAndAfter<RowStates> {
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
  return [before, after];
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
