/**
 * Some left rows seek their k nearest matches in one run after another. Each keeps a *limit*, beyond which it has no
 * need to look.
 *
 * A tree knows nothing of the join's condition, which is tested on whole blocks of pairs. So a row asks the tree for a
 * few more than k rows. If the condition leaves too few of those, it asks again for four times as many.
 */
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { briefly } from "../../../shared/base/workspace.ts";
import { rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Pace } from "../../../shared/compute/plan/pace.ts";
import { concatRows, cutRows, pickRows, RowList, sharedRows, shift } from "../../../shared/data/columns/rows.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Effort } from "../../../shared/wire/protocol/effort.ts";
import { type Collector, pairFrame, slicePairs } from "../pairs.ts";
import { BLOCK_PAIRS } from "../search.ts";
import type { NearestWalk } from "./nearest-walk.ts";
import type { Points } from "./points.ts";
import { widened } from "./tree-walk.ts";

const GROWTH = 4;
/** A step asks for at most so many rows, even if they find nothing. */
const MOST_ASKED = 16_384;
/** A walk takes as long as so many searches in strips. */
const SEARCHES_PER_WALK = 3;

/** What all the seekers of one join share. */
export interface SearchSpec {
  readonly count: number;
  /** All that a pair must meet. */
  readonly condition?: Expression;
  readonly pace: Pace;
  readonly effort: Effort;
}

/** The rows that the tree has listed something for. */
interface Asked {
  readonly indexes: RowList;
  /** For each: where its rows end in the list, and the cost up to which none is missing there. */
  readonly ends: Int32Array;
  readonly sureCosts: Float64Array;
  /** For each row in the list, the row that it was listed for. */
  readonly left: RowList;
}

export class Seeker {
  constructor(
    private readonly searchSpec: SearchSpec,
    readonly points: Points,
    /** As costs, for each of the points. */
    private readonly limits: Float64Array,
  ) {}

  /**
   * Gives `collector` the nearest matches of some of the points in the tree of `walk`, which is over `table`, and all that
   * may tie.
   */
  *search(
    walk: NearestWalk,
    table: Table,
    collector: Collector,
    picks = sharedRows(this.limits.length),
  ): Stepwise<void> {
    const { searchSpec } = this;
    let open = picks;
    for (let wanted = searchSpec.count + (searchSpec.condition ? 1 : 0); open.length > 0; wanted *= GROWTH) {
      const again = new RowList();
      const most = Math.min(open.length, MOST_ASKED);
      const asked = {
        indexes: new RowList(),
        ends: new Int32Array(most),
        sureCosts: new Float64Array(most),
        left: new RowList(),
      };
      for (let next = 0; next < open.length; ) {
        next += this.ask(walk, wanted, open.subarray(next, next + most), asked);
        searchSpec.effort.searches += SEARCHES_PER_WALK * asked.indexes.length;
        if (asked.indexes.length > 0) yield* this.decide(asked, walk, table, collector, again);
        yield;
      }
      open = again.rows;
    }
  }

  /** Lists about a block of pairs. Returns how many of the points that took. */
  private ask(walk: NearestWalk, wanted: number, open: Int32Array, { indexes, ends, sureCosts, left }: Asked): number {
    const { points, limits } = this;
    const { found } = walk;
    found.length = indexes.length = left.length = 0;
    let next = 0;
    for (; next < open.length && left.length < BLOCK_PAIRS; next++) {
      const index = open[next];
      points.start(walk, index);
      sureCosts[indexes.length] = walk.find(wanted, limits[index]);
      if (found.length === left.length) continue;
      ends[indexes.length] = found.length;
      indexes.push(index);
      while (left.length < found.length) left.push(points.rows[index]);
    }
    return next;
  }

  /** Hands on the pairs of the rows that have found enough. The others are to ask `again`. */
  private *decide(asked: Asked, walk: NearestWalk, table: Table, collector: Collector, again: RowList): Stepwise<void> {
    const { points } = this;
    const { pace, effort } = this.searchSpec;
    const [left, right] = [asked.left.rows, walk.found.rows];
    const nearest = this.nearestAmong(yield* this.passing(left, right, table), asked, walk, again);
    effort.candidates += left.length;
    effort.pairs += nearest.length;
    for (const picks of cutRows(nearest, 2 * BLOCK_PAIRS)) {
      const pairs = { left: pickRows(left, picks), right: pickRows(right, picks), count: picks.length };
      yield* pace.cut(pairFrame(points.table, table, pairs), (first, end) =>
        collector.add(points.table, table, slicePairs(pairs, first, end)),
      );
    }
  }

  private nearestAmong(
    passing: Int32Array,
    { indexes, ends, sureCosts }: Asked,
    walk: NearestWalk,
    again: RowList,
  ): Int32Array {
    const { limits } = this;
    const { count } = this.searchSpec;
    const { foundCosts, space } = walk;
    const nearest = new Int32Array(passing.length);
    let kept = 0;
    for (let i = 0, to = 0; i < indexes.length; i++) {
      const index = indexes.at(i);
      const from = to;
      while (to < passing.length && passing[to] < ends[i]) to++;
      const last = to - from < count ? Infinity : costOfRank(foundCosts, passing, from, to, count - 1);
      if (last > sureCosts[i]) {
        again.push(index);
        continue;
      }
      limits[index] = Math.min(limits[index], widened(last, space));
      for (let at = from; at < to; at++) if (foundCosts[passing[at]] <= limits[index]) nearest[kept++] = passing[at];
    }
    return nearest.subarray(0, kept);
  }

  /** Which pairs meet the condition. One for which it fails does not, as only some pairs are ever tested. */
  private *passing(left: Int32Array, right: Int32Array, table: Table): Stepwise<Int32Array> {
    const { condition, pace } = this.searchSpec;
    if (!condition) return sharedRows(left.length);
    const pairs = { left, right, count: left.length };
    const parts: Int32Array[] = [];
    yield* pace.cut(pairFrame(this.points.table, table, pairs), (from, to) => {
      const frame = pairFrame(this.points.table, table, slicePairs(pairs, from, to));
      parts.push(briefly(() => shift(rowsWhere(condition, frame, () => undefined).slice(), from)));
    });
    return concatRows(parts);
  }
}

/** Among the costs at `picks[from]` to `picks[to − 1]`. */
function costOfRank(costs: Float64Array, picks: Int32Array, from: number, to: number, rank: number): number {
  if (rank > 0) return Float64Array.from(picks.subarray(from, to), (pick) => costs[pick]).sort()[rank];
  let least = Infinity;
  for (let at = from; at < to; at++) least = Math.min(least, costs[picks[at]]);
  return least;
}
