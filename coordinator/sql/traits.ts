import { entryOf } from "../../shared/base/collections.ts";
import { functionOf } from "../../shared/compute/aggregates/aggregator.ts";
import type { Expression } from "../../shared/compute/expressions/expression.ts";
import { type Dimension, identityColumns, isNullable } from "../../shared/data/schema.ts";
import type { Plan, PlanOf } from "./plan.ts";

/** What is known of a plan's rows besides their types. It lets a view or a subquery be used like an array. */
export interface Traits {
  /** By column: the dimension that it is. After a `LEFT` join, one may be NULL. */
  readonly dimensions: readonly (Dimension | undefined)[];
  readonly nullable: readonly boolean[];
  /** Columns in which no two rows agree, if any are known. */
  readonly identity?: readonly number[];
}

const known = new WeakMap<Plan, Traits>();

export function traitsOf(plan: Plan): Traits {
  return entryOf(known, plan, () => derive(plan));
}

function derive(plan: Plan): Traits {
  switch (plan.kind) {
    case "array": {
      const { schema } = plan.array;
      return {
        dimensions: plan.fields.map((_, column) => schema.dimensions.at(column)),
        nullable: plan.fields.map((_, column) => isNullable(schema, column)),
        identity: schema.identity.kind === "duplicates" ? undefined : identityColumns(schema),
      };
    }
    case "view":
      return traitsOf(plan.view.plan);
    case "table":
      return { dimensions: plan.fields.map(() => undefined), nullable: plan.fields.map(() => true) };
    case "union": {
      const all = plan.inputs.map(traitsOf);
      const isInAll = (column: number): boolean => all.every(({ dimensions }) => dimensions[column]);
      return {
        dimensions: all[0].dimensions.map((own, column) =>
          own && isInAll(column) ? { ...own, low: null, high: null } : undefined,
        ),
        nullable: plan.fields.map((_, column) => all.some(({ nullable }) => nullable[column])),
      };
    }
    case "repeat":
      return { ...traitsOf(plan.input), identity: undefined };
    case "sort":
      return traitsOf(plan.input);
    case "step":
      return ofStep(plan);
    case "aggregate": {
      const { dimensions, nullable } = ofColumns(plan.keys, traitsOf(plan.input));
      return {
        dimensions: [...dimensions, ...plan.aggregates.map(() => undefined)],
        nullable: [...nullable, ...plan.aggregates.map((call) => !functionOf(call).isCount)],
        identity: plan.identity,
      };
    }
    case "cluster":
    case "window": {
      const { dimensions, nullable, identity } = traitsOf(plan.input);
      const further = plan.fields.slice(nullable.length).map(() => undefined);
      return { dimensions: [...dimensions, ...further], nullable: [...nullable, ...further.map(() => true)], identity };
    }
    case "join":
      return ofJoin(plan);
  }
}

function ofStep({ input, step, dimensions: declared }: PlanOf<"step">): Traits {
  const before = traitsOf(input);
  if (step.kind === "filter") return before;
  // A declared dimension is its column, checked and perhaps cast.
  const sources = step.expressions.map((expression, column) => (declared ? column : plainColumn(expression)));
  const identity = before.identity?.map((column) => sources.indexOf(column));
  const { dimensions, nullable } = declared
    ? { dimensions: declared, nullable: before.nullable.map((may, column) => may && !declared[column]) }
    : ofColumns(step.expressions, before);
  return { dimensions, nullable, identity: identity?.includes(-1) ? undefined : identity };
}

function ofJoin({ inputs, keeps, nearest, isLookup, probing }: PlanOf<"join">): Traits {
  const [left, right] = inputs.map(traitsOf).map((own, side) => {
    // The probes have NULL for the columns that they do not hold.
    const isHeld = (column: number): boolean => side !== probing?.side || probing.columns.includes(column);
    return { ...own, nullable: own.nullable.map((may, column) => may || !isHeld(column)) };
  });
  const isPadded = keeps !== "matches";
  const isToOne = keeps === "unmatched" || nearest?.count === 1 || isLookup;
  const rightIdentity = isToOne ? [] : right.identity?.map((column) => column + left.nullable.length);
  return {
    dimensions: [...left.dimensions, ...right.dimensions, ...(nearest ? [undefined, undefined] : [])],
    nullable: [
      ...left.nullable,
      ...right.nullable.map((may) => may || isPadded),
      ...(nearest ? [isPadded || !nearest.measure, isPadded] : []),
    ],
    identity: left.identity && rightIdentity && [...left.identity, ...rightIdentity],
  };
}

function ofColumns(expressions: readonly Expression[], input: Traits): Traits {
  const sources = expressions.map(plainColumn);
  return {
    dimensions: sources.map((column) => input.dimensions[column]),
    nullable: sources.map((column) => input.nullable[column] ?? true),
  };
}

/** The index of the column that `expression` is, or −1 if it computes something. */
function plainColumn(expression: Expression): number {
  return expression.kind === "column" ? expression.index : -1;
}
