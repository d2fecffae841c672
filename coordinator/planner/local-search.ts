/**
 * Improves a plan by trying moves at random. The stages take one step at a time, so they cannot see that two pairs
 * should change places, or that a chunk is worth sending only for several of its pairs together.
 *
 * The search pays its own way. It starts with a small share of the plan's peak as its time, and may also spend all that
 * it gains. It accepts a move that makes the plan slightly worse, and ends with the best plan that it saw.
 */
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { NO_NODE } from "../catalog/index.ts";
import { type ClusterLoad, SECONDS_PER_STEP } from "./load.ts";
import type { Bundle, ChunkPair, Plan, Target } from "./model.ts";
import { movePair, moveTarget, remember } from "./moves.ts";

/** So many nodes' loads, or pairs' places, are read in the time of one step. */
const READS_PER_STEP = 4;
/** The shares of the peak that the search may take at first, and at most. */
const [FIRST_SHARE, MOST_SHARE] = [0.04, 0.08];
/** With fewer steps than this for each pair, it would find nothing. With more, it finds no more. */
const [LEAST_STEPS_PER_PAIR, MOST_STEPS_PER_PAIR] = [200, 2000];
/** By what share of its cost a move may at first make the plan worse. */
const MOST_WORSE = 0.03;
/** How many pairs are drawn in looking for a large one on some node. */
const DRAWS = 10;
/** The chances that a move is of a view chunk alone; else that it begins on the busiest node, and that it is a swap. */
const [OF_TARGET, FROM_BUSIEST, SWAP] = [0.1, 0.8, 0.5];
/** The chances that a pair takes others of its bundle along, that each of those comes, and that the view chunks do. */
const [WITH_OTHERS, EACH_OTHER, WITH_TARGETS] = [0.7, 0.8, 0.5];

export function searchLocally(plan: Plan, load: ClusterLoad): void {
  const pairCount = sumOf(plan.bundles, ({ pairs }) => pairs.length);
  const { peak, steps: start, cost: firstCost } = load;
  const mostSteps = Math.min(MOST_STEPS_PER_PAIR * pairCount, (MOST_SHARE * peak) / SECONDS_PER_STEP);
  const stepsWith = (gain: number): number => Math.min(mostSteps, (FIRST_SHARE * peak + gain) / SECONDS_PER_STEP);
  if (stepsWith(0) <= LEAST_STEPS_PER_PAIR * pairCount) return;
  const moves = new RandomMoves(plan, load);
  let cost = firstCost;
  let best = { cost, restore: remember(plan, load) };
  for (let left = 1; left > 0; left = 1 - (load.steps - start) / stepsWith(firstCost - best.cost)) {
    moves.make();
    const tried = load.cost;
    if (tried <= cost * (1 + MOST_WORSE * left * moves.random())) cost = tried;
    else moves.undo();
    const isBest = cost < best.cost;
    if (isBest) best = { cost, restore: remember(plan, load) };
    load.steps += (load.nodeCount + (isBest ? pairCount : 0)) / READS_PER_STEP;
  }
  best.restore();
}

interface Member {
  readonly bundle: Bundle;
  readonly pair: ChunkPair;
}

class RandomMoves {
  readonly random = seededRandom(1);
  private readonly members: readonly Member[];
  private undos: (() => void)[] = [];

  constructor(
    private readonly plan: Plan,
    private readonly load: ClusterLoad,
  ) {
    this.members = plan.bundles.flatMap((bundle) => bundle.pairs.map((pair) => ({ bundle, pair })));
  }

  make(): void {
    const { load, random } = this;
    const { nodeCount, peak } = load;
    this.undos = [];
    const busiest = upTo(nodeCount).findIndex((node) => load.of(node) === peak);
    const first = random() < FROM_BUSIEST ? this.largeOn(busiest) : this.pick(this.members);
    const from = first.pair.node;
    const to = (from + 1 + randomInteger(random, nodeCount - 1)) % nodeCount;
    if (random() < OF_TARGET && this.plan.targets.length > 0) {
      this.shiftTarget(this.pick(this.plan.targets), to);
      return;
    }
    const second = random() < SWAP && this.largeOn(to);
    this.shift(first, to);
    if (second) this.shift(second, from);
  }

  /** Takes the last move back. */
  undo(): void {
    for (const undo of this.undos.reverse()) undo();
  }

  private shift({ bundle, pair: own }: Member, node: number): void {
    const { load, random } = this;
    const from = own.node;
    const hasCompany = random() < WITH_OTHERS;
    for (const pair of bundle.pairs) {
      if (pair !== own && !(hasCompany && pair.node === from && random() < EACH_OTHER)) continue;
      movePair(pair, node, load);
      this.undos.push(() => movePair(pair, from, load));
    }
    if (hasCompany && random() < WITH_TARGETS) for (const target of bundle.targets) this.shiftTarget(target, node);
  }

  private shiftTarget(target: Target, node: number): void {
    const { home } = target;
    if (home === NO_NODE) return;
    moveTarget(target, node, this.load);
    this.undos.push(() => moveTarget(target, home, this.load));
  }

  /** Most likely a large pair on the node, but it may be any. */
  private largeOn(node: number): Member {
    let best = this.pick(this.members);
    for (let draw = 0; draw < DRAWS; draw++) {
      const other = this.pick(this.members);
      if (other.pair.node === node && (best.pair.node !== node || other.pair.work > best.pair.work)) best = other;
    }
    return best;
  }

  private pick<T>(items: readonly T[]): T {
    return items[randomInteger(this.random, items.length)];
  }
}
