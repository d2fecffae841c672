import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import { emptyStates, gatherStates } from "../../../shared/compute/aggregates/states.ts";
import { encodeTable } from "../../../shared/data/columns/encoding.ts";
import type { Frame } from "../../../shared/data/columns/frame.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { rowsByLabel } from "../../../shared/data/columns/rows.ts";
import { concatTables, takeRows } from "../../../shared/data/columns/table.ts";
import type { AggregationEnd, CopyRef, Delivery, Sign } from "../../../shared/wire/protocol/messages.ts";
import { NO_RUN } from "../states/view-copy.ts";
import type { Shipment, Sink } from "./deliver.ts";

/** Some groups, all gained or all lost, that fall in one bucket. */
interface Partition {
  readonly target: CopyRef;
  readonly groups: Groups;
  readonly sign: Sign;
  readonly rows: Int32Array;
}

/** Groups rows by hashing their keys, and sends each group to the home of its bucket. */
export class AggregationSink implements Sink {
  private readonly aggregator: Aggregator;
  private gained: Groups;
  private lost: Groups;

  constructor(private readonly end: AggregationEnd) {
    this.aggregator = new Aggregator(end.aggregates);
    this.gained = new Groups(this.aggregator);
    this.lost = new Groups(this.aggregator);
  }

  get heldBytes(): number {
    return this.gained.bytes + this.lost.bytes;
  }

  add(frame: Frame, sign: Sign): void {
    (sign === this.end.sign ? this.gained : this.lost).addRows(frame, this.end.keys);
  }

  ship(): Shipment[] {
    const partitions = [...this.partitionsOf(this.gained, 1), ...this.partitionsOf(this.lost, -1)];
    this.gained = new Groups(this.aggregator);
    this.lost = new Groups(this.aggregator);
    const byHome = groupBy(partitions, ({ target }) => target.home);
    return [...byHome].map(([node, own]) => ({ node, delivery: this.deliveryOf(own) }));
  }

  private partitionsOf(groups: Groups, sign: Sign): Partition[] {
    const { buckets } = this.end;
    // The hash's high bits, as the low ones pick the slot in each bucket's own table.
    const labels = hashRows(groups.keys).map((hash) => (hash >>> 24) % buckets.length);
    return rowsByLabel(labels, buckets.length).flatMap((rows, bucket) => {
      const target = buckets[bucket];
      return target && rows.length > 0 ? [{ target, groups, sign, rows }] : [];
    });
  }

  private deliveryOf(partitions: readonly Partition[]): Delivery {
    const count = sumOf(partitions, ({ rows }) => rows.length);
    const states = emptyStates(this.aggregator.width, count);
    let start = 0;
    const parts = partitions.map(({ target, groups, sign, rows }) => {
      gatherStates(groups.states, rows, states, start);
      start += rows.length;
      return { copy: target.copy, run: NO_RUN, runRows: 0, sign, count: rows.length };
    });
    const keys = concatTables(partitions.map(({ groups, rows }) => takeRows(groups.keys, rows)));
    return { aggregation: this.end.aggregation, parts, states, groups: { keys: encodeTable(keys) } };
  }
}
