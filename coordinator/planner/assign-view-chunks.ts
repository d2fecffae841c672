import { NO_NODE } from "../catalog/model.ts";
import type { ClusterLoad } from "./load.ts";
import type { Target } from "./model.ts";
import { moveTarget, moveToBest } from "./moves.ts";

/**
 * Stage 2, view chunk reassignment: picks each view chunk's home.
 *
 * Partial results travel to the home and are merged there, so the best home is the one that leaves the busiest node
 * least busy. Moving the view chunk is charged too. Updates `load` as it goes.
 * One that has just moved with its joins stays with them, or the next batch would have to move them again.
 */
export function assignViewChunks(targets: readonly Target[], load: ClusterLoad): void {
  for (const target of targets) {
    if (target.isSettled) continue;
    // Merging is little work, so only a node that has some of the results can be a better home.
    const nodes = target.home === NO_NODE ? [] : [target.home];
    for (const { traffic } of target.rows) traffic.eachNode((node) => nodes.includes(node) || nodes.push(node));
    if (nodes.length > 0) moveToBest(target, nodes, moveTarget, load, () => load.peak + load.drag);
  }
}
