import { checkLimit, LIMITS } from "../../../shared/base/limits.ts";
import { allOf, columnsIn, conjunctsOf, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { Neighbourhood } from "../../../shared/compute/shapes/neighbourhood.ts";
import { withCondition } from "../filters.ts";
import type { JoinPlan, Plan } from "../plan.ts";
import { type Join, type Term, termsWithin } from "../syntax.ts";
import { traitsOf } from "../traits.ts";
import { equalityFactors, equalityOf } from "./equality-join.ts";
import type { Binding, Relation, Scope } from "./scope.ts";
import { bindSimilarity } from "./similarity-join.ts";
import { bindCount, TermBinder } from "./terms.ts";

/** Joins `left`, the rows so far, with `joined`, the latest relation of `scope`. */
export function bindJoin(join: Join, left: Plan, joined: Relation, scope: Scope, binding: Binding): Plan {
  const { sql } = binding;
  const bind = (terms: readonly Term[]): Expression[] =>
    terms.flatMap((term) => conjunctsOf(new TermBinder(binding, scope).condition(term)));
  const terms = partsOf(join.on);
  // A distance needs the mapping, so the terms that measure one come second.
  const parts = bind(terms.filter((term) => !measures(term)));
  const { factors, others, equalities } = join.shapes
    ? bindSimilarity(join, parts, joined, scope, binding)
    : equalityFactors(join, parts, left, joined, sql);
  checkLimit(factors.flatMap(({ axes }) => axes).length, "dimensions", "the number of dimensions that a join maps");
  const condition = allOf([...others, ...bind(terms.filter(measures))]);
  const nearest = join.nearest && bindNearest(join.nearest, factors, joined, scope, binding);
  checkOpenRadii(join, factors, nearest, binding);

  const inputs = [left, joined.plan] as const;
  const fields = [...left.fields, ...joined.plan.fields];
  if (nearest) {
    const by = scope.addHidden(joined, nearest.by.type);
    if (!join.nearest?.by && joined.distance) joined.distance = { ...joined.distance, expression: by };
    joined.rank = scope.addHidden(joined, "int64");
    fields.push({ name: "", type: by.type }, { name: "", type: "int64" });
  }
  const origins = factors.flatMap(({ axes }) => axes.flatMap(([origin]) => columnsIn(origin)));
  joined.sources = origins.map((column) => scope.columns[column].relation);
  joined.isToMany = nearest?.count !== 1 && !fixesOneRow(factors, others, joined);
  const keeps = join.outer ? "all" : "matches";
  return withCondition({ kind: "join", inputs, factors, keeps, nearest, equalities, fields }, condition, !join.outer);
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
