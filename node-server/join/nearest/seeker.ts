/**
 * Some left rows seek their k nearest matches in one run after another. Each keeps a *limit*, beyond which it has no
 * need to look.
 *
 * A tree knows nothing of the join's condition, which is tested on whole blocks of pairs. So a row asks the tree for a
 * few more than k rows. If the condition leaves too few of those, it asks again for four times as many.
 */
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Pace } from "../../../shared/compute/plan/pace.ts";
import { concatRows, cutRows, pickRows, RowList, sharedRows, shift } from "../../../shared/data/columns/rows.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Effort } from "../../../shared/wire/protocol/effort.ts";
import { type Collector, pairFrame, slicePairs } from "../pairs.ts";
import { BLOCK_PAIRS } from "../search.ts";
import type { Points } from "./space.ts";
import { type NearestWalk, widened } from "./tree-walk.ts";

const GROWTH = 4;
/** A step asks for at most so many rows, even if they find nothing. */
const MOST_ASKED = 16_384;
/** A walk takes as long as so many searches in strips. */
const SEARCHES_PER_WALK = 3;

/** What all the seekers of one join share. */
export interface Quest {
  readonly count: number;
  /** All that a pair must meet. */
  readonly condition?: Expression;
  readonly pace: Pace;
  readonly effort: Effort;
}

/** A row that the tree has listed something for. */
interface Asked {
  readonly index: number;
  /** Where its rows end in the list, and the cost up to which none is missing there. */
  readonly end: number;
  readonly sureCost: number;
}

export class Seeker {
  constructor(
    private readonly quest: Quest,
    private readonly points: Points,
    /** As costs, for each of the points. */
    private readonly limits: Float64Array,
  ) {}

  /** Gives `collector` each row's nearest matches in the tree of `walk`, which is over `table`, and all that may tie. */
  *search(walk: NearestWalk, table: Table, collector: Collector): Stepwise<void> {
    const { points, limits, quest } = this;
    let open = sharedRows(points.rows.length);
    for (let wanted = quest.count + (quest.condition ? 1 : 0); open.length > 0; wanted *= GROWTH) {
      const again = new RowList();
      for (let next = 0; next < open.length; ) {
        const [asked, left]: [Asked[], RowList] = [[], new RowList()];
        walk.found.length = 0;
        for (const end = Math.min(open.length, next + MOST_ASKED); next < end && left.length < BLOCK_PAIRS; next++) {
          const index = open[next];
          points.start(walk, index);
          const sureCost = walk.find(wanted, limits[index]);
          if (walk.found.length === left.length) continue;
          asked.push({ index, end: walk.found.length, sureCost });
          while (left.length < walk.found.length) left.push(points.rows[index]);
        }
        quest.effort.searches += SEARCHES_PER_WALK * asked.length;
        if (asked.length > 0) yield* this.decide(asked, left.rows, walk, table, collector, again);
        yield;
      }
      open = again.rows;
    }
  }

  /** Hands on the pairs of the rows that have found enough. The others are to ask `again`. */
  private *decide(
    asked: readonly Asked[],
    left: Int32Array,
    walk: NearestWalk,
    table: Table,
    collector: Collector,
    again: RowList,
  ): Stepwise<void> {
    const { points, limits } = this;
    const { count, pace, effort } = this.quest;
    const { found, foundCosts } = walk;
    const passing = yield* this.passing(left, found.rows, table);
    const nearest = new RowList();
    let to = 0;
    for (const { index, end, sureCost } of asked) {
      const from = to;
      while (to < passing.length && passing[to] < end) to++;
      const last = to - from < count ? Infinity : costOfRank(foundCosts, passing, from, to, count - 1);
      if (last > sureCost) {
        again.push(index);
        continue;
      }
      limits[index] = Math.min(limits[index], widened(last, walk.space));
      for (let at = from; at < to; at++) if (foundCosts[passing[at]] <= limits[index]) nearest.push(passing[at]);
    }
    effort.candidates += left.length;
    effort.pairs += nearest.length;
    for (const picks of cutRows(nearest.rows, 2 * BLOCK_PAIRS)) {
      const pairs = { left: pickRows(left, picks), right: pickRows(found.rows, picks), count: picks.length };
      yield* pace.cut(pairFrame(points.table, table, pairs), (first, end) =>
        collector.add(points.table, table, slicePairs(pairs, first, end)),
      );
    }
  }

  /** Which pairs meet the condition. One for which it fails does not, as only some pairs are ever tested. */
  private *passing(left: Int32Array, right: Int32Array, table: Table): Stepwise<Int32Array> {
    const { condition, pace } = this.quest;
    if (!condition) return sharedRows(left.length);
    const pairs = { left, right, count: left.length };
    const parts: Int32Array[] = [];
    yield* pace.cut(pairFrame(this.points.table, table, pairs), (from, to) => {
      const frame = pairFrame(this.points.table, table, slicePairs(pairs, from, to));
      parts.push(shift(rowsWhere(condition, frame, () => undefined).slice(), from));
    });
    return concatRows(parts);
  }
}

/** Among the costs at `picks[from]` to `picks[to − 1]`. */
function costOfRank(costs: readonly number[], picks: Int32Array, from: number, to: number, rank: number): number {
  if (rank > 0) return Float64Array.from(picks.subarray(from, to), (pick) => costs[pick]).sort()[rank];
  let least = Infinity;
  for (let at = from; at < to; at++) least = Math.min(least, costs[picks[at]]);
  return least;
}
