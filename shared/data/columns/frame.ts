import { fail } from "../../base/errors.ts";
import { type Column, columnInWorkspace, sliceColumn, takeColumn } from "./column.ts";
import { pickRows } from "./rows.ts";
import type { Table } from "./table.ts";

/** Called for each row whose value cannot be computed. If the call returns, that value is NULL. */
export type OnFailure = (row: number, reason: string) => void;

/** The usual answer to a failure: the statement or batch fails. */
export const raise: OnFailure = (_, reason) => fail("bad_input", reason);

/** `onFailure` for a frame's subset of the given rows. */
export function forSubset(onFailure: OnFailure, rows: Int32Array): OnFailure {
  return onFailure === raise ? raise : (row, reason) => onFailure(rows[row], reason);
}

/** Rows whose columns are gathered or computed only when someone asks, so a query pays for what it reads. */
export interface Frame {
  readonly length: number;
  column(index: number, onFailure?: OnFailure): Column;
  /** The frame of just these rows. */
  subset(rows: Int32Array): Frame;
}

/**
 * Rows are worked on in *vectors* of at most this many. What is made on the way then stays in the processor's cache,
 * and each step's fixed cost is spread over enough rows.
 */
export const VECTOR_ROWS = 16_384;

/** The given rows of `table`, or all of them. */
export function frameOf(table: Table, rows?: Int32Array): Frame {
  return pickedFrame((index) => table.columns[index], table.length, rows);
}

/** The same rows, a vector at a time. */
export function* vectorsOf(table: Table, rows?: Int32Array): Generator<Frame> {
  const { length } = rows ?? table;
  for (let from = 0; from < length; from += VECTOR_ROWS) {
    const to = Math.min(length, from + VECTOR_ROWS);
    if (rows) yield frameOf(table, rows.subarray(from, to));
    else yield stretchFrame(table, from, to);
  }
}

/** A column that is read whole is brought to the workspace once, for all the kernels that it meets. */
function stretchFrame(table: Table, from: number, to: number): Frame {
  const read: Column[] = [];
  const columnAt = (index: number): Column => read[index] ?? sliceColumn(table.columns[index], from, to);
  return {
    length: to - from,
    column: (index) => (read[index] ??= columnInWorkspace(columnAt(index))),
    subset: (rows) => pickedFrame(columnAt, to - from, rows),
  };
}

function pickedFrame(columnAt: (index: number) => Column, length: number, rows?: Int32Array): Frame {
  const gathered: Column[] = [];
  return {
    length: rows ? rows.length : length,
    column: (index) => (gathered[index] ??= rows ? takeColumn(columnAt(index), rows) : columnAt(index)),
    subset: (picks) => pickedFrame(columnAt, length, rows ? pickRows(rows, picks) : picks),
  };
}

/** The first `width` columns of `left`, then the columns of `right`. */
export function sideBySide(left: Frame, width: number, right: Frame): Frame {
  return {
    length: left.length,
    column: (index, onFailure) =>
      index < width ? left.column(index, onFailure) : right.column(index - width, onFailure),
    subset: (rows) => sideBySide(left.subset(rows), width, right.subset(rows)),
  };
}

/** Columns that `compute` derives from the rows of `source`. */
export function derivedFrame(
  source: Frame,
  compute: (source: Frame, index: number, onFailure: OnFailure) => Column,
): Frame {
  return {
    length: source.length,
    column: computedOnce((index, onFailure) => compute(source, index, onFailure)),
    subset: (rows) => derivedFrame(source.subset(rows), compute),
  };
}

/**
 * Caches the columns that `compute` gives. A column computed with a lenient `onFailure` is not cached, as it may hold
 * NULLs in place of failures that the next caller must be told of.
 */
export function computedOnce(compute: (index: number, onFailure: OnFailure) => Column): Frame["column"] {
  const computed: Column[] = [];
  return (index, onFailure = raise) =>
    onFailure === raise ? (computed[index] ??= compute(index, raise)) : (computed[index] ?? compute(index, onFailure));
}

export function materialize(frame: Frame, width: number): Table {
  return { columns: Array.from({ length: width }, (_, index) => frame.column(index)), length: frame.length };
}
