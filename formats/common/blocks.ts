/** Builds blocks column by column, so that a field and its values cannot get out of step. */
import { buildColumn, type Column, numberColumn } from "../../shared/data/columns/column.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, type SourceBlock, type SourceField } from "../../shared/data/source.ts";

export interface NamedColumn extends SourceField {
  readonly column: Column;
}

export function blockOfColumns(named: readonly NamedColumn[], length: number): SourceBlock {
  const fields = named.map(({ column, ...field }) => field);
  return { fields, table: { columns: named.map(({ column }) => column), length } };
}

/** `block` with the columns that `change` makes of its own. */
export function withColumns(block: SourceBlock, change: (named: NamedColumn[]) => NamedColumn[]): SourceBlock {
  const named = block.fields.map((field, i) => ({ ...field, column: block.table.columns[i] }));
  return { ...block, ...blockOfColumns(change(named), block.table.length) };
}

export function lineColumn(lines: ArrayLike<number>): NamedColumn {
  return { name: LINE_COLUMN, type: "double", column: numberColumn(new Float64Array(lines)) };
}

/** The column that says why rows are bad, or no column if none is. `problems` has a hole for each good row. */
export function problemColumns(problems: readonly string[], length: number): NamedColumn[] {
  if (!problems.some(Boolean)) return [];
  const column = buildColumn("string", length, (row) => problems[row] ?? null);
  return [{ name: PROBLEM_COLUMN, type: "string", column }];
}
