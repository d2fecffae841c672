import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { STRING_AGG } from "../../../shared/compute/windows/window.ts";
import type { Output } from "../plan.ts";
import type { Select, TermOf } from "../syntax.ts";
import type { Span } from "../text.ts";
import { traitsOf } from "../traits.ts";
import { bindAggregateCall } from "./aggregate-call.ts";
import type { Binding } from "./binding.ts";
import type { Clusters } from "./clusters.ts";
import { OUTER, type Relation, type Scope } from "./scope.ts";
import { type Extras, TermBinder } from "./terms.ts";
import { bindOrder, bindWindow, joinedInGroup } from "./windows.ts";

/**
 * The keys and aggregates of one `SELECT`. Its terms are first bound over the scope's columns, with each aggregate as
 * a further column after them. `over` then restates them over the groups: the keys' columns, and then the aggregates'.
 *
 * Over an array with the columns x and v, in `SELECT SUM(v) + x … GROUP BY x`, the item is first `#2 + #0`. Over the
 * groups, whose columns are x and SUM(v), it is `#1 + #0`.
 */
export class Grouping {
  readonly keys: Expression[] = [];
  readonly aggregates: AggregateCall[] = [];
  /** Indexes into `aggregates` by their outlines, so that a new aggregate is compared only with similar ones. */
  private readonly byOutline = new Map<string, number[]>();

  constructor(
    private readonly binding: Binding,
    private readonly scope: Scope,
    private readonly subqueries: Pick<Extras, "onSubquery">,
    private readonly clusters?: Clusters,
  ) {}

  /** Binds terms in which aggregates may stand, and the names of the items `named`. */
  binder(named: readonly Output[] = [], onWindow?: Extras["onWindow"]): TermBinder {
    const onAggregate = (term: TermOf<"call">): Expression => this.aggregateOf(term);
    return new TermBinder(this.binding, this.scope, { ...this.subqueries, onAggregate, onWindow, named });
  }

  /** The same for terms in which window functions may stand too, which may name one of `windows`. */
  windowBinder(windows: Select["windows"], named: readonly Output[] = []): TermBinder {
    return this.binder(named, (term, over) => {
      const inner = this.binder(named);
      if (term.orderBy && term.name === STRING_AGG)
        inner.refuse(term, "over a window, STRING_AGG takes the ORDER BY of that window");
      return bindWindow(term, over, windows, inner, () => bindAggregateCall(term, inner));
    });
  }

  /** The keys that fix one row of `relation`, and with it all that row's columns, if any do. */
  keysFixing({ plan, offset, isPadded }: Relation): number[] | undefined {
    const { identity, nullable } = traitsOf(plan);
    const keys = identity?.map((column) => this.indexOfKey(this.scope.columns[offset + column].expression));
    // After an outer join, a row with NULL for its identity could not be told from no row.
    const isAmbiguous =
      (isPadded || (offset > 0 && nullable.every(Boolean))) && identity?.every((column) => nullable[column]);
    return keys?.includes(-1) || isAmbiguous ? undefined : keys;
  }

  /** The dimensions of the arrays and views that are grouped by their identity. */
  positions(): Output[] {
    return this.scope.columns.filter(
      ({ name, relation }, column) =>
        name !== "" && this.scope.dimensionAt(column) && this.keysFixing(relation) !== undefined,
    );
  }

  /** The keys that do not follow from others. */
  identity(): number[] {
    return this.keys.flatMap((key, index) => {
      const { relation, isHidden } = (key.kind === "column" && this.scope.columns.at(key.index)) || {};
      const fixing = relation && this.keysFixing(relation);
      return !fixing || isHidden || fixing.includes(index) ? [index] : [];
    });
  }

  addKey(key: Expression): void {
    if (this.indexOfKey(key) < 0) this.keys.push(key);
  }

  /** Checks that `expression` has one value in each group. A column that the keys fix becomes a key itself. */
  admit(expression: Expression, at: Span): void {
    if (expression.kind === "literal" || this.indexOfKey(expression) >= 0) return;
    if (expression.kind !== "column") {
      for (const arg of expression.args) this.admit(arg, at);
      return;
    }
    const column = this.scope.columns.at(expression.index);
    if (!column) return;
    if (column.isHidden || !this.keysFixing(column.relation)) {
      const name = column.isHidden
        ? isDeepStrictEqual(column.expression, column.relation.rank)
          ? "NEAREST_RANK"
          : "DISTANCE"
        : `${column.relation.alias}.${column.name}`;
      this.binding.sql.refuse(at, `${name} must be in GROUP BY, or inside an aggregate`);
    }
    this.keys.push(expression);
  }

  /** An admitted expression, over the keys and then the aggregates. To be called once all have been admitted. */
  over(expression: Expression): Expression {
    const key = this.indexOfKey(expression);
    if (key >= 0) return columnAt(key, expression.type);
    if (expression.kind === "literal" || (expression.kind === "column" && expression.index >= OUTER)) return expression;
    if (expression.kind === "column")
      return columnAt(this.keys.length + expression.index - this.scope.columns.length, expression.type);
    return { ...expression, args: expression.args.map((arg) => this.over(arg)) };
  }

  private indexOfKey(expression: Expression): number {
    return this.keys.findIndex((key) => isDeepStrictEqual(key, expression));
  }

  private aggregateOf(term: TermOf<"call">): Expression {
    const aggregate = this.clusters?.callFor(term) ?? this.callOf(term);
    const { name, args, filter, type } = aggregate;
    const alike = entryOf(this.byOutline, [name, ...args.map(outlineOf), filter && outlineOf(filter)].join(), () => []);
    let index = alike.find((other) => isDeepStrictEqual(this.aggregates[other], aggregate));
    if (index === undefined) alike.push((index = this.aggregates.push(aggregate) - 1));
    checkLimit(this.aggregates.length, "columns", "the number of aggregates in a SELECT");
    return columnAt(this.scope.columns.length + index, type);
  }

  private callOf(term: TermOf<"call">): AggregateCall {
    const binder = new TermBinder(this.binding, this.scope, this.subqueries);
    const [call, order] = [bindAggregateCall(term, binder), bindOrder(term.orderBy, binder)];
    // No other aggregate depends on the order of its rows.
    return call.name === STRING_AGG ? joinedInGroup(call, order) : call;
  }
}

/** A short text that is the same for equal expressions, and seldom the same for different ones. */
function outlineOf(expression: Expression): string {
  if (expression.kind === "column") return `#${expression.index}`;
  return expression.kind === "literal" ? String(expression.value).slice(0, 32) : `(${expression.args.map(outlineOf)})`;
}
