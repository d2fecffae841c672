import { type Column, takeColumn } from "./column.ts";
import { pickRows } from "./rows.ts";
import type { Table } from "./table.ts";

/** Rows whose columns are gathered or computed only when someone asks, so a query pays for what it reads. */
export interface Frame {
  readonly length: number;
  column(index: number): Column;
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
    column: (index) => (index < width ? left.column(index) : right.column(index - width)),
    subset: (rows) => sideBySide(left.subset(rows), width, right.subset(rows)),
  };
}

/** Columns that `compute` derives from the rows of `source`. */
export function derivedFrame(source: Frame, compute: (source: Frame, index: number) => Column): Frame {
  const computed: Column[] = [];
  return {
    length: source.length,
    column: (index) => (computed[index] ??= compute(source, index)),
    subset: (rows) => derivedFrame(source.subset(rows), compute),
  };
}

export function materialize(frame: Frame, width: number): Table {
  return { columns: Array.from({ length: width }, (_, index) => frame.column(index)), length: frame.length };
}
