import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { NO_NODE } from "../../catalog/index.ts";
import { ClusterLoad, improvePlan, startPlan } from "../../planner/index.ts";
import { alongCurve, placementFor } from "../../storage/index.ts";
import { dividePairs } from "./divide.ts";
import { reassignArrayChunks, type SlotBundle } from "./move-chunks.ts";
import type { ViewTarget } from "./pairs.ts";
import type { Round } from "./round.ts";
import { rowsOf, storageIn } from "./storage.ts";

/** Decides where each of the round's pairs is joined, and the homes of its chunks and view chunks. Does no I/O. */
export function planRound(round: Round): void {
  const { settings, context } = round.transaction.snapshot;
  const strategy = settings["maintenance.strategy"];
  const movesArrays = strategy === "reassign" && round.mayMove;
  const movesViews = movesArrays || (strategy === "views" && round.mayMove);
  const load = new ClusterLoad(context.calibration.costs(round.transaction.job.hosts));
  const targets = round.joins.flatMap((join) => [...join.targets.values()]);
  if (strategy !== "static") dividePairs(round.joins, load.costs);
  if (!movesArrays) placeNewChunks(round);
  startAtTheirChunks(targets);

  const movable = movesViews ? targets : [];
  const bundles = bundlesOf(round, movable, movesArrays);
  startPlan(bundles, targets, load);
  if (strategy !== "static") improvePlan({ bundles, targets: movable }, load);
  if (!movesArrays) return;
  reassignArrayChunks(round, bundles, targets);
  placeNewChunks(round);
  startAtTheirChunks(targets);
}

function startAtTheirChunks(targets: readonly ViewTarget[]): void {
  for (const target of targets) if (target.home === NO_NODE) target.home = target.slot.home;
}

function placeNewChunks({ slots, transaction }: Round): void {
  const homeless = [...slots.values()].filter((slot) => slot.home === NO_NODE);
  for (const [chunks, own] of groupBy(homeless, (slot) => slot.chunks)) {
    const place = placementFor(chunks, transaction.snapshot, sumOf(own, rowsOf));
    for (const slot of alongCurve(own, ({ chunk }) => chunk.bounds, chunks.runOrder))
      slot.home = place(slot.chunk.bounds, rowsOf(slot));
  }
}

/** A batch's rows go to the chunks that they search. Otherwise the probing chunk is the larger operand, and stays. */
function bundlesOf(round: Round, movable: readonly ViewTarget[], movesArrays: boolean): SlotBundle[] {
  const { isBatch, joins } = round;
  const byTarget = groupBy(round.pairs, ({ pinnedTo }) => pinnedTo);
  const pairsBySlot = groupBy(byTarget.get(undefined) ?? [], (pair) => (isBatch ? pair.stored : pair.probe));
  const targetsBySlot = groupBy(movable, ({ slot }) => slot);
  const storageOf = storageIn(round);
  // Only a view chunk's home knows which of its rows are stale.
  const pinned = joins.some(({ probing }) => probing === "stale");
  const atTargets = [...byTarget].flatMap(([target, pairs]) =>
    target ? { slot: target.slot, pairs, targets: [], node: target.home, pinned: true } : [],
  );
  const atChunks = [...groupBy(pairsBySlot.keys(), (slot) => slot.chunks)].flatMap(([{ runOrder }, slots]) =>
    alongCurve(slots, ({ chunk }) => chunk.bounds, runOrder).map((slot) => {
      const own = targetsBySlot.get(slot) ?? [];
      const node = (pinned ? joins[0].targets.get(slot) : own.at(0))?.home ?? slot.home;
      const targets = own.filter(({ home }) => home === node);
      return {
        slot,
        pairs: pairsBySlot.get(slot) ?? [],
        targets,
        node,
        pinned,
        storage: movesArrays ? storageOf(slot) : undefined,
      };
    }),
  );
  return [...atChunks, ...atTargets];
}
