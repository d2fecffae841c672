import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import type { ClusterLoad } from "./load.ts";
import type { Target } from "./model.ts";
import { moveTarget, moveToBest } from "./moves.ts";

/**
 * Stage 2, view chunk reassignment: picks each view chunk's home.
 *
 * Partial results travel to the home and are merged there, so the best home is the one that leaves the busiest node
 * least busy. Moving the view chunk is charged too. Updates `load` as it goes.
 * A view chunk that has just moved with its joins stays with them, or the next batch would have to move them again.
 */
export function assignViewChunks(targets: readonly Target[], load: ClusterLoad): void {
  let { peak } = load;
  for (const target of targets) {
    const nodes = target.isSettled ? [] : homesFor(target, target.home === NO_NODE || load.of(target.home) >= peak);
    if (nodes.every((node) => node === target.home)) continue;
    moveToBest(target, nodes, moveTarget, load, () => load.cost);
    peak = load.peak;
  }
}

/**
 * The homes worth trying for a view chunk: its present one, and the nodes that have more of its partial results. If its
 * home `isPressed`, any node that has some is tried. Merging is little work, so no other node can be better.
 */
function homesFor({ home, rows }: Target, isPressed: boolean): number[] {
  const bytesOn = (node: number): number => sumOf(rows, ({ traffic }) => traffic.bytesOn(node));
  const least = isPressed ? 0 : bytesOn(home);
  const nodes = home === NO_NODE ? [] : [home];
  for (const { traffic } of rows)
    traffic.eachNode((node) => !nodes.includes(node) && bytesOn(node) > least && nodes.push(node));
  return nodes;
}
