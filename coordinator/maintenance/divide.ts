import { indexes, sumOf } from "../../shared/collections.ts";
import { bandOf } from "../../shared/runs/sort.ts";
import { type CostModel, WHOLE } from "../planner/model.ts";
import { rowsIn } from "./list-pairs.ts";
import type { JoinRound, Pair } from "./round.ts";

/** A part is at most this much of a node's fair share of the round, unless it would then take fewer seconds than these. */
const PART_SHARE = 1 / 3;
const LEAST_PART_SECONDS = 0.001;

/** Divides each large pair into parts, in each of which one band of the rows probes. So one hot chunk can keep several nodes busy. */
export function dividePairs(joins: readonly JoinRound[], { cpuPerJoinUnit, slowness }: CostModel): void {
  if (slowness.length === 1) return;
  const fairShare = sumOf(joins, ({ pairs }) => sumOf(pairs, ({ work }) => work)) / slowness.length;
  const partWork = Math.max(LEAST_PART_SECONDS / cpuPerJoinUnit, PART_SHARE * fairShare);
  for (const join of joins) {
    if (join.stride || join.probing === "stale") continue;
    join.pairs = join.pairs.flatMap((pair) =>
      pair.work > partWork ? partsOf(pair, Math.ceil(pair.work / partWork)) : pair,
    );
  }
}

/** Bands are counted in the whole piece, so each part needs all of it. */
function partsOf(pair: Pair, count: number): Pair[] {
  const { probe, work } = pair;
  const needs = pair.needs.map((need) => (need.cargo === probe.pieceCargo ? { ...need, bytes: WHOLE } : need));
  return indexes(count).flatMap((index) => {
    const share = shareOfBand(pair, index, count);
    const results = pair.results.map(({ rows, bytes }) => ({ rows, bytes: Math.ceil(bytes * share) }));
    return share > 0
      ? { ...pair, border: undefined, needs, work: work * share, results, part: [index, count] as const }
      : [];
  });
}

function shareOfBand({ border, probe: { piece } }: Pair, index: number, count: number): number {
  if (!border || !piece) return 1 / count;
  const within = (rows: Int32Array, length: number): number => {
    const [from, to] = bandOf(length, [index, count]);
    return rows.filter((row) => row >= from && row < to).length;
  };
  return (within(border.inserted, piece.run.rows) + within(border.removed, piece.run.kills)) / rowsIn(border);
}
