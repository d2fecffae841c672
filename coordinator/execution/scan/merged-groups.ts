/**
 * A query's groups, as the coordinator puts them together from the nodes' partial results.
 *
 * `COUNT(DISTINCT x)` is not computed as a view keeps it, with a bag of values in each state. The nodes group by x too,
 * and here each pair of a group and an x is counted when it first comes:
 *
 *     SELECT band, COUNT(*), COUNT(DISTINCT object) … GROUP BY band
 *     nodes:   (g, A) 3   (g, B) 1  |  (g, A) 2   (r, A) 5
 *     result:  g 6 2,  r 5 1
 */
import { sumOf, upTo } from "../../../shared/base/collections.ts";
import { type AggregateCall, Aggregator, functionOf } from "../../../shared/compute/aggregates/aggregator.ts";
import { laneColumn } from "../../../shared/compute/aggregates/count.ts";
import { countDistinct } from "../../../shared/compute/aggregates/distinct.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import { emptyStates, reserve, type States } from "../../../shared/compute/aggregates/states.ts";
import { type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { isNull, numberColumn } from "../../../shared/data/columns/column.ts";
import { derivedFrame, type Frame, frameOf, sideBySide } from "../../../shared/data/columns/frame.ts";
import { KeyTable } from "../../../shared/data/columns/key-table.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { firstColumns, type Table } from "../../../shared/data/columns/table.ts";

export const NO_KEYS: Table = { columns: [], length: 1 };

/** What the nodes compute for a grouping. */
export function partialGrouping({ keys, aggregates }: Grouping): Grouping {
  const counted = aggregates
    .filter(isDistinct)
    .map(
      ({ args: [arg], filter }): Expression =>
        filter ? { kind: "case", args: [filter, arg, literal(null, arg.type)], type: arg.type } : arg,
    );
  return { keys: [...keys, ...counted], aggregates: aggregates.filter((call) => !isDistinct(call)) };
}

export class MergedGroups {
  private readonly partial: Grouping;
  private readonly aggregator: Aggregator;
  private readonly groups: Groups;
  /** For each `COUNT(DISTINCT)`: the pairs that have come, and a lane in `counts`. */
  private readonly pairs: KeyTable[];
  private readonly counts: States;

  constructor(private readonly grouping: Grouping) {
    this.partial = partialGrouping(grouping);
    this.aggregator = new Aggregator(this.partial.aggregates);
    this.groups = new Groups(this.aggregator);
    this.pairs = grouping.aggregates.filter(isDistinct).map(() => new KeyTable());
    this.counts = emptyStates(this.pairs.length, 1);
    // With no GROUP BY there is one group even when there are no rows.
    if (grouping.keys.length === 0) this.groups.intern(NO_KEYS);
  }

  get bytes(): number {
    return this.groups.bytes + sumOf(this.pairs, ({ bytes }) => bytes);
  }

  /** Takes results of the partial grouping. */
  merge(keys: Table, states: States): void {
    const { counts } = this;
    const width = this.grouping.keys.length;
    const groups = this.groups.merge(firstColumns(keys, width), states);
    reserve(counts, this.groups.size);
    for (const [lane, pairs] of this.pairs.entries()) {
      const values = keys.columns[width + lane];
      let next = pairs.size;
      const numbers = pairs.intern({
        columns: [...(width > 0 ? [numberColumn(new Float64Array(groups))] : []), values],
        length: keys.length,
      });
      for (let row = 0; row < numbers.length; row++) {
        if (numbers[row] !== next) continue;
        next++;
        if (!isNull(values, row)) counts.cells[groups[row] * counts.width + lane]++;
      }
    }
  }

  /** The keys, then the aggregates' results. */
  frame(): Frame {
    const { keys, aggregates } = this.grouping;
    const { length } = this.partial.aggregates;
    const all = allRows(this.groups.size);
    const counts = frameOf({
      columns: this.pairs.map((_, lane) => laneColumn(this.counts, lane, all)),
      length: all.length,
    });
    let [others, distincts] = [keys.length, keys.length + length];
    const places = [...upTo(keys.length), ...aggregates.map((call) => (isDistinct(call) ? distincts++ : others++))];
    const both = sideBySide(this.groups.frame(), keys.length + length, counts);
    return derivedFrame(both, (source, index, onFailure) => source.column(places[index], onFailure));
  }
}

function isDistinct(call: AggregateCall): boolean {
  return functionOf(call) === countDistinct;
}
