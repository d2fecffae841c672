import { sumOf } from "../../shared/collections.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { ClusterLoad } from "./load.ts";
import type { ChunkPair } from "./model.ts";

/**
 * Stage 1, differential view computation: picks the node that joins each chunk pair.
 *
 * Pairs are taken largest first, and each goes where it leaves the lowest peak, with the senders charged for the
 * operands that the node lacks. An operand once sent is a replica for later pairs. Pairs still to come are counted
 * where their stored operands live, so that nothing is sent to even out a load that they would even out by themselves.
 * No plan can beat the mean load, so below it only the added cost matters.
 */
export function assignJoins(pairs: readonly ChunkPair[], load: ClusterLoad): void {
  const secondsOf = (pair: ChunkPair): number => pair.work * load.costs.cpuPerJoinUnit;
  const mean = sumOf(pairs, secondsOf) / load.nodeCount;
  for (const pair of pairs) if (pair.usualNode !== NO_NODE) load.cpu[pair.usualNode] += secondsOf(pair);

  for (const pair of pairs.toSorted((a, b) => b.work - a.work)) {
    const runOn = (node: number): void => {
      load.chargeFetches(pair.needs, node);
      load.charge(node, 0, secondsOf(pair));
    };
    if (pair.usualNode !== NO_NODE) load.cpu[pair.usualNode] -= secondsOf(pair);
    if (pair.pinned) {
      runOn(pair.usualNode);
      load.keep();
    }
    runPairOn(pair, pair.pinned ? pair.usualNode : load.keepBest(runOn, () => Math.max(mean, load.touchedPeak)));
  }
}

/** Records that `node` joins the pair: it will hold the operands, and have partial results for the pair's view chunks. */
export function runPairOn(pair: ChunkPair, node: number): void {
  pair.node = node;
  for (const cargo of pair.needs) cargo.missing[node] = 0;
  for (const { target, bytes } of pair.results) target.partials.push({ node, bytes });
}
