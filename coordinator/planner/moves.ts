/** The steps of which every plan is made. Each keeps the load current, and is undone by moving back. */
import { NO_NODE } from "../catalog/index.ts";
import type { ClusterLoad } from "./load.ts";
import { type Bundle, type ChunkPair, type Need, needsMerge, type Plan, type Target } from "./model.ts";

/** A gain of fewer seconds is rounding. */
const LEAST_GAIN = 1e-9;

export function movePair(pair: ChunkPair, node: number, load: ClusterLoad): void {
  if (pair.node === node) return;
  chargePair(pair, -1, load);
  pair.node = node;
  chargePair(pair, 1, load);
}

export function moveTarget(target: Target, home: number, load: ClusterLoad): void {
  if (target.home === home) return;
  chargeTarget(target, -1, load);
  target.home = home;
  chargeTarget(target, 1, load);
}

/** Moves a chunk's joins together with its view chunks, so that their results need not travel back. */
export function moveBundle(bundle: Bundle, node: number, load: ClusterLoad): void {
  moveStorage(bundle, node);
  for (const pair of bundle.pairs) movePair(pair, node, load);
  for (const target of bundle.targets) moveTarget(target, node, load);
}

function moveStorage(bundle: Bundle, node: number): void {
  const { storage } = bundle;
  if (storage && bundle.node !== NO_NODE) storage.room[bundle.node] += storage.rows;
  if (storage && node !== NO_NODE) storage.room[node] -= storage.rows;
  bundle.node = node;
}

/** Charges for a plan's start: each bundle's pairs where its chunk lives, and each view chunk where it is. */
export function startPlan(bundles: readonly Bundle[], targets: readonly Target[], load: ClusterLoad): void {
  for (const target of targets) chargeTarget(target, 1, load);
  for (const { pairs, node } of bundles) for (const pair of pairs) movePair(pair, node, load);
}

/** Notes where everything is. The function that it returns moves it all back there. */
export function remember({ bundles, targets }: Plan, load: ClusterLoad): () => void {
  const pairs = bundles.flatMap((bundle) => bundle.pairs);
  const [bundleNodes, pairNodes] = [bundles, pairs].map((items) => items.map(({ node }) => node));
  const homes = targets.map(({ home }) => home);
  return () => {
    for (const [i, bundle] of bundles.entries()) moveStorage(bundle, bundleNodes[i]);
    for (const [i, pair] of pairs.entries()) movePair(pair, pairNodes[i], load);
    for (const [i, target] of targets.entries()) moveTarget(target, homes[i], load);
  };
}

/** Tries `item` on each of `nodes`, and leaves it where `cost` is least. Ties go to the first. */
export function moveToBest<Item>(
  item: Item,
  nodes: readonly number[],
  move: (item: Item, node: number, load: ClusterLoad) => void,
  load: ClusterLoad,
  cost = (): number => load.strain,
): void {
  let best = nodes[0];
  let least = Infinity;
  for (const node of nodes) {
    move(item, node, load);
    const own = cost();
    if (own >= least - LEAST_GAIN) continue;
    best = node;
    least = own;
  }
  move(item, best, load);
}

function chargePair({ node, needs, work, results }: ChunkPair, sign: number, load: ClusterLoad): void {
  if (node === NO_NODE) return;
  chargeNeeds(needs, node, sign, load);
  load.chargeJoin(node, work, sign);
  for (const { rows, bytes } of results) {
    const added = rows.traffic.ask(node, sign * bytes);
    if (needsMerge(rows, node, rows.target.home)) load.chargePartial(node, rows.target.home, added);
  }
}

function chargeTarget({ home, needs, rows }: Target, sign: number, load: ClusterLoad): void {
  if (home === NO_NODE) return;
  load.chargePart(home, sign);
  chargeNeeds(needs, home, sign, load);
  for (const own of rows)
    own.traffic.eachNode((node, bytes) => needsMerge(own, node, home) && load.chargePartial(node, home, sign * bytes));
}

function chargeNeeds(needs: readonly Need[], node: number, sign: number, load: ClusterLoad): void {
  for (const { cargo, bytes } of needs)
    if (cargo.home !== node) load.chargeTransfer(cargo.home, node, cargo.traffic.ask(node, sign * bytes));
}
