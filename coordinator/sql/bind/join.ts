import { allOf, columnsIn, conjunctsOf, type Expression } from "../../../shared/expressions/expression.ts";
import { type Dimension, indexOfName } from "../../../shared/schema.ts";
import type { Factor } from "../../../shared/shapes/neighbourhood.ts";
import { SHAPES } from "../../../shared/shapes/registry.ts";
import { filtered, type Plan } from "../plan.ts";
import { suggestion } from "../suggest.ts";
import type { Join, ShapeTerm } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import type { Binding, Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

/** A term of the mapping: a dimension of the left array, and the dimension of the joined one that it maps to. */
interface Mapped {
  readonly left: number;
  readonly right: number;
}

/** Binds the join of the two relations of `scope`. */
export function bindJoin(join: Join, scope: Scope, binding: Binding): Plan {
  const sql: SqlText = binding.sql;
  const [left, right] = scope.relations.map(({ plan }) =>
    plan.kind === "array"
      ? plan
      : sql.refuse(join, "both sides of a SIMILARITY JOIN must be arrays, not views or subqueries"),
  );
  const dimensions = right.array.schema.dimensions;
  const leftWidth = left.fields.length;
  const mapping: Mapped[] = [];
  const others: Expression[] = [];
  for (const part of conjunctsOf(new TermBinder(binding, scope).condition(join.on))) {
    const operands = part.kind === "call" && part.name === "=" ? part.args : [];
    const isTarget = (operand: Expression): boolean =>
      operand.kind === "column" && operand.index >= leftWidth && operand.index < leftWidth + dimensions.length;
    const target = operands.find(isTarget);
    const origin = operands.find((operand) => operand !== target);
    const readsLeftDimensions =
      origin &&
      columnsIn(origin).length > 0 &&
      columnsIn(origin).every((column) => column < left.array.schema.dimensions.length);
    if (target?.kind !== "column" || !readsLeftDimensions) {
      others.push(part);
      continue;
    }
    const { name } = dimensions[target.index - leftWidth];
    if (origin.kind !== "column")
      sql.refuse(join.on, `${name} must be mapped from a dimension as it is; a computed mapping is not supported`);
    if (mapping.some((mapped) => mapped.right === target.index - leftWidth))
      sql.refuse(join.on, `ON maps ${name} twice`);
    mapping.push({ left: origin.index, right: target.index - leftWidth });
  }
  if (mapping.length === 0)
    sql.refuse(join.on, `ON must map at least one dimension, as in a.${dimensions[0].name} = b.${dimensions[0].name}`);

  const unshaped = new Set(mapping);
  const factors = join.shapes.map((shape) => {
    const axes = axesOf(shape, mapping, dimensions, sql);
    const taken = axes.find((axis) => !unshaped.delete(axis));
    if (taken)
      sql.refuse(
        shape.name,
        `${dimensions[taken.right].name} is spanned twice; say with OVER which dimensions each shape spans`,
      );
    return factorOf(shape, axes, dimensions, sql);
  });
  const exact = [...unshaped].map(
    ({ left, right }): Factor => ({ shape: { name: "BOX", values: [[0, 0]] }, dimensions: [[left], [right]] }),
  );
  return filtered(
    { kind: "join", inputs: [left, right], factors: [...factors, ...exact], fields: [...left.fields, ...right.fields] },
    allOf(others),
  );
}

function axesOf(
  { over }: ShapeTerm,
  mapping: readonly Mapped[],
  dimensions: readonly Dimension[],
  sql: SqlText,
): readonly Mapped[] {
  if (!over) return mapping;
  return over.map((name) => {
    const index = indexOfName(dimensions, name.text);
    const names = dimensions.map((dimension) => dimension.name);
    if (index < 0) sql.refuse(name, `the joined array has no dimension ${name.text}${suggestion(name.text, names)}`);
    return (
      mapping.find((mapped) => mapped.right === index) ??
      sql.refuse(name, `ON does not map ${name.text}, so no shape can span it`)
    );
  });
}

function factorOf(term: ShapeTerm, axes: readonly Mapped[], dimensions: readonly Dimension[], sql: SqlText): Factor {
  const name = term.name.text.toUpperCase();
  const kind =
    SHAPES.get(name) ??
    sql.refuse(term.name, `there is no shape ${term.name.text}; there are ${[...SHAPES.keys()].join(", ")}`);
  const described = axes.map(({ right }) => ({
    name: dimensions[right].name,
    isTime: dimensions[right].type === "timestamp",
  }));
  const values = kind.read(term.args, described, (why) => sql.refuse(term.name, `${name}: ${why}`));
  return { shape: { name, values }, dimensions: [axes.map(({ left }) => left), axes.map(({ right }) => right)] };
}
