/**
 * When to change layout, and to which: Borodin, Linial and Saks's algorithm for metrical task systems, with a changing
 * set of states, as in Rong et al., "Dynamic Data Layout Optimization with Worst-case Guarantees". It is pure.
 *
 * A query costs the share of the data that it reads, and a switch costs α. Each state has a counter of what the queries
 * would have cost in it, which is *full* at α. When the current one is, it switches to one at random that is not. When
 * all are, a new *phase* begins, with all at 0. With α = 2, from A:
 *
 *     costs (A, B, C)   1 0 1    1 0 .5    0 1 0    0 1 1
 *     counters          1 0 1    2 0 1.5   2 1 1.5  2 2 2.5
 *                                to B or C          a new phase
 *
 * Even with hindsight a phase costs α: one either switches, or stays in a state that fills. And the state that was
 * picked among k is the next to fill with a chance of 1/k, so a phase is expected to cost at most 2α·H(n).
 *
 * That takes an even pick. Favouring what has been cheap of late does far better on real work, but can be misled. So
 * it is done only for as long as the total cost is within that bound.
 */
import { sumOf, upTo } from "../../../shared/base/collections.ts";
import type { Random } from "../../../shared/base/runtime/random.ts";

interface Counter {
  cost: number;
  queries: number;
  /** The mean cost of a query in the last phase. */
  readonly lastMean: number;
}

/** A state that is expected to cost half as much is picked 2³ times as often. */
const SHARPNESS = 3;
/** Even a query that reads nothing takes some time. */
const LEAST_COST = 0.01;

export function harmonic(count: number): number {
  return sumOf(upTo(count), (k) => 1 / (k + 1));
}

export class Reorganiser<State> {
  phase = 1;
  private counters = new Map<State, Counter>();
  /** The states that join at the next phase, each with what a query is expected to cost in it. */
  private readonly waiting = new Map<State, number>();
  /** The total cost so far, and what the bound allows for the phases so far, both in units of α. */
  private spent = 0;
  private allowed = 2;

  constructor(
    public current: State,
    private readonly random: Random,
  ) {
    this.counters.set(current, { cost: 0, queries: 0, lastMean: 1 });
  }

  /** Undefined for a state that waits for the next phase. */
  counterOf(state: State): number | undefined {
    return this.counters.get(state)?.cost;
  }

  add(state: State, expectedCost: number): void {
    this.waiting.set(state, expectedCost);
  }

  /** Removes a state, as if its counter were full from now on. At least one state must remain. */
  remove(state: State, alpha: number): void {
    this.waiting.delete(state);
    this.counters.delete(state);
    if (state === this.current) this.leave(alpha);
  }

  /**
   * Takes a query's cost in each state, and returns the state that is to serve it. `standing` is the one that the data
   * is really in, if a switch takes time.
   */
  charge(costIn: (state: State) => number, alpha: number, standing = this.current): State {
    for (const [state, counter] of this.counters) {
      counter.cost += costIn(state);
      counter.queries++;
    }
    if ((this.counterOf(this.current) ?? alpha) >= alpha) this.leave(alpha, standing);
    this.spent += costIn(this.current) / alpha;
    return this.current;
  }

  private leave(alpha: number, standing?: State): void {
    const isOver = [...this.counters.values()].every(({ cost }) => cost >= alpha);
    if (isOver) this.beginPhase();
    const isTrusted = this.spent <= this.allowed;
    const stays = isOver && isTrusted && standing !== undefined && this.counters.has(standing);
    const next = stays ? standing : this.pick(alpha, isTrusted);
    if (next !== this.current) this.spent++;
    this.current = next;
  }

  private beginPhase(): void {
    const means = [...this.counters].map(([state, { cost, queries }]) => [state, cost / queries] as const);
    this.counters = new Map(
      [...means, ...this.waiting].map(([state, lastMean]) => [state, { cost: 0, queries: 0, lastMean }]),
    );
    this.waiting.clear();
    this.allowed += 2 * harmonic(this.counters.size);
    this.phase++;
  }

  private pick(alpha: number, isWeighted: boolean): State {
    const open = [...this.counters].filter(([, { cost }]) => cost < alpha);
    const weights = open.map(([, { cost, queries, lastMean }]) => {
      const expected = (lastMean + cost) / (1 + queries);
      return isWeighted ? (alpha - cost) / (expected + LEAST_COST) ** SHARPNESS : 1;
    });
    let left = this.random() * sumOf(weights, (weight) => weight);
    return (open.find((_, i) => (left -= weights[i]) < 0) ?? open[0])[0];
  }
}
