/**
 * A query's groups, as the coordinator puts them together from the nodes' partial results.
 *
 * `COUNT(DISTINCT x)` is not computed as a view keeps it, with a bag of values in each state. The nodes group by x too,
 * and here each pair of a group and an x is counted once:
 *
 *     SELECT band, COUNT(*), COUNT(DISTINCT object) … GROUP BY band
 *     nodes:   (g, A) 3   (g, B) 1  |  (g, A) 2   (r, A) 5
 *     result:  g 6 2,  r 5 1
 */
import { sumOf, upTo } from "../../../shared/base/collections.ts";
import { type AggregateCall, Aggregator, functionOf } from "../../../shared/compute/aggregates/aggregator.ts";
import { countDistinct } from "../../../shared/compute/aggregates/distinct.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import type { States } from "../../../shared/compute/aggregates/states.ts";
import { onlyIf } from "../../../shared/compute/expressions/expression.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { type Column, numberColumn } from "../../../shared/data/columns/column.ts";
import { derivedFrame, type Frame, frameOf, sideBySide } from "../../../shared/data/columns/frame.ts";
import { firstColumns, type Table } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../cluster/index.ts";
import { DistinctValues, type Fits } from "./distinct-values.ts";

export const NO_KEYS: Table = { columns: [], length: 1 };

/** What the nodes compute for a grouping. */
export function partialGrouping({ keys, aggregates }: Grouping): Grouping {
  const counted = aggregates.filter(isDistinct).map(({ args: [arg], filter }) => (filter ? onlyIf(filter, arg) : arg));
  return { keys: [...keys, ...counted], aggregates: aggregates.filter((call) => !isDistinct(call)) };
}

export class MergedGroups {
  private readonly partial: Grouping;
  private readonly aggregator: Aggregator;
  private readonly groups: Groups;
  /** One for each `COUNT(DISTINCT)`. */
  private readonly values: DistinctValues[];

  constructor(
    private readonly grouping: Grouping,
    job: Job,
  ) {
    this.partial = partialGrouping(grouping);
    this.aggregator = new Aggregator(this.partial.aggregates);
    this.groups = new Groups(this.aggregator);
    this.values = grouping.aggregates.filter(isDistinct).map(() => new DistinctValues(job));
    // With no GROUP BY there is one group even when there are no rows.
    if (grouping.keys.length === 0) this.groups.intern(NO_KEYS);
  }

  get groupBytes(): number {
    return this.groups.bytes;
  }

  get valueBytes(): number {
    return sumOf(this.values, ({ bytes }) => bytes);
  }

  /** Takes results of the partial grouping. */
  merge(keys: Table, states: States): void {
    const width = this.grouping.keys.length;
    const groups = this.groups.merge(firstColumns(keys, width), states);
    for (const [i, values] of this.values.entries()) {
      const numbers = width > 0 ? [numberColumn(new Float64Array(groups))] : [];
      values.add({ columns: [keys.columns[width + i], ...numbers], length: keys.length });
    }
  }

  async spillValues(): Promise<void> {
    for (const values of this.values) await values.spill();
  }

  /** The keys, then the aggregates' results. */
  async frame(fits: Fits): Promise<Frame> {
    const { keys, aggregates } = this.grouping;
    const { length } = this.partial.aggregates;
    const columns: Column[] = [];
    for (const values of this.values) {
      const own = new Float64Array(this.groups.size);
      await values.forEach(fits, (group) => own[group]++);
      columns.push(numberColumn(own));
    }
    const counts = frameOf({ columns, length: this.groups.size });
    let [others, distincts] = [keys.length, keys.length + length];
    const places = [...upTo(keys.length), ...aggregates.map((call) => (isDistinct(call) ? distincts++ : others++))];
    const both = sideBySide(this.groups.frame(), keys.length + length, counts);
    return derivedFrame(both, (source, index, onFailure) => source.column(places[index], onFailure));
  }
}

function isDistinct(call: AggregateCall): boolean {
  return functionOf(call) === countDistinct;
}
