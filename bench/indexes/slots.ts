import { FILLS } from "../../coordinator/tuning/idle/fill.ts";
import { upperBound } from "../../coordinator/tuning/idle/knapsack.ts";
import { sumOf, upTo } from "../../shared/base/collections.ts";
import { seededRandom } from "../../shared/base/runtime/random.ts";
import { type Findings, inPercent, target } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";

const SLOTS = 1000;
const LEAST_SHARE = 0.95;

/**
 * Compares both ways to fill an idle slot with background tasks against an upper bound, for which a task may be
 * divided.
 */
export async function slots(): Promise<Findings> {
  const rows = Object.entries(FILLS).map(([name, fill]) => {
    const startMs = performance.now();
    const shares = upTo(SLOTS).map((seed) => {
      const random = seededRandom(seed);
      const slotMs = 40 + 60 * random();
      const yields = upTo(3).map(() => 1 + 4 * random());
      const tasks = upTo(120).map((task) => {
        const ms = 1 + 20 * random();
        return { node: 0, ms, gain: ms * yields[task % yields.length] };
      });
      return sumOf(fill([slotMs], tasks), ({ gain }) => gain) / upperBound(tasks, slotMs);
    });
    const worst = Math.min(...shares);
    if (name === "knapsack") target(worst >= LEAST_SHARE, `a knapsack has only ${inPercent(worst)}% of its bound`);
    return [name, inPercent(mean(shares)), inPercent(worst), (performance.now() - startMs) / SLOTS];
  });
  return {
    title: `${SLOTS} slots of 40 to 100 ms, each with 120 tasks of 1 to 21 ms from three indexes`,
    columns: ["", "mean, % of the bound", "worst", "ms to choose"],
    rows,
  };
}
