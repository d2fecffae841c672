/**
 * Bounds on sizes that differ from pair to pair.
 *
 * A size is cut into *parts* that each read one side. In `3 * SQRT(a.err * a.err + b.err * b.err)` those are the two
 * squares. The spans of the parts over some left rows and some right rows give a constant shape that holds all their
 * pairs, and an ordinary search takes that. The rows are chunks on the coordinator, and classes of like size on a node.
 */
import { entryOf } from "../../base/collections.ts";
import { briefly } from "../../base/workspace.ts";
import { frameOf } from "../../data/columns/frame.ts";
import { allRows } from "../../data/columns/rows.ts";
import type { Table } from "../../data/columns/table.ts";
import { isFloating } from "../../data/types.ts";
import { evaluate, rowsWhere } from "../expressions/evaluate.ts";
import { type Expression, literal, shiftColumns } from "../expressions/expression.ts";
import { orNull } from "../expressions/registry.ts";
import { isEmpty, type Span, spannedArgsOf, spanOf, spanOfColumn, unionOf } from "../expressions/spans.ts";
import { type Factor, roundedUp } from "../shapes/neighbourhood.ts";
import { SHAPES } from "../shapes/registry.ts";
import type { Side } from "../shapes/shape.ts";
import { type JoinSpec, type OwnSize, RIGHT, readsOnly } from "./join-spec.ts";

/** The parts that read one side, over its own columns, and the condition on the rows that count. */
export interface Gauge {
  readonly parts: readonly Expression[];
  readonly filter?: Expression;
}

/** For each side that some rows can be on, the span of each of its parts. */
export type Spans = readonly (readonly Span[])[];

/** Stands in for the other row's part: too small to affect a sum, and not zero, so that products still differ. */
const NEXT_TO_NOTHING = 1e-9;

/** The largest pieces of a size that read one side alone. Undefined if their spans would not bound it. */
export function partsOf(size: Expression, isOneSided: (part: Expression) => boolean): Expression[] | undefined {
  if (size.kind === "literal") return [];
  if (isOneSided(size)) return [size];
  const parts = spannedArgsOf(size)?.map((arg) => partsOf(arg, isOneSided));
  return parts?.every((own) => own !== undefined) ? parts.flat() : undefined;
}

export function spansIn({ parts }: Gauge, table: Table, rows?: Int32Array): Span[] {
  const some = rows && rows.length < table.length ? rows : undefined;
  return parts.map((part) => briefly(() => spanOfColumn(evaluate(part, frameOf(table, some)))));
}

export function rowsGauged({ filter }: Gauge, table: Table): Int32Array {
  return filter ? rowsWhere(filter, frameOf(table)) : allRows(table.length);
}

export class Sizing {
  readonly gauges: readonly Gauge[];
  /** For each side, what tells large rows from small ones: each size as it would be if the other row had next to none. */
  readonly weights: readonly (readonly Expression[])[];
  /** For each side, its parts as they stand in the sizes. */
  private readonly parts: readonly Expression[][];
  private readonly sizes: readonly OwnSize[];
  private readonly shapes = new Map<string, Factor[]>();

  /** If the join is `mirrored`, a shape must hold its pairs in both orders. */
  constructor(
    private readonly spec: JoinSpec,
    private readonly mirrored: boolean,
  ) {
    this.sizes = spec.sizes ?? [];
    const isOneSided = (part: Expression): boolean => readsOnly(part, 0) || readsOnly(part, 1);
    const all = this.sizes.flatMap(({ expression }) => partsOf(expression, isOneSided) ?? []);
    this.parts = ([0, 1] as const).map((side) => all.filter((part) => readsOnly(part, side)));
    this.gauges = this.parts.map((own, side) => ({
      parts: own.map((part) => orNull(shiftColumns(part, -side * RIGHT))),
      filter: spec.inputs[side].filter,
    }));
    this.weights = ([0, 1] as const).map((side) => this.weightsOn(side));
  }

  /** The sides on which the rows that a search takes from `side` stand. */
  sidesFor(side: Side): Side[] {
    return this.mirrored ? [0, 1] : [side];
  }

  /** No row whose parts have these spans has a greater weight. */
  boundOn(weight: Expression, side: Side, spans: Spans): number {
    const { low, high } = spanOf(weight, (part) => spans[side][this.gauges[side].parts.indexOf(part)]);
    return Math.max(-low, high);
  }

  /**
   * Constant shapes that hold all the pairs of some rows on `side` with some `others`. Undefined if they have none. Like
   * shapes are the same object.
   */
  factorsFor(side: Side, own: Spans, others: Spans): readonly Factor[] | undefined {
    const orders = this.sidesFor(side).map((each) => (each === 0 ? [own[0], others[1]] : [others[0], own[1]]));
    const values = this.spec.factors.map(({ shape }) => shape.values.flat());
    for (const { factor, place, expression } of this.sizes) {
      const span = unionOf(orders.map((spans) => spanOf(expression, (part) => this.spanAmong(spans, part))));
      const isRadius = SHAPES.get(this.spec.factors[factor].shape.name)?.metric !== undefined;
      if (isEmpty(span) || (isRadius && span.high < 0)) return undefined;
      values[factor][place] = isRadius || place % 2 === 1 ? roundedUp(span.high) : -roundedUp(-span.low);
    }
    return entryOf(this.shapes, values.join(), () =>
      this.spec.factors.map(({ shape, dimensions }, factor) => {
        const rows = shape.values.map(({ length }) => values[factor].splice(0, length));
        return { shape: { ...shape, values: rows }, dimensions };
      }),
    );
  }

  private weightsOn(side: Side): Expression[] {
    const alone = (expression: Expression): Expression => {
      if (this.parts[side].includes(expression)) return this.gauges[side].parts[this.parts[side].indexOf(expression)];
      if (this.parts[1 - side].includes(expression))
        return literal(isFloating(expression.type) ? NEXT_TO_NOTHING : 1, expression.type);
      if (!("args" in expression)) return expression;
      const spanned = spannedArgsOf(expression) ?? [];
      const rest = (arg: Expression): Expression => (arg.type === "bool" ? literal(1, "bool") : arg);
      return { ...expression, args: expression.args.map((arg) => (spanned.includes(arg) ? alone(arg) : rest(arg))) };
    };
    return this.parts[side].length > 0 ? this.sizes.map(({ expression }) => orNull(alone(expression))) : [];
  }

  private spanAmong(spans: Spans, part: Expression): Span | undefined {
    const side = this.parts.findIndex((own) => own.includes(part));
    return side < 0 ? undefined : spans[side][this.parts[side].indexOf(part)];
  }
}
