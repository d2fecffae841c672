import { sumOf } from "../../../shared/base/collections.ts";
import { partOfRow } from "../../../shared/data/runs/sort.ts";
import { type CostModel, WHOLE } from "../../planner/index.ts";
import type { JoinRound, Pair } from "./pairs.ts";

/** A part is at most `PART_SHARE` of a node's fair share of the round, but no shorter than `LEAST_PART_SECONDS`. */
const PART_SHARE = 1 / 3;
const LEAST_PART_SECONDS = 0.001;

/**
 * Divides each large pair into parts, in each of which some of the rows probe. So one hot chunk can keep several nodes
 * busy.
 */
export function dividePairs(joins: readonly JoinRound[], { cpuPerJoinUnit, slowness }: CostModel): void {
  if (slowness.length === 1) return;
  const fairShare = sumOf(joins, ({ pairs }) => sumOf(pairs, ({ work }) => work)) / slowness.length;
  const partWork = Math.max(LEAST_PART_SECONDS / cpuPerJoinUnit, PART_SHARE * fairShare);
  for (const join of joins) {
    if (join.stride || join.probing === "stale" || join.pairs.every(({ work }) => work <= partWork)) continue;
    join.pairs = join.pairs.flatMap((pair) =>
      pair.work > partWork && !pair.pinnedTo ? divided(pair, Math.ceil(pair.work / partWork)) : pair,
    );
  }
}

/** A part's rows are picked by their offsets in the whole chunk delta, so each part needs all of the chunk delta. */
function divided(pair: Pair, count: number): Pair[] {
  const { probe, work, guessed: whole } = pair;
  const needs = pair.needs.map((need) => (need.cargo === probe.chunkDeltaCargo ? { ...need, bytes: WHOLE } : need));
  return fractionsOf(pair, count).flatMap((share, index) => {
    if (share === 0) return [];
    const guessed = { work: whole.work * share, pairs: whole.pairs * share, probes: whole.probes * share };
    const results = pair.results.map(({ rows, bytes }) => ({ rows, bytes: Math.ceil(bytes * share) }));
    return { ...pair, border: undefined, needs, work: work * share, guessed, results, part: [index, count] as const };
  });
}

function fractionsOf({ border, probe: { chunkDelta } }: Pair, count: number): number[] {
  if (!border || !chunkDelta) return new Array(count).fill(1 / count);
  const shares = new Array<number>(count).fill(0);
  for (const { search, table } of [chunkDelta.inserted ?? [], chunkDelta.removed ?? []].flat())
    for (const row of search.rows(border.boxes)) shares[partOfRow(row, table.length, count)] += 1 / border.rows;
  return shares;
}
