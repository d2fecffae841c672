/**
 * Stages 1 and 2 as a mixed-integer program, whose optimum is the yardstick of the heuristics. No batch waits for a
 * solver.
 */
import { entryOf, upTo } from "../../shared/base/collections.ts";
import { NO_NODE } from "../catalog/index.ts";
import { type Cargo, type ChunkPair, type CostModel, joinSeconds, type Need, type Target } from "./model.ts";

/** A sum of variables, each times its factor. */
export type Sum = Map<string, number>;

/** Minimise `OBJECTIVE`, with every variable at least 0. */
export interface Program {
  readonly atMostZero: readonly Sum[];
  /** Of each of these lists of binary variables, just one is 1. */
  readonly choices: readonly (readonly string[])[];
}

/** The largest load on any node, in milliseconds, as seconds are too near a solver's tolerances. */
export const OBJECTIVE = "peak";

/** Leaves out that a node sums up its results for the same rows, as that is not linear. */
export function programOf(pairs: readonly ChunkPair[], targets: readonly Target[], costs: CostModel): Program {
  const nodes = upTo(costs.slowness.length);
  const [cpu, sent, received] = [0, 1, 2].map(() => nodes.map((): Sum => new Map([[OBJECTIVE, -1]])));
  const bounds: Sum[] = [];
  const add = (sum: Sum, variable: string, seconds: number): unknown =>
    sum.set(variable, (sum.get(variable) ?? 0) + 1000 * seconds);
  const compute = (node: number, variable: string, seconds: number): unknown =>
    add(cpu[node], variable, seconds * costs.slowness[node]);
  const move = (link: Sum[], node: number, variable: string, bytes: number): void => {
    add(link[node], variable, bytes * costs.networkPerByte[node]);
    compute(node, variable, bytes * costs.cpuPerByte);
  };
  /** `variable` is at least `more` less `less`. */
  const bound = (variable: string, more: string, less?: string): unknown =>
    bounds.push(new Map([[more, 1], [variable, -1], ...(less ? [[less, -1] as const] : [])]));

  const fetches = new Map<Cargo, string[]>();
  const choices: string[][] = [];
  const bring = (cargo: Cargo, node: number, variable: string, bytes: number): void => {
    move(received, node, variable, bytes);
    if (cargo.home !== NO_NODE) move(sent, cargo.home, variable, bytes);
  };
  /** If `choice` is made, the node is brought the whole cargo, or else the excerpt. */
  const need = (needs: readonly Need[], node: number, choice: string): void => {
    for (const [n, { cargo, bytes }] of needs.entries()) {
      if (cargo.home === node) continue;
      const whole = entryOf(fetches, cargo, () => nodes.map((each) => `whole_${fetches.size}_${each}`))[node];
      if (bytes >= cargo.traffic.capOn(node)) {
        bound(whole, choice);
        continue;
      }
      bound(`excerpt_${n}_${choice}`, choice, whole);
      bring(cargo, node, `excerpt_${n}_${choice}`, bytes);
      if (!choices.some(([name]) => name === whole)) choices.push([whole, `not_${whole}`]);
    }
  };
  const homes = new Map(targets.map((target, t) => [target, nodes.map((node) => `home_${t}_${node}`)]));
  for (const [{ needs }, variables] of homes) for (const node of nodes) need(needs, node, variables[node]);

  const joins = pairs.map(({ needs, work, results }, p) =>
    nodes.map((node) => {
      const join = `join_${p}_${node}`;
      need(needs, node, join);
      compute(node, join, joinSeconds(work, costs));
      for (const [r, { rows, bytes }] of results.entries()) {
        const home = homes.get(rows.target)?.[node] ?? "";
        const [out, into] = [`out_${p}_${r}_${node}`, `in_${p}_${r}_${node}`];
        bound(out, join, home);
        bound(into, home, join);
        move(sent, node, out, bytes);
        move(received, node, into, bytes);
        compute(node, home, bytes * costs.cpuPerMergedByte);
      }
      return join;
    }),
  );
  for (const [cargo, variables] of fetches)
    for (const node of nodes) if (node !== cargo.home) bring(cargo, node, variables[node], cargo.traffic.capOn(node));
  return { atMostZero: [...cpu, ...sent, ...received, ...bounds], choices: [...joins, ...homes.values(), ...choices] };
}
