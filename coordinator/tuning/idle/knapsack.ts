/**
 * Chooses the tasks for one slot. An item's *yield* is its gain for each millisecond. Going by yield alone can waste
 * room: in a slot of 10 ms, an item of 6 ms that gains 7 has the best yield, but two of 5 ms that gain 5 each gain more
 * together.
 */
import solver from "javascript-lp-solver";
import { sumOf } from "../../../shared/base/collections.ts";

export interface Item {
  readonly ms: number;
  readonly gain: number;
}

/** The solver's time doubles with each item, so it gets only those around the first that does not fit. */
const CORE_ITEMS = 12;
/**
 * The solver stops at a solution this close to the best. Its time-out is not used, as that returns fractions of items.
 */
const TOLERANCE = 0.002;

function byYield<T extends Item>(items: readonly T[], slotMs: number): T[] {
  return items.filter(({ ms }) => ms <= slotMs).sort((a, b) => b.gain * a.ms - a.gain * b.ms);
}

/** What a slot would gain if an item could be cut. No choice of whole items gains more. */
export function upperBound(items: readonly Item[], slotMs: number): number {
  let leftMs = slotMs;
  return sumOf(byYield(items, slotMs), ({ ms, gain }) => {
    const share = Math.min(1, leftMs / ms);
    leftMs -= share * ms;
    return share * gain;
  });
}

/**
 * The items that gain most in a slot, the best yield first, as the last may be preempted. Those whose yield is
 * clearly high are taken, an integer program chooses among the doubtful, and any room that is left goes to the rest.
 */
export function knapsack<T extends Item>(items: readonly T[], slotMs: number): T[] {
  const ranked = byYield(items, slotMs);
  let usedMs = 0;
  const misfit = ranked.findIndex(({ ms }) => (usedMs += ms) > slotMs);
  if (misfit < 0) return ranked;

  const from = Math.max(0, misfit - CORE_ITEMS / 2);
  const sure = ranked.slice(0, from);
  const chosen = new Set([
    ...sure,
    ...solve(ranked.slice(from, from + CORE_ITEMS), slotMs - sumOf(sure, ({ ms }) => ms)),
  ]);
  let leftMs = slotMs - sumOf(chosen, ({ ms }) => ms);
  for (const item of ranked) {
    if (chosen.has(item) || item.ms > leftMs) continue;
    chosen.add(item);
    leftMs -= item.ms;
  }
  return ranked.filter((item) => chosen.has(item));
}

/** Both amounts are scaled to about 1, as the solver's precision is absolute. */
function solve<T extends Item>(items: readonly T[], slotMs: number): T[] {
  const most = Math.max(...items.map(({ gain }) => gain)) || 1;
  const nameOf = (item: number): string => `item${item}`;
  const solution = solver.Solve({
    optimize: "gain",
    opType: "max",
    constraints: { share: { max: 1 } },
    variables: Object.fromEntries(
      items.map(({ ms, gain }, i) => [nameOf(i), { gain: gain / most, share: ms / slotMs }]),
    ),
    binaries: Object.fromEntries(items.map((_, i) => [nameOf(i), 1])),
    options: { tolerance: TOLERANCE },
  });
  return items.filter((_, i) => (solution[nameOf(i)] ?? 0) > 0.5);
}
