import { describe, expect, test } from "vitest";
import { ADVERSARIES, trial } from "../../../../bench/layouts/adversaries.ts";
import { greedyCost, offlineOptimum } from "../../../../bench/layouts/optimum.ts";
import { Reorganiser } from "../../../../coordinator/tuning/layouts/reorganiser.ts";
import { seededRandom } from "../../../../shared/base/runtime/random.ts";
import { Dice } from "../../../support/dice.ts";

/** In its second phase, with every counter at 0, in A. */
function begun(others, seed = 1) {
  const reorganiser = new Reorganiser("A", seededRandom(seed));
  for (const [state, expected] of Object.entries(others)) reorganiser.add(state, expected);
  reorganiser.charge(() => 1, 1);
  const charge = (costs, alpha = 2) => reorganiser.charge((state) => costs[state] ?? 0, alpha);
  return { reorganiser, charge };
}

describe("the reorganiser", () => {
  test("stays until its counter is full, then takes a state that is not, and begins a phase when all are", () => {
    const { reorganiser, charge } = begun({ B: 1, C: 1 });
    expect([charge({ A: 1, C: 1 }), reorganiser.counterOf("C")]).toEqual(["A", 1]);
    expect([charge({ A: 1, C: 1 }), reorganiser.phase]).toEqual(["B", 2]);
    expect([charge({ B: 1 }), charge({ B: 1 }), reorganiser.phase, reorganiser.counterOf("A")]).toEqual([
      "B",
      "B",
      3,
      0,
    ]);
  });

  test("keeps a new state waiting for the next phase", () => {
    const { reorganiser, charge } = begun({ B: 1 });
    reorganiser.add("new", 0);
    expect([charge({ A: 2 }), reorganiser.counterOf("new")]).toEqual(["B", undefined]);
    charge({ B: 2 });
    expect(charge({ A: 2, B: 2 })).toBe("new");
  });

  test("takes a removal as a full counter", () => {
    const { reorganiser, charge } = begun({ B: 1, C: 1 });
    charge({ B: 2 });
    reorganiser.remove("A", 2);
    expect([reorganiser.current, reorganiser.phase]).toEqual(["C", 2]);
    reorganiser.remove("C", 2);
    expect([reorganiser.current, reorganiser.phase]).toEqual(["B", 3]);
  });

  test("switches at random, but mostly to what did well in the last phase", () => {
    const picks = Array.from({ length: 400 }, (_, seed) => begun({ good: 0.2, poor: 0.4 }, seed).charge({ A: 2 }));
    const good = picks.filter((state) => state === "good").length;
    expect([good > 300, good < 390]).toEqual([true, true]);
  });

  test("never leaves the best state of a workload that does not drift", () => {
    const { charge } = begun({ B: 0.5, C: 1 });
    expect(new Set(Array.from({ length: 2000 }, () => charge({ A: 0.1, B: 0.5, C: 1 }, 10)))).toEqual(new Set(["A"]));
  });
});

describe.each(Object.keys(ADVERSARIES))("against %s", (name) => {
  test.each([
    [2, 5],
    [4, 20],
    [8, 5],
  ])("the mean cost is within 2·H(n) of the optimum (n = %i, α = %i)", (states, alpha) => {
    const { cost, optimum, bound } = trial(ADVERSARIES[name], states, alpha, 20);
    expect(cost).toBeGreaterThanOrEqual(optimum);
    expect(cost).toBeLessThanOrEqual(bound);
  });
});

test("the offline optimum is the least of all schedules, and no greedy one beats it", () => {
  for (let seed = 0; seed < 30; seed++) {
    const dice = new Dice(seed);
    const [costs, switchCosts] = [
      dice.times(6, () => dice.times(3, () => dice.int(0, 9))),
      dice.times(3, () => dice.int(1, 9)),
    ];
    const rest = (query, state) =>
      query === costs.length
        ? 0
        : Math.min(
            ...costs[query].map(
              (cost, next) => cost + (next === state ? 0 : switchCosts[next]) + rest(query + 1, next),
            ),
          );
    expect(offlineOptimum(costs, switchCosts)).toBe(rest(0, 0));
    expect(greedyCost(costs, switchCosts, 2)).toBeGreaterThanOrEqual(rest(0, 0));
  }
});
