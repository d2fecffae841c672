/**
 * From the plan that moves nothing to the plan that runs. A move can lower the cost in two ways. It can save work, as
 * when neighbours gather on one node, and such a gain is certain. Or it can add work to even out the load, which gains
 * only if the loads are as predicted. So all the moves of that kind are taken back, unless together they gain more than
 * predictions err by.
 */
import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { assignJoins, gatherBundles, placeBundles } from "./assign-joins.ts";
import { assignViewChunks } from "./assign-view-chunks.ts";
import type { ClusterLoad } from "./load.ts";
import { SECONDS_PER_STEP, searchLocally } from "./local-search.ts";
import type { Plan } from "./model.ts";
import { remember } from "./moves.ts";

/** Each kind of move takes about so many steps for each pair. */
const STEPS_PER_PAIR = 20;

/** `load` holds the plan's start, and is kept current. Only the plan's own view chunks may move. */
export function improvePlan({ bundles: all, targets }: Plan, load: ClusterLoad): void {
  const bundles = all.filter(({ pinned }) => !pinned);
  const starts = bundles.map(({ node }) => node);
  const settle = (): void => {
    for (const [i, bundle] of bundles.entries())
      for (const target of bundle.targets) target.isSettled = bundle.node !== starts[i];
  };
  placeBundles(bundles, load);
  const homeless = targets.filter(({ home }) => home === NO_NODE);
  assignViewChunks(homeless, load);
  const planning = SECONDS_PER_STEP * STEPS_PER_PAIR * sumOf(bundles, ({ pairs }) => pairs.length);
  if (load.shipping > load.costs.cpuPerRound + planning) gatherBundles(bundles, load);

  const margin = load.costs.error * (load.peak + load.costs.cpuPerRound);
  if (load.peak - load.levelWith(0) > margin + planning) {
    const [{ cost }, undo] = [load, remember({ bundles, targets }, load)];
    assignJoins(bundles, load);
    settle();
    assignViewChunks(targets, load);
    searchLocally({ bundles, targets }, load);
    if (load.cost > cost - margin) undo();
  }
  settle();
}
