import { types } from "node:util";
import { fail } from "../shared/base/errors.ts";
import { buildColumn } from "../shared/data/columns/column.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import type { Field } from "../shared/data/types.ts";

export type Cell = number | bigint | string | boolean | Date | null | undefined;

/** A row to load, by column name. */
export type Row = Readonly<Record<string, Cell>>;

/**
 * Turns objects into a block. A column of numbers is sent as it is. Any other is sent as text, which loses nothing, for
 * the coordinator to check.
 */
export function blockOfObjects(rows: readonly Row[]): SourceBlock {
  const names = new Set<string>();
  for (const row of rows) for (const name in row) names.add(name);
  // A row that lacks a column named `constructor` must not take the one that all objects inherit.
  const cellOf = (row: Row, name: string): Cell =>
    name in Object.prototype && !Object.hasOwn(row, name) ? null : row[name];
  const fields = [...names].map((name): Field => {
    const isNumeric =
      rows.some((row) => typeof cellOf(row, name) === "number") &&
      rows.every((row) => typeof (cellOf(row, name) ?? 0) === "number");
    return { name, type: isNumeric ? "double" : "string" };
  });
  const columns = fields.map(({ name, type }) =>
    buildColumn(type, rows.length, (row) => {
      const cell = cellOf(rows[row], name);
      if (typeof cell === "number" && type === "double") return cell;
      // In plain digits, a number beyond 2^53 would pass for an exact integer.
      if (typeof cell === "number" && Math.abs(cell) > Number.MAX_SAFE_INTEGER) return cell.toExponential();
      return textOf(cell, `row ${row + 1}, column ${name}`);
    }),
  );
  return { fields, table: { columns, length: rows.length } };
}

/** `place` names the cell in an error. */
export function textOf(cell: Cell, place: string): string | null {
  if (cell === null || cell === undefined) return null;
  if (types.isDate(cell)) return cell.toJSON() ?? fail("bad_input", `${place}: the date is invalid`);
  if (typeof cell === "object")
    fail("bad_input", `${place}: an object cannot be stored; give a number, bigint, string, boolean or Date`);
  const text = String(cell);
  return /\p{Surrogate}/u.test(text) ? fail("bad_input", `${place}: the string is not well-formed Unicode`) : text;
}
