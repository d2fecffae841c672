/**
 * Stage 1, differential view computation: picks the node that joins each chunk pair.
 *
 * It starts from the plan that moves nothing, and keeps only the steps that improve on it. A step moves one pair, or a
 * whole bundle: all the pairs that search one chunk, with that chunk's view chunks. Pair by pair a lasting move would
 * never look good, as each would be charged for sending its results back.
 *
 * Say X holds a 4 × 4 patch of hot chunks, and Y and Z are idle. Bundles come in the order of a curve through space.
 * The first goes to the least busy node, Y. The next borders on it, so on Y it has fewer results to send than on Z, and
 * so on until Y is as busy as the mean. Each node ends with one compact part of the patch.
 */
import { sumOf } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { distinct, isOverfull, isTogether, neighboursOf, secondsOf } from "./bundles.ts";
import { type ClusterLoad, SECONDS_PER_STEP } from "./load.ts";
import type { Bundle, ChunkPair } from "./model.ts";
import { moveBundle, movePair, moveToBest } from "./moves.ts";

/** A sweep that gains fewer seconds than this is the last. */
const LEAST_GAIN = 0.0005;
const MOST_SWEEPS = 3;

/** Finds nodes for the bundles of new chunks, and for those whose nodes hold too much. */
export function placeBundles(bundles: readonly Bundle[], load: ClusterLoad): void {
  const fresh = bundles.filter(({ node }) => node === NO_NODE);
  const level = load.levelWith(sumOf(fresh, (bundle) => secondsOf(bundle, load.costs)));
  load.aimAt((1 + load.costs.error) * level);
  for (const bundle of fresh) place(bundle, load);
  for (const bundle of bundles) if (isInTheWay(bundle)) place(bundle, load);
}

/** Takes work off the nodes that have too much, in sweeps, while another could gain more than the last one took. */
export function assignJoins(bundles: readonly Bundle[], load: ClusterLoad): void {
  for (let sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    const { steps } = load;
    if (!relieve(bundles, load) || load.peak - load.levelWith(0) < SECONDS_PER_STEP * (load.steps - steps)) return;
  }
}

/** Whether its chunk is one that a node with far too much of the array could give to another. */
function isInTheWay(bundle: Bundle): boolean {
  const { room = [], rows = 0 } = bundle.storage ?? {};
  return isOverfull(bundle) && Math.max(...room) >= rows;
}

/** Puts a bundle on a node that has room for its chunk, or else on the one that has most. */
function place(bundle: Bundle, load: ClusterLoad): void {
  const { rows = 0, room = [0] } = bundle.storage ?? {};
  const nodes = [...neighboursOf(bundle), load.leastBusyNode].filter((node) => room[node] >= rows);
  moveToBest(bundle, nodes.length > 0 ? distinct(nodes) : [room.indexOf(Math.max(...room))], moveBundle, load);
}

/** Moves whole bundles first, then single pairs. False if that gained nothing. */
function relieve(bundles: readonly Bundle[], load: ClusterLoad): boolean {
  const level = load.levelWith(0);
  const wasOverloaded = load.cpu.map((_, node) => load.of(node) > (1 + load.costs.error) * level);
  if (!wasOverloaded.includes(true)) return false;
  load.aimAt(level);
  const before = load.strain;
  const isOverloaded = ({ node }: Bundle | ChunkPair): boolean => wasOverloaded[node] && load.of(node) > level;
  // Shifting a border keeps the parts compact, so that is tried before a new part is begun.
  const nearby = (bundle: Bundle): number[] => neighboursOf(bundle).filter((node) => load.of(node) < level);
  const anywhere = (bundle: Bundle): number[] => [...neighboursOf(bundle), ...refugesOf(bundle.pairs[0], load)];
  for (const placesFor of [nearby, anywhere]) {
    for (const bundle of bundles) {
      if (isOverloaded(bundle) && isTogether(bundle))
        moveToBest(bundle, distinct([bundle.node, ...placesFor(bundle)]), moveBundle, load);
    }
  }
  const left = bundles.filter(({ pairs }) => pairs.some(isOverloaded)).flatMap(({ pairs }) => pairs);
  for (const pair of left.sort((a, b) => b.work - a.work)) {
    if (!isOverloaded(pair)) continue;
    const homes = pair.results.map(({ rows }) => rows.target.home);
    moveToBest(pair, distinct([pair.node, ...homes, ...refugesOf(pair, load)]), movePair, load);
  }
  return load.strain < before - LEAST_GAIN;
}

/** The least busy of the other nodes that have the stored operand or will be sent it, and the least busy of all. */
function refugesOf({ needs: [{ cargo }], node }: ChunkPair, load: ClusterLoad): number[] {
  const holders = [cargo.home, ...cargo.holders];
  cargo.traffic.eachNode((holder) => holders.push(holder));
  const [holder = NO_NODE] = distinct(holders)
    .filter((other) => other !== node)
    .sort((a, b) => load.of(a) - load.of(b));
  return [holder, load.leastBusyNode];
}
