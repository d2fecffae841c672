import type { Profiler } from "node:inspector";
import { entryOf } from "../../shared/base/collections.ts";

export interface Cost {
  /** The time in the function itself, with what V8 has inlined into it. */
  ownMs: number;
  /** The time in the function and in all that it calls. */
  totalMs: number;
}

/**
 * What each function cost in all the profiles together, by its name and place. Waiting, and the profiler itself, are
 * left out.
 */
export function costsIn(profiles: readonly Profiler.Profile[]): Map<string, Cost> {
  const costs = new Map<string, Cost>();
  for (const { nodes, samples = [], timeDeltas = [] } of profiles) {
    const byId = new Map(nodes.map((node) => [node.id, node]));
    const ownMs = new Map<number, number>();
    for (const [i, id] of samples.entries()) ownMs.set(id, (ownMs.get(id) ?? 0) + timeDeltas[i] / 1000);
    const visit = (id: number, callers: readonly string[]): number => {
      const { callFrame, children = [] } = byId.get(id) ?? nodes[0];
      if (callFrame.functionName === "(idle)" || callFrame.url === "node:inspector") return 0;
      const name = nameOf(callFrame);
      const cost = entryOf(costs, name, () => ({ ownMs: 0, totalMs: 0 }));
      const own = ownMs.get(id) ?? 0;
      const total = children.reduce((sum, child) => sum + visit(child, [...callers, name]), own);
      cost.ownMs += own;
      if (!callers.includes(name)) cost.totalMs += total;
      return total;
    };
    visit(nodes[0].id, []);
  }
  return costs;
}

/** The place has the folder too, because several layers have files of the same name. */
function nameOf({ functionName, url, lineNumber }: Profiler.ProfileNode["callFrame"]): string {
  return `${functionName || "(anonymous)"}${url && ` ${url.replace(/.*\/(dist|node_modules)\//, "")}:${lineNumber + 1}`}`;
}
