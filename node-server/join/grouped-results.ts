import { Aggregation } from "../../shared/aggregates/aggregation.ts";
import { Groups } from "../../shared/aggregates/groups.ts";
import { emptyStates, gatherStates } from "../../shared/aggregates/states.ts";
import { groupBy, sumOf } from "../../shared/collections.ts";
import { hashRows } from "../../shared/columns/hash.ts";
import { rowsByLabel } from "../../shared/columns/rows.ts";
import { concatTables, type Table, takeRows } from "../../shared/columns/table.ts";
import { encodeTable } from "../../shared/columns/to-arrow.ts";
import type { Expression } from "../../shared/expressions/expression.ts";
import type { CopyRef, Delivery, Operand, ViewWork } from "../../shared/protocol/messages.ts";
import type { Pairs } from "../../shared/shapes/shape.ts";
import type { Run } from "../store/run.ts";
import { NO_RUN } from "../views/view-copy.ts";
import { type Collector, pairFrame } from "./matcher.ts";
import type { Results } from "./results.ts";

class GroupCollector implements Collector {
  readonly groups: Groups;

  constructor(
    aggregation: Aggregation,
    private readonly keys: readonly Expression[],
    readonly sign: 1 | -1,
  ) {
    this.groups = new Groups(aggregation);
  }

  add(left: Table, right: Table, pairs: Pairs): void {
    this.groups.addRows(pairFrame(left, right, pairs), this.keys);
  }
}

/** Some groups of one collector that fall in one bucket. */
interface Share {
  readonly target: CopyRef;
  readonly collector: GroupCollector;
  readonly rows: Int32Array;
}

/** The general path: pairs are grouped by hashing their keys, and each group goes to the home of its bucket. */
export class GroupedResults implements Results {
  readonly forRemoved: GroupCollector;
  private readonly gained: GroupCollector;

  constructor(private readonly work: ViewWork) {
    const aggregation = new Aggregation(work.spec.aggregates);
    this.gained = new GroupCollector(aggregation, work.spec.keys, 1);
    this.forRemoved = new GroupCollector(aggregation, work.spec.keys, -1);
  }

  forProbe(): Collector {
    return this.gained;
  }

  forStored(_operand: Operand, _run: Run, sign: 1 | -1): Collector {
    return sign === 1 ? this.gained : this.forRemoved;
  }

  finish(): Map<number, Delivery> {
    const { buckets } = this.work;
    const shares = [this.gained, this.forRemoved].flatMap((collector) => {
      // The hash's high bits, as the low ones pick the slot in each bucket's own table.
      const labels = hashRows(collector.groups.keys).map((hash) => (hash >>> 24) % buckets.length);
      return rowsByLabel(labels, buckets.length).flatMap((rows, bucket): Share[] => {
        const target = buckets[bucket];
        return target && rows.length > 0 ? [{ target, collector, rows }] : [];
      });
    });
    return new Map(
      [...groupBy(shares, (share) => share.target.home)].map(([node, own]) => [node, this.deliveryOf(own)]),
    );
  }

  private deliveryOf(shares: readonly Share[]): Delivery {
    const states = emptyStates(
      this.gained.groups.states.width,
      sumOf(shares, ({ rows }) => rows.length),
    );
    let start = 0;
    const parts = shares.map(({ target, collector, rows }) => {
      gatherStates(collector.groups.states, rows, states, start);
      start += rows.length;
      return { copy: target.copy, run: NO_RUN, runRows: 0, sign: collector.sign, count: rows.length };
    });
    const keys = concatTables(shares.map(({ collector, rows }) => takeRows(collector.groups.keys, rows)));
    return { view: this.work.view, parts, states, groups: { keys: encodeTable(keys) } };
  }
}
