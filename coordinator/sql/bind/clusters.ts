/**
 * `CLUSTER_MIN`. The self-join's left side is first given a column for each call, with the least value in each row's
 * cluster. The `SELECT` is then bound over that, and a call is the `MIN` of its column.
 */
import { isDeepStrictEqual } from "node:util";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import {
  allOf,
  columnAt,
  columnsIn,
  conjunctsOf,
  type Expression,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { inShape } from "../../../shared/compute/expressions/spatial.ts";
import { filtered } from "../filters.ts";
import { type JoinPlan, type Plan, type PlanOf, projected, unnamed } from "../plan.ts";
import { type Chain, type Select, type Term, type TermOf, termsWithin } from "../syntax.ts";
import { traitsOf } from "../traits.ts";
import type { Binding } from "./binding.ts";
import { hasDeferred } from "./deferred.ts";
import type { From } from "./from.ts";
import type { Scope } from "./scope.ts";
import { CLUSTER_MIN, TermBinder } from "./terms.ts";

type BindFrom = (chains: readonly Chain[]) => From;

/** Undefined if the `SELECT` has no such call. `from` binds a `FROM` clause. */
export function bindClusters(select: Select, binding: Binding, from: BindFrom): Clusters | undefined {
  const { items, having, orderBy = [] } = select;
  const roots = [
    ...items.flatMap((item) => (item.kind === "term" ? item.term : [])),
    ...orderBy.map(({ term }) => term),
  ];
  const terms = roots.concat(having ?? []).flatMap(termsWithin);
  const calls = terms.filter((term): term is TermOf<"call"> => term.kind === "call" && term.name === CLUSTER_MIN);
  return calls.length > 0 ? new Clusters(select, calls, binding, from) : undefined;
}

export class Clusters {
  /** The left side, with its further columns. */
  readonly plan: PlanOf<"cluster">;
  private readonly columns = new Map<Term, Expression>();
  private readonly width: number;
  /** Whether the join gives each left row at least once, and there is no other join. */
  private readonly keepsAll: boolean;

  constructor(
    select: Select,
    private readonly calls: readonly TermOf<"call">[],
    private readonly binding: Binding,
    from: BindFrom,
  ) {
    const { from: chains, where } = select;
    const joins = chains.at(0)?.joins ?? [];
    const {
      inputs: [join],
      scope,
      conditions,
    } = from(chains.slice(0, 1).map(({ first }) => ({ first, joins: joins.slice(0, 1) })));
    const [left, right] = scope.relations;
    if (
      join.kind !== "join" ||
      chains[0].first.kind === "chain" ||
      scope.relations.length !== 2 ||
      !isDeepStrictEqual(left.plan, right.plan)
    )
      this.refuse("needs a FROM that begins with a self-join, such as d a SIMILARITY JOIN d b");
    if (join.nearest) this.refuse("links all the matches, so its join takes no NEAREST");
    if (join.factors.length === 0)
      this.refuse("needs a join with a shape or an equality, or all rows would be one cluster");
    if (
      conditions.length > 0 ||
      [joins[0].on, ...(where ? [where] : [])].flatMap(termsWithin).some((term) => "query" in term)
    )
      this.refuse("takes no subquery in ON or WHERE; choose the rows in a WITH, and join that with itself");
    const width = (this.width = left.plan.fields.length);
    const ranked: Expression[][] = [];
    for (const term of calls) {
      const entry = this.entryOf(term, scope);
      const index = ranked.findIndex((other) => isDeepStrictEqual(other, entry));
      this.columns.set(
        term,
        columnAt(width + (index < 0 ? ranked.push(entry) - 1 : index), entry[entry.length - 1].type),
      );
    }

    const on = [
      ...filtersOver(join.inputs[0], left.plan),
      ...filtersOver(join.inputs[1], right.plan).map((filter) => shiftColumns(filter, width)),
      ...conjunctsOf(join.condition),
    ];
    const filters = conjunctsOf(where && new TermBinder(binding, from(chains).scope).condition(where));
    const condition = allOf([
      ...on,
      ...filters.filter((part) => columnsIn(part).every((column) => column < 2 * width)),
    ]);
    const fields = [...left.plan.fields, ...ranked.map((entry) => ({ name: "", type: entry[entry.length - 1].type }))];
    this.plan = { kind: "cluster", input: left.plan, factors: join.factors, condition, ranked, fields };
    this.keepsAll =
      chains.length === 1 &&
      joins.length === 1 &&
      (joins[0].type === "LEFT" || (on.length === 0 && isReflexive(join.factors, left.plan)));
  }

  /** The aggregate that a call is. */
  callFor(term: Term): AggregateCall | undefined {
    const column = this.columns.get(term);
    return column && { name: "MIN", args: [column], type: column.type };
  }

  /**
   * Checks the keys. If each group is one left row and needs nothing of its matches, it returns the groups, which then take
   * no join. `where` is the `SELECT`'s condition.
   */
  groupsWithoutJoin(
    keys: readonly Expression[],
    aggregates: readonly AggregateCall[],
    where?: Expression,
  ): Plan | undefined {
    const { plan, width } = this;
    const isLeft = (expression: Expression): boolean => columnsIn(expression).every((column) => column < width);
    if (keys.length === 0 || !keys.every(isLeft))
      this.refuse("needs a GROUP BY of the left row, such as GROUP BY a.id");
    const isKey = (index: number): boolean => keys.some((key) => key.kind === "column" && key.index === index);
    const columns = new Set(this.columns.values());
    const needsNoMatch = aggregates.every(({ args }) => columns.has(args[0])) && (!where || isLeft(where));
    if (!this.keepsAll || !needsNoMatch || keys.some(hasDeferred) || !traitsOf(plan).identity?.every(isKey))
      return undefined;
    return projected(filtered(plan, where), unnamed([...keys, ...aggregates.map(({ args }) => args[0])]));
  }

  /** What ranks the call's value, if anything does, and that value. */
  private entryOf(term: TermOf<"call">, scope: Scope): Expression[] {
    const { sql } = this.binding;
    if (term.args.length < 1 || term.args.length > 2 || term.distinct || term.filter)
      sql.refuse(
        term,
        `${CLUSTER_MIN} takes a value, and perhaps what to rank it by; to leave rows out, make the value NULL`,
      );
    return term.args.toReversed().map((arg) => {
      const expression = new TermBinder(this.binding, scope).bind(arg);
      const isLeft = columnsIn(expression).every((column) => column < this.width);
      return isLeft
        ? expression
        : sql.refuse(arg, `${CLUSTER_MIN} reads only the left row, ${scope.relations[0].alias}`);
    });
  }

  private refuse(why: string): never {
    return this.binding.sql.refuse(this.calls[0], `${CLUSTER_MIN} ${why}`);
  }
}

/** The conditions by which `plan` filters `base`. */
function filtersOver(plan: Plan, base: Plan): Expression[] {
  if (plan === base || plan.kind !== "step" || plan.step.kind !== "filter") return [];
  return [...filtersOver(plan.input, base), ...conjunctsOf(plan.step.condition)];
}

/** Whether the shapes surely match each row with itself. */
function isReflexive(factors: JoinPlan["factors"], rows: Plan): boolean {
  const { dimensions, nullable } = traitsOf(rows);
  const isSure = (position: Expression): boolean =>
    position.kind === "column" && dimensions[position.index] !== undefined && !nullable[position.index];
  return factors.every(
    ({ shape, axes, sizes }) =>
      !sizes &&
      axes.every(([origin, target]) => isSure(origin) && isDeepStrictEqual(origin, target)) &&
      inShape(
        shape,
        axes.flat().map(() => new Float64Array(1)),
      ).values[0] === 1,
  );
}
