/**
 * Hard sequences of query costs for the reorganiser, in which a state is a layout and α is the cost of a switch.
 * No sequence depends on the reorganiser's random choices, as its guarantee assumes.
 */
import { harmonic, Reorganiser } from "../../coordinator/tuning/layouts/reorganiser.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { type Random, randomInteger, seededRandom } from "../../shared/base/runtime/random.ts";
import { offlineOptimum } from "./optimum.ts";

const QUERIES = 3000;

/** Each state's cost for one query. A state whose cost is infinite does not exist then. */
type Adversary = (states: number, alpha: number, random: Random) => (query: number) => number[];

export const ADVERSARIES: Record<string, Adversary> = {
  "random costs": (states, _, random) => () => upTo(states).map(random),
  "a favourite that drifts": (states, alpha) => (query) =>
    upTo(states).map((state) => (state === Math.floor(query / (30 * alpha)) % states ? 0.05 : 0.9)),
  "one state at a time, at random"(states, alpha, random) {
    const victims = upTo(QUERIES).map(() => randomInteger(random, states));
    return (query) => upTo(states).map((state) => Number(state === victims[Math.floor(query / alpha)]));
  },
  // The reorganiser leaves a state once its costs add up to α, and starts a new phase when all states' have.
  // These two begin each phase by charging the state in which it must have ended the last one.
  "the last refuge first": (states, alpha) => (query) =>
    turnsAway(query, states, alpha).map((turns) => Number(turns === 0)),
  "the same, with the next to fill as a bait": (states, alpha) => (query) =>
    turnsAway(query, states, alpha).map((turns) => (turns === 0 ? 1 : turns === 1 ? 0 : 0.03)),
  "states that come and go"(states, alpha, random) {
    const absent = upTo(QUERIES).map(() => 1 + randomInteger(random, states - 1));
    return (query) =>
      upTo(states).map((state) => {
        if (state === absent[Math.floor(query / (7 * alpha))]) return Infinity;
        return Number(state === Math.floor(query / alpha) % states || (state === 0 && query % 2 === 0));
      });
  },
};

/**
 * For each state, in how many turns of α queries it is filled. The states take their turns forwards and then backwards.
 */
function turnsAway(query: number, states: number, alpha: number): number[] {
  const turn = Math.floor(query / alpha) % (2 * states);
  return upTo(states).map((state) => (turn < states ? state - turn : 2 * states - 1 - state - turn));
}

/** The reorganiser's mean cost over some seeds, the mean offline optimum, and the most that the guarantee allows. */
export function trial(adversary: Adversary, states: number, alpha: number, seeds: number) {
  const runs = upTo(seeds).map((seed) => {
    const costs = upTo(QUERIES).map(adversary(states, alpha, seededRandom(-seed - 1)));
    const optimum = offlineOptimum(costs, new Array(states).fill(alpha));
    return { cost: play(costs, alpha, seededRandom(seed)), optimum };
  });
  const [cost, optimum] = [sumOf(runs, (run) => run.cost) / seeds, sumOf(runs, (run) => run.optimum) / seeds];
  // The constant allows for the first phase, the last, and one in which favouring cheap states went wrong.
  return { cost, optimum, bound: 2 * harmonic(states) * optimum + 2 * alpha * (2 * harmonic(states) + states) };
}

function play(costs: readonly number[][], alpha: number, random: Random): number {
  const reorganiser = new Reorganiser(0, random);
  const known = new Set([0]);
  let total = 0;
  const pay = (act: () => unknown): void => {
    const before = reorganiser.current;
    act();
    if (reorganiser.current !== before) total += alpha;
  };
  for (const own of costs) {
    for (const [state, cost] of own.entries()) {
      if (cost < Infinity && !known.has(state)) reorganiser.add(state, cost);
      if (cost < Infinity) known.add(state);
    }
    for (const state of known)
      if (own[state] === Infinity && known.delete(state)) pay(() => reorganiser.remove(state, alpha));
    pay(() => reorganiser.charge((state) => own[state], alpha));
    total += own[reorganiser.current];
  }
  return total;
}
