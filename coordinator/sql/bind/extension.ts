/**
 * Gives rows the columns that deferred calls stand for: a join for each lookup, and a window for each partition and order.
 *
 *     SELECT code, (SELECT COUNT(*) FROM readings r WHERE r.code = s.code) FROM stations s
 *     stations ─▶ LEFT JOIN (readings ─▶ aggregate by code) ─▶ project code, COALESCE(count, 0)
 */
import { isDeepStrictEqual } from "node:util";
import { checkLimit } from "../../../shared/base/limits.ts";
import { call, columnAt, columnsIn, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { NOT_DISTINCT } from "../equalities.ts";
import { checkExtent } from "../extent.ts";
import { plainJoin } from "../joins.ts";
import { groupedBy, type Plan } from "../plan.ts";
import { deferredIn, hasDeferred, isLookup, type Lookup, type LookupValue, type Window, windowOf } from "./deferred.ts";

export class Extension {
  private readonly base: Plan;
  private readonly lookups: {
    readonly lookup: Lookup;
    readonly keys: readonly Expression[];
    readonly offset: number;
  }[] = [];
  private readonly windows: { readonly window: Window; readonly column: Expression }[] = [];

  /** Each window is partitioned by `partition` too. */
  constructor(
    public plan: Plan,
    private readonly partition: readonly Expression[] = [],
  ) {
    this.base = plan;
  }

  /** Resolves the windows of some expressions so that those with one partition and order share an operator. */
  prepare(expressions: readonly Expression[]): void {
    const all = expressions.flatMap(deferredIn);
    const outlines = all.map(windowOf).map((window) => window && [window.partition, window.order]);
    for (const each of all) if (isLookup(each) && !deferredIn(each).some(windowOf)) this.resolve(each);
    checkLimit(all.length, "columns", "the number of subqueries and window functions in a SELECT");
    const ranks = outlines.map((outline) => outlines.findIndex((other) => isDeepStrictEqual(other, outline)));
    for (const i of [...all.keys()].sort((a, b) => ranks[a] - ranks[b])) this.resolve(all[i]);
  }

  /** `expression` over `plan`, which gains what that needs. A row for which `required` finds nothing may be left out. */
  resolve(expression: Expression, required?: Expression): Expression {
    if (!("args" in expression) || !hasDeferred(expression)) return expression;
    const own = { ...expression, args: expression.args.map((arg) => this.resolve(arg, required)) };
    if (isLookup(own)) return this.lookUp(own, expression === required);
    const window = windowOf(own);
    return window ? this.compute(window) : own;
  }

  private lookUp({ lookup, args: keys, column, type }: LookupValue, isRequired: boolean): Expression {
    let known = this.lookups.find((each) => each.lookup === lookup && isDeepStrictEqual(each.keys, keys));
    if (!known) {
      const { plan, base } = this;
      const offset = plan.fields.length;
      const outer = keys.flatMap(columnsIn).every((index) => index < base.fields.length) ? base : plan;
      const rows = lookup.rows((count) => groupedBy(outer, keys.slice(0, count)));
      const equalities = keys.map((key, i) =>
        call(i < lookup.nullableKeys ? NOT_DISTINCT : "=", [key, columnAt(offset + i, rows.fields[i].type)], "bool"),
      );
      // With no keys there is always one row.
      this.plan = { ...plainJoin(plan, rows, equalities, keys.length > 0 && !isRequired), isLookup: true };
      checkExtent(this.plan);
      this.lookups.push((known = { lookup, keys, offset }));
    }
    return columnAt(known.offset + keys.length + column, type);
  }

  private compute(window: Window): Expression {
    const known = this.windows.find((each) => isDeepStrictEqual(each.window, window));
    if (known) return known.column;
    const { plan } = this;
    const { call: own, order } = window;
    const partition = [...this.partition, ...window.partition];
    const fields = [...plan.fields, { name: "", type: own.type }];
    const isAlike =
      plan !== this.base &&
      plan.kind === "window" &&
      isDeepStrictEqual([plan.partition, plan.order], [partition, order]);
    this.plan = isAlike
      ? { ...plan, calls: [...plan.calls, own], fields }
      : { kind: "window", input: plan, partition, order, calls: [own], fields };
    checkExtent(this.plan);
    const column = columnAt(plan.fields.length, own.type);
    this.windows.push({ window, column });
    return column;
  }
}
