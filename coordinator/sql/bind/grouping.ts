import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { AGGREGATES } from "../../../shared/compute/aggregates/registry.ts";
import { columnAt, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { isNumeric } from "../../../shared/data/types.ts";
import type { Output, Plan } from "../plan.ts";
import type { TermOf } from "../syntax.ts";
import type { Span } from "../text.ts";
import { traitsOf } from "../traits.ts";
import type { Clusters } from "./clusters.ts";
import type { Binding, Relation, Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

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
    /** The rows that are grouped. */
    private readonly rows: Plan,
    private readonly clusters?: Clusters,
  ) {}

  /** Binds terms in which aggregates may stand, and the names of `items`. */
  binder(items: readonly Output[] = []): TermBinder {
    return new TermBinder(this.binding, this.scope, (term) => this.aggregateOf(term), items);
  }

  /** The keys that fix one row of `relation`, and with it all that row's columns, if any do. */
  keysFixing({ plan, offset }: Relation): number[] | undefined {
    const { identity, nullable } = traitsOf(plan);
    const keys = identity?.map((column) => this.indexOfKey(this.scope.columns[offset + column].expression));
    // After a LEFT join, a row with NULL for its identity could not be told from no row.
    const isPadded = nullable.every((_, column) => traitsOf(this.rows).nullable[offset + column]);
    const isAmbiguous = isPadded && offset > 0 && identity?.every((column) => nullable[column]);
    return keys?.includes(-1) || isAmbiguous ? undefined : keys;
  }

  /** The dimensions of the arrays and views that are grouped by their identity. */
  positions(): Output[] {
    return this.scope.columns.filter(
      ({ relation }, column) => this.scope.dimensionAt(column) && this.keysFixing(relation) !== undefined,
    );
  }

  /** The keys that do not follow from others. */
  identity(): number[] {
    return this.keys.flatMap((key, index) => {
      const fixing = key.kind === "column" ? this.keysFixing(this.scope.columns[key.index].relation) : undefined;
      const isHidden = key.kind === "column" && this.scope.columns[key.index].isHidden;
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
        ? column.expression === column.relation.rank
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
    if (expression.kind === "literal") return expression;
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
    const { sql } = this.binding;
    const name = term.distinct && term.name === "COUNT" ? "count distinct" : term.name;
    const kind = must(AGGREGATES.get(name), name);
    if (term.distinct && kind.countsRepeats)
      sql.refuse(term, `${name} does not take DISTINCT; take it of a subquery with SELECT DISTINCT`);
    const two = kind.takesFraction ? "a value, and a fraction from 0 to 1" : kind.twoArguments;
    if (term.args.length !== (two ? 2 : 1) && name !== "COUNT")
      sql.refuse(term, `${name} takes ${two ? `two arguments: ${two}` : "one argument"}`);
    const binder = new TermBinder(this.binding, this.scope);
    const filter = term.filter && binder.condition(term.filter);
    const args = filter && term.args.length === 0 ? [literal(1, "int64")] : term.args.map((arg) => binder.bind(arg));
    const fraction = kind.takesFraction && { fraction: this.fractionOf(args.splice(1)[0], term.args[1]) };
    const types = args.map((arg) => arg.type);
    const type = kind.resultType(types) ?? sql.refuse(term, `${name} does not take ${types.join(", ")}`);
    return { name, args, type, ...fraction, ...(filter && { filter }) };
  }

  private fractionOf(given: Expression, at: Span): number {
    const value = given.kind === "literal" && isNumeric(given.type) ? Number(given.value ?? Number.NaN) : Number.NaN;
    return value >= 0 && value <= 1 ? value : this.binding.sql.refuse(at, "expected a constant from 0 to 1");
  }
}

/** A short text that is the same for equal expressions, and seldom the same for different ones. */
function outlineOf(expression: Expression): string {
  if (expression.kind === "column") return `#${expression.index}`;
  return expression.kind === "literal" ? String(expression.value).slice(0, 32) : `(${expression.args.map(outlineOf)})`;
}
