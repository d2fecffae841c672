import {
  type Aggregation,
  feedsOf,
  isAggregation,
  type Join,
  type Source,
  type Stage,
  type StageOf,
} from "../stages.ts";

/** What one round of a propagation does, in this order. */
export interface Level {
  /** The materialisations that take in the changes that earlier levels left for them. */
  readonly materialisations: StageOf<"materialisation">[];
  /** The joins whose two arrays have now had all their changes. Each is the source of its stage's feed `feedIndex`. */
  readonly joins: { readonly stage: Stage; readonly feedIndex: number; readonly join: Join }[];
  /** The aggregations that have now had all their partial results. */
  readonly aggregations: Aggregation[];
  /** The clustered materialisations that it leaves changes for. Those take them, and pass them on, after the last level. */
  readonly clustered: StageOf<"materialisation">[];
}

/**
 * The rounds in which changes to some arrays reach every stage that depends on them. A join waits until both its arrays
 * have changed, so no row of before a batch ever meets one of after it. `stages` must each follow all that they read.
 *
 * With the two stages in the example of `stages.ts`, a batch to a takes two rounds. The first joins a with b. The
 * second puts those pairs in s, joins s with c, and merges the results into the aggregation.
 */
export function schedule(stages: readonly Stage[], changed: readonly number[]): Level[] {
  const levels: Level[] = [];
  const depths = new Map(changed.map((array) => [array, 0]));
  const at = (depth: number): Level => {
    while (levels.length <= depth) levels.push({ materialisations: [], joins: [], aggregations: [], clustered: [] });
    return levels[depth];
  };
  const deepest = (ids: readonly number[]): number => Math.max(...ids.map((id) => depths.get(id) ?? -Infinity));
  const depthOf = (source: Source): number => deepest(idsReadBy(source));

  at(0);
  for (const stage of stages) {
    let depth = -Infinity;
    for (const [feedIndex, { source }] of feedsOf(stage).entries()) {
      const own = depthOf(source);
      if (own >= 0 && source.kind === "pairs") at(own).joins.push({ stage, feedIndex, join: source.join });
      // A materialisation's rows go through the coordinator, and an aggregation's changes come after its merge. Either
      // takes another round.
      depth = Math.max(depth, own + Number(stage.kind === "materialisation" || source.kind === "aggregation"));
    }
    if (depth < 0) continue;
    if (stage.kind === "materialisation" && stage.clustering) {
      at(depth - 1).clustered.push(stage);
      continue;
    }
    depths.set(stage.id, depth);
    if (stage.kind === "materialisation") at(depth).materialisations.push(stage);
    if (isAggregation(stage)) at(depth).aggregations.push(stage);
  }
  return levels;
}

function idsReadBy(source: Source): readonly number[] {
  if (source.kind === "pairs") return source.join.arrays;
  if (source.kind === "aggregation") return [source.aggregation.id];
  return source.kind === "array" ? [source.array] : [];
}
