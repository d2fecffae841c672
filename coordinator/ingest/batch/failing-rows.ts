/**
 * Finds the rows of a batch that a view cannot take, whatever the other rows are. Those are bad rows like any other.
 *
 * Each row is followed through the stages for as long as its way is certain: through filters and projections, into the
 * pair that it makes with itself, and into its group. Its partners and its group's aggregates depend on other rows, so
 * those columns are unknown, and what reads them is left to the nodes. Take a row with a flux of −1:
 *
 *     LOG10(flux)                         a bad row
 *     AVG(LOG10(b.flux)) in a self-join   a bad row, as it is its own neighbour
 *     LOG10(SUM(flux))                    not known here, and fails the batch if the sum ends up below 0
 */

import { isDeepStrictEqual } from "node:util";
import { entryOf } from "../../../shared/base/collections.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { evaluate, project, rowsWhere } from "../../../shared/compute/expressions/evaluate.ts";
import {
  allOf,
  call,
  columnAt,
  columnsIn,
  type Expression,
  literal,
} from "../../../shared/compute/expressions/expression.ts";
import { callsKeptBy } from "../../../shared/compute/plan/aggregation-spec.ts";
import { RIGHT, shapeTestOf } from "../../../shared/compute/plan/join-spec.ts";
import { nameOfRow } from "../../../shared/compute/plan/naming.ts";
import { Pace } from "../../../shared/compute/plan/pace.ts";
import type { Step } from "../../../shared/compute/plan/steps.ts";
import { NOT_A_LATITUDE } from "../../../shared/compute/shapes/sphere.ts";
import { kindOf } from "../../../shared/data/columns/column.ts";
import { endsOf } from "../../../shared/data/columns/ends.ts";
import { type Frame, frameOf, type OnFailure, sideBySide } from "../../../shared/data/columns/frame.ts";
import { pickRows, rowsThat } from "../../../shared/data/columns/rows.ts";
import { numbersOf, withNullColumns } from "../../../shared/data/columns/table.ts";
import { Op } from "../../../shared/data/net-effect.ts";
import { fieldsOf } from "../../../shared/data/schema.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import {
  canFailOnRows,
  columnsLike,
  type Feed,
  feedsOf,
  type Join,
  joinsIn,
  namingOfArray,
  type Stage,
  type StageOf,
} from "../../sql/index.ts";
import type { Transaction } from "../../storage/index.ts";
import { latitudesOf } from "../../views/index.ts";
import type { Blame, Rejects } from "../convert/rejects.ts";
import type { Slice } from "../convert/slice.ts";

/** Rows that are sure to arise, each from one row of the slice. */
interface SureRows {
  readonly frame: Frame;
  /** The slice's row for each, in rising order. */
  readonly origins: Int32Array;
  isKnown(column: number): boolean;
}

/** Rejects the rows that some view could not take. Returns the slice with every column that the array now has. */
export function* rejectUnfitRows(
  transaction: Transaction,
  array: ArrayEntry,
  given: Slice,
  rejects: Rejects,
): Stepwise<Slice> {
  const { stages } = transaction.snapshot;
  const { ops, originOf } = given;
  const kinds = fieldsOf(array.schema).map(({ type }) => kindOf(type));
  const table = withNullColumns(given.table, kinds);
  const joins = stages.flatMap(joinsIn);
  const isArriving = (row: number): boolean => ops[row] !== Op.DELETE && ops[row] !== Op.SKIP;
  const reject: Blame = (row, fault) => {
    rejects.add(originOf(row), fault);
    ops[row] = Op.SKIP;
  };

  for (const dimension of latitudesOf(array.id, joins)) {
    const [column, values] = [array.schema.dimensions[dimension].name, numbersOf(table, dimension)];
    const { least, most } = endsOf(values);
    for (let row = 0; row < values.length && (least < -90 || most > 90); row++)
      if (Math.abs(values[row]) > 90 && isArriving(row))
        reject(row, { column, value: String(values[row]), reason: NOT_A_LATITUDE });
  }

  const fallible = stages.filter((stage) => canFailOnRows(stage) || latitudesOf(stage.id, joins).size > 0);
  if (fallible.length > 0) {
    const [arriving, naming] = [rowsThat(table.length, isArriving), namingOfArray(array.schema)];
    yield* new Pace(undefined, transaction.context.clock).cut(frameOf(table, arriving), (from, to) => {
      const origins = arriving.subarray(from, to);
      const sure: SureRows = { frame: frameOf(table, origins), origins, isKnown: (column) => column < RIGHT };
      const trial = new Trial(stages, joins, array.id, sure);
      for (const { id } of fallible) trial.rowsOf(id);
      for (const [row, reason] of [...trial.failures].sort(([a], [b]) => a - b))
        reject(row, { subject: nameOfRow(naming, frameOf(table), row), reason });
    });
  }
  transaction.profile.stopwatch.lap("decode");
  return { ...given, table };
}

/** Some rows' way through the stages. */
class Trial {
  /** By row of the slice: the first reason for which it fails. */
  readonly failures = new Map<number, string>();
  private readonly known: Map<number, SureRows | undefined>;

  constructor(
    private readonly stages: readonly Stage[],
    private readonly joins: readonly Join[],
    array: number,
    arriving: SureRows,
  ) {
    this.known = new Map([[array, arriving]]);
  }

  /** What the slice surely adds to an array or a stage. On the way it evaluates all that the stage would. */
  rowsOf(id: number): SureRows | undefined {
    const stage = this.stages.find((each) => each.id === id);
    if (stage && !this.known.has(id)) {
      const rows = stage.kind === "anchored" ? this.anchored(stage) : this.fed(stage);
      this.known.set(id, rows);
      const last = stage.checked?.findLast((step) => step.kind === "project");
      if (stage.checked && last) this.computeAll(last.expressions, this.through(stage.checked, rows, stage), stage);
    }
    return this.known.get(id);
  }

  private fed(stage: Stage): SureRows | undefined {
    const feeds = feedsOf(stage);
    const arrivals = feeds.flatMap((feed) =>
      this.sourceRows(feed, feeds, stage).map((rows) => this.through(feed.steps, rows, stage)),
    );
    for (const rows of arrivals) {
      if (stage.kind === "materialisation") this.materialise(stage, rows);
      if (stage.kind !== "grouped") continue;
      this.compute(stage.spec.keys, rows, stage);
      this.aggregate(stage.spec.aggregates, rows, stage);
    }
    const rows = arrivals.find((each) => each !== undefined);
    if (stage.kind === "grouped") return projected(stage.spec.keys, rows);
    const known = stage.kind === "materialisation" ? (stage.clustering?.component ?? Infinity) : Infinity;
    return rows && { ...rows, isKnown: (column) => column < known && rows.isKnown(column) };
  }

  private sourceRows({ source }: Feed, siblings: readonly Feed[], stage: Stage): (SureRows | undefined)[] {
    if (source.kind === "array") return [this.rowsOf(source.array)];
    if (source.kind === "aggregation") return [this.rowsOf(source.aggregation.id)];
    if (source.kind !== "pairs") return [];
    // In a LEFT join, a row that is in no pair comes through another feed, which computes the same of it.
    const outer = siblings.flatMap(({ source: other }) =>
      other.kind === "aggregation" &&
      other.aggregation.kind === "anchored" &&
      isDeepStrictEqual(other.aggregation.spec.join, source.join.spec)
        ? [this.keptAnchors(other.aggregation)]
        : [],
    );
    return [...outer, this.selfPairs(source.join, stage)];
  }

  private materialise(stage: StageOf<"materialisation">, rows: SureRows | undefined): void {
    const fields = fieldsOf(stage.schema);
    this.computeAll(fields, rows, stage);
    const latitudes = [...latitudesOf(stage.id, this.joins)].map((column) =>
      call("latitude", [columnAt(column, "double"), literal(`column ${fields[column].name}`, "string")], "double"),
    );
    this.compute(latitudes, rows, stage);
  }

  private anchored(stage: StageOf<"anchored">): SureRows | undefined {
    const { spec, arrays } = stage;
    const { side, outer, nearest, grouping } = spec;
    const pairs = this.selfPairs({ spec: spec.join, arrays, lead: side }, stage);
    this.aggregate(callsKeptBy(spec), pairs, stage);
    const anchors = outer ? this.keptAnchors(stage) : pairs && atOrigins(this.rowsOf(arrays[side]), pairs.origins);
    if (!grouping) return anchors;
    if (outer || nearest) this.aggregate(grouping.aggregates, anchors, stage);
    return projected(grouping.keys, anchors);
  }

  private keptAnchors(aggregation: StageOf<"anchored">): SureRows | undefined {
    return this.where(aggregation.spec.keep, this.rowsOf(aggregation.arrays[aggregation.spec.side]), aggregation);
  }

  /** The pairs whose two rows both come from one row of the slice. */
  private selfPairs({ spec, arrays }: Join, stage: Stage): SureRows | undefined {
    const [lefts, rights] = arrays.map((array, side) =>
      this.where(spec.inputs[side].filter, this.rowsOf(array), stage),
    );
    const right = lefts && atOrigins(rights, lefts.origins);
    const left = right && atOrigins(lefts, right.origins);
    if (!left || !right) return undefined;
    const pairs = {
      frame: sideBySide(left.frame, RIGHT, right.frame),
      origins: left.origins,
      isKnown: (column: number) => (column < RIGHT ? left.isKnown(column) : right.isKnown(column - RIGHT)),
    };
    return this.where(spec.condition, this.where(allOf(spec.factors.map(shapeTestOf)), pairs, stage), stage);
  }

  private through(steps: readonly Step[], given: SureRows | undefined, stage: Stage): SureRows | undefined {
    return steps.reduce((rows, step) => {
      if (step.kind === "filter") return this.where(step.condition, rows, stage);
      return step.kind === "project" ? projected(step.expressions, rows) : undefined;
    }, given);
  }

  private where(condition: Expression | undefined, rows: SureRows | undefined, stage: Stage): SureRows | undefined {
    if (!condition || !rows) return rows;
    return isKnown(condition, rows)
      ? someOf(rows, rowsWhere(condition, rows.frame, this.blamer(rows, stage)))
      : undefined;
  }

  private aggregate(calls: readonly AggregateCall[], rows: SureRows | undefined, stage: Stage): void {
    for (const { args, filter } of calls) this.compute(args, this.where(filter, rows, stage), stage);
  }

  private computeAll(columns: readonly Pick<Expression, "type">[], rows: SureRows | undefined, stage: Stage): void {
    this.compute(columnsLike(columns), rows, stage);
  }

  private compute(expressions: readonly Expression[], rows: SureRows | undefined, stage: Stage): void {
    for (const expression of expressions)
      if (rows && isKnown(expression, rows)) evaluate(expression, rows.frame, this.blamer(rows, stage));
  }

  private blamer({ origins }: SureRows, { owner }: Stage): OnFailure {
    return (row, reason) => entryOf(this.failures, origins[row], () => `fails in ${owner}: ${reason}`);
  }
}

function isKnown(expression: Expression, rows: SureRows): boolean {
  return columnsIn(expression).every(rows.isKnown);
}

function projected(expressions: readonly Expression[], rows: SureRows | undefined): SureRows | undefined {
  if (!rows) return undefined;
  const known = expressions.map((expression) => isKnown(expression, rows));
  return {
    frame: project(expressions, rows.frame),
    origins: rows.origins,
    isKnown: (column) => known[column] ?? false,
  };
}

function someOf(rows: SureRows, picks: Int32Array): SureRows {
  return { ...rows, frame: rows.frame.subset(picks), origins: pickRows(rows.origins, picks) };
}

/** Those of `rows` that come from the given rows of the slice. */
function atOrigins(rows: SureRows | undefined, origins: Int32Array): SureRows | undefined {
  if (!rows) return undefined;
  const isWanted = new Uint8Array((origins.at(-1) ?? 0) + 1);
  for (const origin of origins) isWanted[origin] = 1;
  const picks = rowsThat(rows.origins.length, (row) => isWanted[rows.origins[row]] === 1);
  return someOf(rows, picks);
}
