import { fail } from "../../base/errors.ts";
import { type Column, takeColumn } from "./column.ts";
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

/** The given rows of `table`, or all of them. */
export function frameOf(table: Table, rows?: Int32Array): Frame {
  const gathered: Column[] = [];
  return {
    length: rows ? rows.length : table.length,
    column: (index) => (gathered[index] ??= rows ? takeColumn(table.columns[index], rows) : table.columns[index]),
    subset: (picks) => frameOf(table, rows ? pickRows(rows, picks) : picks),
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
