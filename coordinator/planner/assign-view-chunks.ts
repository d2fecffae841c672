import { sumOf } from "../../shared/collections.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { ClusterLoad } from "./load.ts";
import type { Target } from "./model.ts";

/**
 * Stage 2, view chunk reassignment: picks each view chunk's home.
 *
 * Partial results travel to the home and are merged there, so the best home is the one that leaves the busiest node
 * least busy. Moving the view chunk is charged too. `load` must hold the results' way to the present homes, and is updated.
 */
export function assignViewChunks(targets: readonly Target[], load: ClusterLoad): void {
  const sized = targets.map((target) => ({ target, bytes: sumOf(target.partials.values(), (bytes) => bytes) }));
  for (const { target } of sized.sort((a, b) => b.bytes - a.bytes)) {
    // Merging is little work, so only a node that has some of the results can be a better home.
    const nodes = [...new Set([target.home, ...target.partials.keys()])].filter((node) => node !== NO_NODE);
    if (nodes.length === 1 && nodes[0] === target.home) continue;
    for (const [node, bytes] of target.partials) load.chargePartial(node, target.home, -bytes);
    target.home = load.keepBest(nodes, (node) => chargeHome(target, node, load), load.peak);
    for (const cargo of target.needs) cargo.missing[target.home] = 0;
  }
}

export function chargeHome({ partials, needs }: Target, home: number, load: ClusterLoad): void {
  load.chargeFetches(needs, home);
  for (const [node, bytes] of partials) load.chargePartial(node, home, bytes);
}
