import { entryOf } from "../../base/collections.ts";
import { must } from "../../base/errors.ts";
import { kernels } from "../../base/kernels.ts";
import { blank } from "../../base/workspace.ts";
import {
  asNumbers,
  buildColumn,
  type Column,
  concatColumns,
  constantColumn,
  isNull,
  numberColumn,
  takeColumn,
  valueAt,
} from "../../data/columns/column.ts";
import { derivedFrame, type Frame, forSubset, type OnFailure, raise } from "../../data/columns/frame.ts";
import { KeyTable, NOT_FOUND } from "../../data/columns/key-table.ts";
import { allRows, pickRows, rowsWith, sharedRows } from "../../data/columns/rows.ts";
import type { DataType, Value } from "../../data/types.ts";
import { byDictionary } from "./by-dictionary.ts";
import type { Expression } from "./expression.ts";
import { FUNCTIONS } from "./registry.ts";
import { isComparison, rowsComparing, rowsTrue } from "./select.ts";
import { inShape } from "./spatial.ts";

/** The value of `expression` for every row of `frame`, a column at a time. */
export function evaluate(expression: Expression, frame: Frame, onFailure = raise): Column {
  return byDictionary(expression, frame, onFailure, evaluateRows) ?? evaluateRows(expression, frame, onFailure);
}

function evaluateRows(expression: Expression, frame: Frame, onFailure = raise): Column {
  const of = (arg: Expression): Column => evaluate(arg, frame, onFailure);
  switch (expression.kind) {
    case "column":
      return frame.column(expression.index, onFailure);
    case "literal":
      return constantColumn(expression.type, frame.length, expression.value);
    case "call": {
      const { name, args, type: result } = expression;
      const types = args.map((arg) => arg.type);
      return must(FUNCTIONS.get(name), name).apply(args.map(of), { result, types, onFailure });
    }
    case "and":
    case "or":
      return connect(expression.args, expression.kind === "or" ? 1 : 0, frame, onFailure);
    case "case":
      return choose(expression.args, frame, onFailure);
    case "coalesce":
      return coalesce(expression.args, frame, onFailure);
    case "try":
      return attempt(expression.args[0], frame);
    case "in":
      return among(of(expression.args[0]), expression.args[0].type, expression.values);
    case "inShape":
      return inShape(
        expression.shape,
        expression.args.map((arg) => asNumbers(of(arg)).values),
      );
  }
}

/** The rows of `frame` for which `condition` is true. */
export function rowsWhere(condition: Expression, frame: Frame, onFailure = raise): Int32Array {
  if (condition.kind === "and") return rowsWhereAll(condition.args, frame, onFailure);
  if (condition.kind === "or") return rowsWhereAny(condition.args, frame, onFailure);
  if (condition.kind === "call" && isComparison(condition.name)) {
    const [left, right] = condition.args;
    const constant = right.kind === "literal" ? right.value : undefined;
    if (typeof constant === "bigint" || (typeof constant === "number" && Number.isFinite(constant)))
      return rowsComparing(asNumbers(evaluate(left, frame, onFailure)), condition.name, constant);
  }
  return rowsTrue(asNumbers(evaluate(condition, frame, onFailure)).values);
}

/** Each condition is tried on the rows that the earlier ones have passed. */
function rowsWhereAll([first, ...others]: readonly Expression[], frame: Frame, onFailure: OnFailure): Int32Array {
  let rows = rowsWhere(first, frame, onFailure);
  for (const condition of others) {
    if (rows.length === frame.length) rows = rowsWhere(condition, frame, onFailure);
    else if (rows.length > 0)
      rows = pickRows(rows, rowsWhere(condition, frame.subset(rows), forSubset(onFailure, rows)));
  }
  return rows;
}

/** Each condition is tried on the rows that the earlier ones have not passed. */
function rowsWhereAny(conditions: readonly Expression[], frame: Frame, onFailure: OnFailure): Int32Array {
  const hasPassed = blank(Uint8Array, frame.length).fill(0);
  let count = 0;
  for (const condition of conditions) {
    const open = count === 0 ? sharedRows(frame.length) : rowsWith(hasPassed, 0);
    const passing = rowsWhere(condition, count === 0 ? frame : frame.subset(open), forSubset(onFailure, open));
    if (passing.length === frame.length) return passing;
    kernels.setFlags(count === 0 ? passing : pickRows(open, passing), passing.length, hasPassed);
    count += passing.length;
  }
  return rowsWith(hasPassed, 1);
}

export function project(expressions: readonly Expression[], frame: Frame): Frame {
  return derivedFrame(frame, (source, index, onFailure) => evaluate(expressions[index], source, onFailure));
}

function evaluateAt(rows: Int32Array, expression: Expression, frame: Frame, onFailure: OnFailure): Column {
  return evaluate(expression, rows.length === frame.length ? frame : frame.subset(rows), forSubset(onFailure, rows));
}

/** `TRY`. A part that fails is NULL already, but the whole may not be: `COALESCE` would pass over it. */
function attempt(expression: Expression, frame: Frame): Column {
  const failed = new Uint8Array(frame.length);
  const column = evaluate(expression, frame, (row) => (failed[row] = 1));
  if (!failed.includes(1)) return column;
  return buildColumn(expression.type, frame.length, (row) => (failed[row] === 1 ? null : valueAt(column, row)));
}

/** AND and OR in three-valued logic. One `decisive` argument settles a row, whatever the others are. */
function connect(args: readonly Expression[], decisive: number, frame: Frame, onFailure: OnFailure): Column {
  const values = new Float64Array(frame.length).fill(1 - decisive);
  const nulls = new Uint8Array(frame.length);
  let open = allRows(frame.length);
  for (const arg of args) {
    const column = asNumbers(evaluateAt(open, arg, frame, onFailure));
    const stillOpen = new Int32Array(open.length);
    let count = 0;
    for (let i = 0; i < open.length; i++) {
      const row = open[i];
      const unknown = isNull(column, i);
      if (unknown || column.values[i] === decisive) {
        values[row] = unknown ? 0 : decisive;
        nulls[row] = +unknown;
      }
      if (unknown || column.values[i] !== decisive) stillOpen[count++] = row;
    }
    open = stillOpen.subarray(0, count);
  }
  return numberColumn(values, nulls);
}

/** Results for disjoint sets of rows, put back in row order at the end. */
class Patchwork {
  private readonly parts: Column[] = [];
  private readonly sources: Int32Array;
  private filled = 0;
  /** The rows that have no result yet. */
  open: Int32Array;

  constructor(length: number) {
    this.sources = blank(Int32Array, length);
    this.open = allRows(length);
  }

  /** Gives `results` to the open rows at `picks`. */
  settle(picks: Int32Array, results: Column): void {
    const settled = blank(Uint8Array, this.open.length).fill(0);
    kernels.setFlags(picks, picks.length, settled);
    kernels.numberRows(pickRows(this.open, picks), picks.length, this.filled, this.sources);
    this.filled += picks.length;
    this.parts.push(results);
    this.open = pickRows(this.open, rowsWith(settled, 0));
  }

  /** Gives `results` to all the rows that are still open. */
  finish(results: Column): Column {
    const { sources, open, filled } = this;
    kernels.numberRows(open, open.length, filled, sources);
    return takeColumn(concatColumns([...this.parts, results]), sources);
  }
}

function choose(args: readonly Expression[], frame: Frame, onFailure: OnFailure): Column {
  const results = new Patchwork(frame.length);
  for (let i = 0; i + 1 < args.length; i += 2) {
    const [open, onOpenFailure] = [i === 0 ? frame : frame.subset(results.open), forSubset(onFailure, results.open)];
    const picks = rowsWhere(args[i], open, onOpenFailure);
    results.settle(picks, evaluateAt(picks, args[i + 1], open, onOpenFailure));
  }
  return results.finish(evaluateAt(results.open, args[args.length - 1], frame, onFailure));
}

function coalesce(args: readonly Expression[], frame: Frame, onFailure: OnFailure): Column {
  const results = new Patchwork(frame.length);
  for (const arg of args.slice(0, -1)) {
    const column = evaluateAt(results.open, arg, frame, onFailure);
    const picks = column.nulls ? rowsWith(column.nulls, 0) : allRows(column.length);
    results.settle(picks, takeColumn(column, picks));
  }
  return results.finish(evaluateAt(results.open, args[args.length - 1], frame, onFailure));
}

const listsByValues = new WeakMap<readonly Value[], { members: KeyTable; hasNull: boolean }>();

function among(column: Column, type: DataType, values: readonly Value[]): Column {
  const list = entryOf(listsByValues, values, () => {
    const members = new KeyTable();
    members.intern({ columns: [buildColumn(type, values.length, (row) => values[row])], length: values.length });
    return { members, hasNull: values.includes(null) };
  });
  const found = list.members.find({ columns: [column], length: column.length });
  const results = new Float64Array(found.length);
  if (!column.nulls && !list.hasNull) {
    for (let row = 0; row < found.length; row++) results[row] = +(found[row] !== NOT_FOUND);
    return numberColumn(results);
  }
  const nulls = new Uint8Array(found.length);
  for (let row = 0; row < found.length; row++) {
    if (isNull(column, row) || (found[row] === NOT_FOUND && list.hasNull)) nulls[row] = 1;
    else results[row] = +(found[row] !== NOT_FOUND);
  }
  return numberColumn(results, nulls);
}
