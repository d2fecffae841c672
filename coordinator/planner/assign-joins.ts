import { indexes, sumOf } from "../../shared/collections.ts";
import { NO_NODE } from "../catalog/model.ts";
import type { ClusterLoad } from "./load.ts";
import type { ChunkPair, CostModel } from "./model.ts";

/** Estimates are no better than this, so nothing is sent to even out a load that is so near the mean. */
const TOLERANCE = 1.15;
/** No join is divided into parts that take less, in seconds. */
const LEAST_PART_SECONDS = 0.001;

/**
 * Stage 1, differential view computation: picks the node that joins each chunk pair.
 *
 * Pairs are taken largest first, and each goes where it leaves the lowest peak, with the senders charged for the
 * operands that the node lacks, and for the results' way to their present homes. An operand once sent is a replica for
 * later pairs. Pairs still to come are counted where their stored operands live, so that nothing is sent to even out
 * a load that they would even out by themselves. No plan can beat the mean load, so below it only the added cost matters.
 */
export function assignJoins(pairs: readonly ChunkPair[], load: ClusterLoad): void {
  const chargeAsUsual = ({ usualNode, work, results }: ChunkPair, sign: number): void => {
    if (usualNode === NO_NODE) return;
    load.keep();
    load.chargeJoin(usualNode, sign * work);
    for (const { rows, bytes } of results) load.chargePartial(usualNode, rows.target.home, sign * bytes);
  };
  for (const pair of pairs) chargeAsUsual(pair, 1);
  const homeless = pairs.filter(({ usualNode }) => usualNode === NO_NODE);
  const floor = TOLERANCE * (load.evenCpu + meanSeconds(homeless, load.costs));

  for (const pair of pairs.toSorted((a, b) => b.work - a.work)) {
    const runOn = (node: number): void => {
      load.chargeFetches(pair.needs, node);
      load.chargeJoin(node, pair.work);
      for (const result of pair.results) load.chargePartial(node, result.rows.target.home, newBytes(result, node));
    };
    const hasRoom = load.cpu[pair.usualNode] <= floor;
    chargeAsUsual(pair, -1);
    runPairOn(pair, load.keepBest(candidatesFor(pair, load, hasRoom), runOn, floor));
  }
}

/**
 * Divides each pair that is more than half of a node's fair share into parts, so that one hot chunk can keep several
 * nodes busy. `all` are the pairs of the whole round.
 */
export function splitterOf(
  all: readonly ChunkPair[],
  costs: CostModel,
): <Pair extends ChunkPair>(pair: Pair) => Pair[] {
  const partSeconds = Math.max(LEAST_PART_SECONDS, meanSeconds(all, costs) / 2);
  const mostParts = costs.slowness.length > 1 ? 2 * costs.slowness.length : 1;
  return (pair) => {
    const count = Math.min(mostParts, Math.ceil((pair.work * costs.cpuPerJoinUnit) / partSeconds));
    if (count <= 1 || pair.pinned) return [pair];
    const results = pair.results.map(({ rows, bytes }) => ({ rows, bytes: bytes / count }));
    return indexes(count).map((index) => ({ ...pair, work: pair.work / count, results, part: [index, count] }));
  };
}

/** Records that `node` joins the pair: it will hold the operands, and have partial results for the pair's view chunks. */
export function runPairOn(pair: ChunkPair, node: number): void {
  pair.node = node;
  for (const cargo of pair.needs) cargo.missing[node] = 0;
  for (const result of pair.results) {
    const { found, target } = result.rows;
    const bytes = newBytes(result, node);
    found.set(node, (found.get(node) ?? 0) + bytes);
    target.partials.set(node, (target.partials.get(node) ?? 0) + bytes);
  }
}

function newBytes({ rows, bytes }: ChunkPair["results"][number], node: number): number {
  return Math.min(bytes, rows.most - (rows.found.get(node) ?? 0));
}

/** What each node would spend if the joins were shared out by the nodes' speeds, at no cost. */
function meanSeconds(pairs: readonly ChunkPair[], { cpuPerJoinUnit, slowness }: CostModel): number {
  return (sumOf(pairs, ({ work }) => work) * cpuPerJoinUnit) / sumOf(slowness, (factor) => 1 / factor);
}

/**
 * The nodes worth trying: the usual one, the results' homes, the least busy of those with some of the stored operand,
 * and the least busy of all. Any other has more to fetch or more to do, so the time to plan hardly grows with the cluster.
 * If the usual node `hasRoom`, only a home to which the operand is less to send than the results can be better.
 */
function candidatesFor(
  { usualNode, pinned, needs, results }: ChunkPair,
  load: ClusterLoad,
  hasRoom: boolean,
): number[] {
  const nodes = usualNode === NO_NODE ? [] : [usualNode];
  if (pinned) return nodes;
  const add = (node: number): unknown => node === NO_NODE || nodes.includes(node) || nodes.push(node);
  const { missing, share } = needs[0];
  for (const { rows, bytes } of results)
    if (!hasRoom || missing[rows.target.home] * share < bytes) add(rows.target.home);
  if (hasRoom) return nodes;
  const { cpu } = load;
  let whole = 0;
  for (let node = 0; node < cpu.length; node++) if (missing[node] > whole) whole = missing[node];
  let holder = NO_NODE;
  for (let node = 0; node < cpu.length; node++) {
    if (missing[node] < whole && node !== usualNode && (holder === NO_NODE || cpu[node] < cpu[holder])) holder = node;
  }
  add(holder);
  add(load.leastBusyNode);
  return nodes;
}
