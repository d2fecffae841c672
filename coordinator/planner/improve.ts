/**
 * From the plan that moves nothing to the plan that runs.
 *
 * Gathering neighbours on one node saves bytes, and evening out the load adds some. Either is tried only if it could gain
 * more than planning it takes. And its moves are taken back together, unless they gain more than predictions err by.
 */
import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { assignJoins, placeBundles } from "./assign-joins.ts";
import { assignViewChunks } from "./assign-view-chunks.ts";
import { isOverfull } from "./bundles.ts";
import { cutAlongCurve, gatherBundles } from "./gather.ts";
import { type ClusterLoad, SECONDS_PER_STEP } from "./load.ts";
import { searchLocally } from "./local-search.ts";
import type { Plan } from "./model.ts";
import { remember } from "./moves.ts";

/** Gathering or evening out takes about so many steps for each pair. */
const STEPS_PER_PAIR = 20;

/** `load` holds the plan's start, and is kept current. Only the plan's own view chunks may move. */
export function improvePlan({ bundles: all, targets }: Plan, load: ClusterLoad): void {
  const { error, cpuPerRound } = load.costs;
  const bundles = all.filter(({ pinned }) => !pinned);
  const starts = bundles.map(({ node }) => node);
  const settle = (): void => {
    for (const [i, bundle] of bundles.entries())
      for (const target of bundle.targets) target.isSettled = bundle.node !== starts[i];
  };
  const planning = SECONDS_PER_STEP * STEPS_PER_PAIR * sumOf(bundles, ({ pairs }) => pairs.length);
  /** Keeps what `change` does if that gains enough. It is told the cost to get below, and returns whether its plan is allowed. */
  const attempt = (mostGain: number, change: (goal: number, margin: number) => boolean): void => {
    const margin = error * (load.peak + cpuPerRound);
    if (mostGain <= margin + planning) return;
    const [goal, undo] = [load.cost - margin, remember({ bundles, targets }, load)];
    if (!change(goal, margin) || load.cost > goal) undo();
  };

  placeBundles(bundles, load);
  assignViewChunks(
    targets.filter(({ home }) => home === NO_NODE),
    load,
  );
  if (targets.length > 0) {
    attempt(load.shipping, () => {
      cutAlongCurve(bundles, load);
      return !bundles.some(isOverfull);
    });
  }
  // Each of these moves gains for certain, however little.
  if (load.shipping > cpuPerRound + planning) gatherBundles(bundles, load);
  attempt(load.peak - load.levelWith(0), (goal, margin) => {
    assignJoins(bundles, load);
    settle();
    assignViewChunks(targets, load);
    if (load.cost <= goal + margin / 2) searchLocally({ bundles, targets }, load);
    return true;
  });
  settle();
}
