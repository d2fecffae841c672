/** Moves that save bytes, by bringing neighbouring bundles together on one node. */
import { groupBy, sumOf, upTo } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { isTogether, neighboursOf, secondsOf } from "./bundles.ts";
import type { ClusterLoad } from "./load.ts";
import type { Bundle } from "./model.ts";
import { moveBundle, moveToBest } from "./moves.ts";

/**
 * Cuts the curve along which the bundles lie into stretches of equal work, and gives each to one node: if it can, to the
 * one that has most of it already. From scattered chunks, moving one at a time would end in many small patches.
 */
export function cutAlongCurve(bundles: readonly Bundle[], load: ClusterLoad): void {
  const seconds = bundles.map((bundle) => secondsOf(bundle, load.costs));
  const total = sumOf(seconds, (each) => each);
  if (total === 0) return;
  const count = Math.min(load.nodeCount, Math.ceil(total / load.levelWith(0)) + 1);
  let done = 0;
  const stretches = groupBy(bundles.keys(), (i) => {
    const middle = (done += seconds[i]) - seconds[i] / 2;
    return Math.min(count - 1, Math.floor((count * middle) / total));
  });
  const claims = [...stretches.values()].flatMap((stretch) =>
    upTo(load.nodeCount).map((node) => {
      const held = sumOf(stretch, (i) => (bundles[i].node === node ? seconds[i] : 0));
      return { stretch, node, held };
    }),
  );
  const taken = new Set<unknown>();
  for (const { stretch, node } of claims.sort((a, b) => b.held - a.held)) {
    if (taken.has(stretch) || taken.has(node)) continue;
    taken.add(stretch).add(node);
    for (const i of stretch) moveBundle(bundles[i], node, load);
  }
}

/** Moves single bundles to their neighbours, where that saves more than it sends and the plan gains by it. */
export function gatherBundles(bundles: readonly Bundle[], load: ClusterLoad): void {
  for (const bundle of bundles) {
    if (!mayGather(bundle)) continue;
    const { node: start, storage } = bundle;
    const { drag } = load;
    const others = neighboursOf(bundle).filter(
      (node) => node !== start && (!storage || storage.room[node] >= storage.rows),
    );
    moveToBest(bundle, [start, ...others], moveBundle, load, () =>
      bundle.node === start || load.drag < drag ? load.cost : Infinity,
    );
  }
}

/** False where joining its neighbours could not save as many bytes as it would move. Most bundles are ruled out so. */
function mayGather(bundle: Bundle): boolean {
  const { pairs, targets, node } = bundle;
  let sent = 0;
  for (const { results } of pairs) for (const { rows, bytes } of results) if (rows.target.home !== node) sent += bytes;
  const states = sumOf(targets, ({ needs: [{ cargo }] }) => cargo.traffic.capOn(NO_NODE));
  return 2 * sent > states && isTogether(bundle);
}
