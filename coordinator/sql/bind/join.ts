import { checkLimit, LIMITS } from "../../../shared/base/limits.ts";
import {
  allOf,
  columnsIn,
  conjunctsOf,
  type Expression,
  shiftColumns,
} from "../../../shared/compute/expressions/expression.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import type { Field } from "../../../shared/data/types.ts";
import { sizesIn } from "../dataflow/join-spec.ts";
import { equalityFactors, equalityOf } from "../equalities.ts";
import { withCondition } from "../filters.ts";
import { fullJoin, rightJoin } from "../joins.ts";
import type { JoinPlan, Plan } from "../plan.ts";
import { type Join, type Term, termsWithin } from "../syntax.ts";
import { traitsOf } from "../traits.ts";
import { refuseRepeats } from "./array-schema.ts";
import type { Binding } from "./binding.ts";
import { hasDeferred } from "./deferred.ts";
import { OUTER, type Relation, readsOuter, type Scope } from "./scope.ts";
import { bindSimilarity } from "./similarity-join.ts";
import { bindCount, TermBinder } from "./terms.ts";
import { rowsMeeting } from "./where.ts";

/**
 * Joins `left`, the rows so far, with `joined`, the latest relation of the binder's scope. It also returns the parts of
 * `ON` that must wait for `WHERE`.
 */
export function bindJoin(
  join: Join,
  left: Plan,
  joined: Relation,
  binder: TermBinder,
): { plan: Plan; late: Expression[] } {
  const { binding, scope } = binder;
  const late: Expression[] = [];
  const bind = (terms: readonly Term[]): Expression[] => {
    const parts = terms.flatMap((term) => conjunctsOf(binder.condition(term)));
    late.push(...parts.filter(isLate));
    return parts.filter((part) => !isLate(part));
  };
  const terms = partsOf(join.on);
  // A distance needs the mapping, so the terms that measure one come second.
  const parts = join.using
    ? bindUsing(join, join.using, joined, binder)
    : bind(terms.filter((term) => !measures(term)));
  for (const relation of scope.relations)
    relation.isPadded ||= join.type === "FULL" || join.type === (relation.offset < joined.offset ? "RIGHT" : "LEFT");
  if (join.type === "RIGHT" || join.type === "FULL") {
    const conditions = [...parts, ...bind(terms.filter(measures))];
    return { plan: (join.type === "FULL" ? fullJoin : rightJoin)(left, joined.plan, conditions), late };
  }

  if (join.shapes && join.source.kind === "chain")
    binder.refuse(join.source, "a SIMILARITY JOIN takes one source; write (SELECT * FROM …) AS name");
  const { factors, others, equalities } = join.shapes
    ? bindSimilarity(join, parts, joined, scope, binding)
    : equalityFactors(parts, [left, joined.plan]);
  checkLimit(factors.flatMap(({ axes }) => axes).length, "dimensions", "the number of dimensions that a join maps");
  const condition = allOf([...others, ...bind(terms.filter(measures))]);
  const nearest = join.nearest && bindNearest(join.nearest, factors, joined, scope, binding);
  checkOpenRadii(join, factors, nearest, binding);
  if ([...sizesIn(factors), ...conjunctsOf(nearest?.by)].some(readsOuter))
    binder.refuse(join, "a shape and its NEAREST cannot read the outer row");

  // A condition on the joined row alone can be met before the join, whatever that then keeps.
  const isOwn = (part: Expression): boolean =>
    columnsIn(part).every((column) => column >= joined.offset && column < OUTER);
  const early = late.filter(isOwn).map((part) => shiftColumns(part, -joined.offset));
  const waiting = late.filter((part) => !isOwn(part));
  if (nearest && waiting.length > 0)
    binder.refuse(join.on, `under NEAREST, a subquery in ON can read only ${joined.alias}`);
  const inputs = [left, rowsMeeting([joined.plan], early)] as const;
  const fields = [
    ...left.fields,
    ...joined.plan.fields,
    ...(nearest ? addRanking(join, nearest.by, joined, scope) : []),
  ];
  const origins = factors.flatMap(({ axes }) => axes.flatMap(([origin]) => columnsIn(origin)));
  joined.sources = origins.map((column) => scope.columns[column].relation);
  joined.isToMany = factors.length > 0 && nearest?.count !== 1 && !fixesOneRow(factors, others, joined);
  const keeps = join.type === "LEFT" ? "all" : "matches";
  const plan = withCondition(
    { kind: "join", inputs, factors, keeps, nearest, equalities, fields },
    condition,
    keeps === "matches",
  );
  return { plan, late: waiting };
}

/** Gives the scope the two columns that `NEAREST` adds, and returns their fields: what it ranks by, and the rank. */
function addRanking({ nearest }: Join, { type }: Expression, joined: Relation, scope: Scope): Field[] {
  const by = scope.addHidden(joined, type);
  if (!nearest?.by && joined.distance) joined.distance = { ...joined.distance, expression: by };
  joined.rank = scope.addHidden(joined, "int64");
  return [by, joined.rank].map((column) => ({ name: "", type: column.type }));
}

function isLate(condition: Expression): boolean {
  return hasDeferred(condition) || readsOuter(condition);
}

/** The equalities of `USING`. Each pair of columns then has one name, for the value that the join keeps. */
function bindUsing(join: Join, using: NonNullable<Join["using"]>, joined: Relation, binder: TermBinder): Expression[] {
  const { scope } = binder;
  const sidesOf = (name: string) =>
    [false, true].map((isJoined) =>
      scope.named(name).filter(({ relation }) => relation.offset >= joined.offset === isJoined),
    );
  const common = scope
    .columnsOf(undefined)
    .filter(({ name, relation }) => relation.offset < joined.offset && sidesOf(name)[1].length > 0);
  const names =
    using === "natural" ? common.map(({ name }) => ({ text: name, start: join.start, end: join.end })) : using;
  refuseRepeats(names, binder.binding.sql);
  const pairs = names.map((name) =>
    sidesOf(name.text).map((found, side) =>
      found.length === 1
        ? found[0]
        : binder.refuse(
            name,
            `the ${side === 0 ? "left" : "right"} side of the join has ${found.length === 0 ? "no" : "more than one"} column ${name.text}`,
          ),
    ),
  );
  const values = pairs.map((pair) => pair.map(({ expression }) => expression));
  const equalities = values.map((own, i) => binder.compare("=", own, [], names[i]));
  const merged = values.map((own, i): Expression => {
    if (join.type !== "FULL") return own[Number(join.type === "RIGHT")];
    const args = binder.alike(own, names[i], `the two columns ${names[i].text}`);
    return { kind: "coalesce", args, type: args[0].type };
  });
  scope.merge(pairs.map(([first], i) => ({ ...first, expression: merged[i] })));
  return equalities;
}

function partsOf(term: Term): Term[] {
  return term.kind === "and" ? term.args.flatMap(partsOf) : [term];
}

function measures(term: Term): boolean {
  return termsWithin(term).some((each) => each.kind === "call" && each.name === "DISTANCE");
}

function bindNearest(
  { count: term, by }: NonNullable<Join["nearest"]>,
  factors: JoinPlan["factors"],
  { distance }: Relation,
  scope: Scope,
  binding: Binding,
): JoinPlan["nearest"] {
  const { sql } = binding;
  const count = bindCount(term, binding);
  if (count === 0) sql.refuse(term, "NEAREST must keep at least 1");
  if (count > LIMITS.nearest) sql.refuse(term, `NEAREST is limited to ${LIMITS.nearest}`, "limit");
  if (by) return { count, by: new TermBinder(binding, scope).bind(by) };
  if (!distance)
    return sql.refuse(
      term,
      "NEAREST needs a distance, so the shape must have L1, L2, LINF or SPHERE; or rank BY a column",
    );
  const { factor, unit } = distance;
  return { count, by: distance.expression, measure: factors[factor].sizes ? undefined : { factor, unit } };
}

/** A radius of `*` holds every pair, so it is only for a search that can stop early. */
function checkOpenRadii(
  { shapes = [], nearest: given }: Join,
  factors: JoinPlan["factors"],
  nearest: JoinPlan["nearest"],
  { sql }: Binding,
): void {
  for (const [factor, term] of shapes.entries()) {
    const { shape, sizes } = factors[factor];
    if (sizes || term.args[0].form !== "number" || shape.values[0][0] < Infinity || nearest?.measure?.factor === factor)
      continue;
    if (!given) sql.refuse(term, "a radius of * needs NEAREST, or every row would match every other");
    if (given?.by) sql.refuse(given.by, "a radius of * takes no BY, as only a search by distance can stop early");
    sql.refuse(
      term,
      "only the first shape with a radius gives NEAREST its distance, so only that can have a radius of *",
    );
  }
}

/**
 * Whether the join sets each column of the joined relation's identity equal to something, so that a left row has one
 * match at most.
 */
function fixesOneRow(factors: JoinPlan["factors"], conditions: readonly Expression[], joined: Relation): boolean {
  const exact = factors.flatMap(({ shape, axes }) => {
    const indexes = axes.map((_, axis) => axis);
    const extents = new Neighbourhood([{ shape, dimensions: [indexes, indexes] }]).axes.map((axis) => axis.extent);
    return axes.filter((_, axis) => extents[axis][0] === extents[axis][1]);
  });
  const targets = [...exact, ...conditions.map((part) => equalityOf(part, joined))].map((mapped) => mapped?.[1]);
  const isFixed = (column: number): boolean =>
    targets.some((target) => target?.kind === "column" && target.index === column);
  return traitsOf(joined.plan).identity?.every(isFixed) ?? false;
}
