import { isDeepStrictEqual } from "node:util";
import type { AggregateCall } from "../../../shared/aggregates/aggregation.ts";
import { AGGREGATES } from "../../../shared/aggregates/registry.ts";
import { columnAt, type Expression } from "../../../shared/expressions/expression.ts";
import { identityColumns } from "../../../shared/schema.ts";
import type { Output } from "../plan.ts";
import type { Term } from "../syntax.ts";
import type { Span } from "../text.ts";
import type { Binding, Relation, Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

/**
 * The keys and aggregates of one `SELECT`. Its terms are first bound over the scope's columns, with each aggregate as
 * a further column after them. `over` then restates them over the groups: the aggregates' and the keys' own columns.
 */
export class Grouping {
  readonly keys: Expression[] = [];
  readonly aggregates: AggregateCall[] = [];
  /** Binds terms in which aggregates may stand. */
  readonly binder: TermBinder;

  constructor(
    private readonly binding: Binding,
    private readonly scope: Scope,
  ) {
    this.binder = new TermBinder(binding, scope, (term) => this.aggregateOf(term));
  }

  /** Whether the keys fix one row of `relation`, and with it all that row's columns. */
  fixesRowOf({ plan, offset }: Relation): boolean {
    if (plan.kind !== "array" || plan.array.schema.identity.kind === "duplicates") return false;
    return identityColumns(plan.array.schema).every(
      (column) => this.indexOfKey(this.scope.columns[offset + column].expression) >= 0,
    );
  }

  /** The dimensions of the arrays that are grouped by their `KEY`. */
  positions(): Output[] {
    return this.scope.relations.flatMap((relation) => {
      const { plan, offset } = relation;
      const isKeyed = plan.kind === "array" && plan.array.schema.identity.kind === "key" && this.fixesRowOf(relation);
      return isKeyed ? this.scope.columns.slice(offset, offset + plan.array.schema.dimensions.length) : [];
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
    if (!this.fixesRowOf(column.relation)) {
      this.binding.sql.refuse(
        at,
        `${column.relation.alias}.${column.name} must be in GROUP BY, or inside an aggregate`,
      );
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

  private aggregateOf(term: Term & { kind: "call" }): Expression {
    const { name, args } = term;
    const { sql } = this.binding;
    if (args.length !== 1 && name !== "COUNT") sql.refuse(term, `${name} takes one argument`);
    const argument = args.length > 0 ? new TermBinder(this.binding, this.scope).bind(args[0]) : undefined;
    const type = argument
      ? (AGGREGATES.get(name)?.resultType(argument.type) ?? sql.refuse(term, `${name} does not take ${argument.type}`))
      : "int64";
    const aggregate = { name, argument, type };
    let index = this.aggregates.findIndex((other) => isDeepStrictEqual(other, aggregate));
    if (index < 0) index = this.aggregates.push(aggregate) - 1;
    return columnAt(this.scope.columns.length + index, type);
  }
}
