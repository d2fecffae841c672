/**
 * The join kernel takes two arrays and compares their dimensions as they are. An input that is anything else, such as
 * an earlier join or a view's groups, or whose mapping computes something, is first put in a materialisation whose
 * dimensions are the mapped values. So a mapping is evaluated once for each row, and never has to be inverted.
 */
import { allOf, call, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { isTotal, monotoneColumn } from "../../../shared/compute/expressions/registry.ts";
import { conditionsOf, inlined } from "../../../shared/compute/plan/steps.ts";
import type { Dimension, RunOrder } from "../../../shared/data/schema.ts";
import type { Plan } from "../plan.ts";
import { columnsLike, type Feed, filterFeed } from "../stages.ts";
import { traitsOf } from "../traits.ts";
import { type Lowerer, type Needed, neededBy } from "./lowerer.ts";
import { addMaterialisation, HASH_DIMENSION, openDimension } from "./materialise.ts";

/** One input of a join, as an array. All its expressions read that array's columns. */
export interface ArrayInput {
  readonly array: number;
  readonly runOrder: RunOrder;
  /** The array's rows that belong to the input. */
  readonly filter?: Expression;
  /** Which of the input's rows can match. Set only if some may have no position. */
  readonly placed?: Expression;
  /** Each of the input's columns that is needed. */
  readonly columns: readonly Expression[];
  /** The dimension that holds each position. */
  readonly axes: readonly number[];
}

/**
 * What a join asks of an input. Rows whose position is NULL or not finite match nothing, and stay only if `keepsAll`.
 */
interface Wanted {
  readonly needed: Needed;
  readonly positions: readonly Expression[];
  readonly latitudes: readonly boolean[];
  readonly keepsAll: boolean;
}

export function arrayInputOf(plan: Plan, wanted: Wanted, lowering: Lowerer): ArrayInput {
  const feeds = lowering.lower(plan, neededBy(wanted.positions, wanted.needed));
  const columns = columnsLike(plan.fields).map((column, i) =>
    wanted.needed.has(i) ? column : literal(null, column.type),
  );
  return (
    (feeds.length === 1 && asItIs(feeds[0], columns, wanted)) || materialised(plan, feeds, columns, wanted, lowering)
  );
}

/** The source array itself, if the feed only filters it and picks columns, and each position is a dimension. */
function asItIs({ source, steps }: Feed, columns: readonly Expression[], wanted: Wanted): ArrayInput | undefined {
  if (source.kind !== "array") return undefined;
  const plain = (expression: Expression): (Expression & { kind: "column" }) | undefined => {
    const restated = inlined(expression, steps);
    return restated?.kind === "column" ? restated : undefined;
  };
  const conditions = conditionsOf(steps).map((condition) => (condition && isTotal(condition) ? condition : undefined));
  const own = columns.map((column) => (column.kind === "literal" ? column : plain(column)));
  const axes = wanted.positions.map((position) => plain(position)?.index ?? Infinity);
  if (!conditions.every(isKnown) || !own.every(isKnown) || axes.some((axis) => axis >= source.runOrder.rank))
    return undefined;
  return { array: source.array, runOrder: source.runOrder, filter: allOf(conditions), columns: own, axes };
}

function materialised(
  plan: Plan,
  feeds: readonly Feed[],
  columns: readonly Expression[],
  { positions, latitudes, keepsAll }: Wanted,
  lowering: Lowerer,
): ArrayInput {
  const hasPosition = hasPositionIn(plan, positions);
  const kept = columns.filter((column) => column.kind === "column");
  const scattering = keepsAll ? hasPosition : undefined;

  const { placing, order } = placingOf(plan, positions, (position, axis) =>
    scattering ? orScattered(position, scattering, kept, latitudes[axis]) : position,
  );
  const rows = hasPosition && !keepsAll ? feeds.map((feed) => filterFeed(feed, hasPosition)) : feeds;
  const { source, values } = addMaterialisation(rows, placing, scattering ? [...kept, scattering] : kept, lowering);
  return {
    array: source.array,
    runOrder: source.runOrder,
    placed: values.at(kept.length),
    columns: columns.map((column) => (column.kind === "column" ? values[kept.indexOf(column)] : column)),
    axes: positions.map((_, axis) => order.indexOf(axis)),
  };
}

/** The dimensions for some positions, each at what `place` makes of it, and which of the positions each is for. */
export function placingOf(
  plan: Plan,
  positions: readonly Expression[],
  place: (position: Expression, axis: number) => Expression,
): { placing: { position: Expression; dimension: Dimension }[]; order: number[] } {
  // A run is sorted by its last two dimensions, and a join searches by its first shape.
  const order = positions.map((_, axis) => axis).sort((a, b) => Number(a < 2) - Number(b < 2));
  const placing = order.map((axis) => {
    const position = positions[axis];
    const name = plan.fields[monotoneColumn(position) ?? -1]?.name ?? HASH_DIMENSION;
    return { position: place(position, axis), dimension: openDimension(name, position.type) };
  });
  return { placing, order };
}

/** Whether a row of `plan` has all the positions. Undefined if every row has. */
export function hasPositionIn(plan: Plan, positions: readonly Expression[]): Expression | undefined {
  const { dimensions, nullable } = traitsOf(plan);
  const isSure = (position: Expression): boolean =>
    position.kind === "column" && dimensions[position.index] !== undefined && !nullable[position.index];
  return allOf(positions.filter((position) => !isSure(position)).map(isCoordinate));
}

/** Neither NULL, nor infinite, nor NaN, which is the greatest number. */
function isCoordinate(position: Expression): Expression {
  const beyond = (operator: string, end: number): Expression =>
    call(operator, [position, literal(end, "double")], "bool");
  return { kind: "and", args: [beyond(">", -Infinity), beyond("<", Infinity)], type: "bool" };
}

/** A row with no position still needs one. By its hash, such rows do not pile up where no cut can divide them. */
export function orScattered(
  position: Expression,
  hasPosition: Expression,
  row: readonly Expression[],
  isLatitude: boolean,
): Expression {
  const hash = call("hash", [literal(0, "int64"), ...row], "int64");
  const anywhere = isLatitude ? call("%", [hash, literal(90, "int64")], "int64") : hash;
  return { kind: "case", args: [hasPosition, position, anywhere], type: position.type };
}

function isKnown<T>(value: T | undefined): value is T {
  return value !== undefined;
}
