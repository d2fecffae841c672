/** The two ways to fill idle slots. Each takes the length of every node's slot, and returns the tasks to do in them. */
import type { Settings } from "../../catalog/index.ts";
import { type Item, knapsack } from "./knapsack.ts";
import { skyline, type Task } from "./skyline.ts";

type Fill = <T extends Item & { readonly node: number }>(slotsMs: readonly number[], tasks: readonly T[]) => T[];

/** Limits the tasks given to the scheduler, which copies a schedule for each of them. */
const MOST_OPTIONAL = 512;

/** A knapsack for each slot. */
const byKnapsack: Fill = (slotsMs, tasks) =>
  slotsMs.flatMap((slotMs, node) => {
    const own = tasks.filter((task) => task.node === node);
    return knapsack(own, slotMs);
  });

/** Online interleaving: the tasks join the real work's graph as optional tasks, in the order of their gains. */
const byInterleaving: Fill = (slotsMs, tasks) => {
  const endMs = Math.max(...slotsMs);
  const real: Task[] = [...slotsMs, 0].map((slotMs, node) => ({ node, ms: endMs - slotMs }));
  const ranked = tasks
    .filter(({ ms, node }) => ms <= slotsMs[node])
    .sort((a, b) => b.gain - a.gain)
    .slice(0, MOST_OPTIONAL);
  if (ranked.length === 0) return [];
  const optional = ranked.map(({ ms, node }) => ({ ms, node, isOptional: true }));
  const [{ placements }] = skyline([...real, ...optional], real.length, 2 * endMs);
  return ranked.filter((_, i) => placements[real.length + i]);
};

export const FILLS: Record<Settings["indexes.fill"], Fill> = { knapsack: byKnapsack, interleave: byInterleaving };
