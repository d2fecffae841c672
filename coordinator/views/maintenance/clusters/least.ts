import { type AggregateCall, Aggregator } from "../../../../shared/compute/aggregates/aggregator.ts";
import { cloneStates, emptyStates, type States } from "../../../../shared/compute/aggregates/states.ts";
import { call, columnAt } from "../../../../shared/compute/expressions/expression.ts";
import { isNull } from "../../../../shared/data/columns/column.ts";
import { frameOf, materialize } from "../../../../shared/data/columns/frame.ts";
import { compareRows, type SortKey } from "../../../../shared/data/columns/order.ts";
import { pickColumns, type Table } from "../../../../shared/data/columns/table.ts";
import type { Field } from "../../../../shared/data/types.ts";
import type { Clustering } from "../../../sql/index.ts";

/**
 * The *entries* of the rows of a clustered array. Each call of `CLUSTER_MIN` has one: its value, after what that is ranked
 * by, if anything. A row has entries of its own, and those that are least in its cluster.
 */
export class Entries {
  private readonly aggregator: Aggregator;
  /** For each call, the order of its columns among the entries. */
  private readonly orders: readonly (readonly SortKey[])[];
  private readonly ownColumns: readonly number[];

  constructor(
    private readonly clustering: Clustering,
    fields: readonly Field[],
  ) {
    this.ownColumns = clustering.ranked.flat();
    let end = 0;
    this.orders = clustering.ranked.map((own) =>
      own.map(() => ({ column: end++, descending: false, nullsFirst: false })),
    );
    const calls = this.orders.flatMap((order): AggregateCall[] => {
      const [by, value] = order.map(({ column }) => columnAt(column, fields[this.ownColumns[column]].type));
      if (!value) return [{ name: "MIN", args: [by], type: by.type }];
      const filter = call("NOT", [call("IS NULL", [value], "bool")], "bool");
      return [
        { name: "MIN", args: [by], filter, type: by.type },
        { name: "ARG_MIN", args: [value, by], type: value.type },
      ];
    });
    this.aggregator = new Aggregator(calls);
  }

  own(rows: Table): Table {
    return pickColumns(rows, this.ownColumns);
  }

  least({ columns, length }: Table): Table {
    return { columns: columns.slice(this.clustering.component + 1), length };
  }

  /** Whether row i of `a` has all the entries of row j of `b`. */
  areSame(a: Table, i: number, b: Table, j: number): boolean {
    return this.orders.every((order) => compareRows(order, a, i, b, j) === 0);
  }

  /** For each of the rows: whether one of the least entries of its cluster is its own. */
  suppliersAmong(rows: Table): (row: number) => boolean {
    const [own, least] = [this.own(rows), this.least(rows)];
    return (row) =>
      this.orders.some(
        (order) => !isNull(least.columns[order[0].column], row) && compareRows(order, own, row, least, row) === 0,
      );
  }

  tally(clusters: number): Least {
    return new Least(this.aggregator, this.ownColumns.length, emptyStates(this.aggregator.width, clusters));
  }
}

/** The least entries so far, for each of some clusters. */
export class Least {
  constructor(
    private readonly aggregator: Aggregator,
    private readonly width: number,
    private readonly states: States,
  ) {}

  add(entries: Table, clusters: Int32Array): this {
    if (entries.length > 0) this.aggregator.add(this.states, frameOf(entries), clusters);
    return this;
  }

  copy(): Least {
    return new Least(this.aggregator, this.width, cloneStates(this.states));
  }

  of(clusters: Int32Array): Table {
    return materialize(this.aggregator.frame(this.states, clusters), this.width);
  }
}
