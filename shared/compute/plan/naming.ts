/**
 * Naming the row at which a view or a query fails. Expressions work on whole columns, so that row is searched for
 * afterwards.
 */

import { ArrayViewError, isBadInput } from "../../base/errors.ts";
import { valueAt } from "../../data/columns/column.ts";
import type { Frame } from "../../data/columns/frame.ts";
import { allRows } from "../../data/columns/rows.ts";
import type { Field } from "../../data/types.ts";
import { showValue } from "../../data/values/display.ts";

/** The columns by which a message names one of a frame's rows. A pair has a list for each of its two rows. */
export interface RowNaming {
  readonly noun: string;
  readonly lists: readonly (readonly (Field & { readonly index: number })[])[];
}

/** Such as "the group (star = vega)", or "the rows (id = 1) and (id = 7)". */
export function nameOfRow({ noun, lists }: RowNaming, frame: Frame, row: number): string {
  const single = frame.subset(Int32Array.of(row));
  const texts = lists.map((list) =>
    list.map(({ name, type, index }) => {
      const column = single.column(index, () => undefined);
      const value = showValue(valueAt(column, 0), type);
      return name === "" ? value : `${name} = ${value}`;
    }),
  );
  return texts.some(({ length }) => length > 0)
    ? `the ${noun} ${texts.map((each) => `(${each.join(", ")})`).join(" and ")}`
    : `the only ${noun}`;
}

/**
 * After `attempt` has failed for `rows` with `error`, finds by halving each row that fails alone. Every other row goes
 * through one successful `attempt` on the way.
 */
export function* failuresAmong(
  rows: Int32Array,
  error: unknown,
  attempt: (rows: Int32Array) => unknown,
): Generator<[row: number, error: ArrayViewError]> {
  if (!isBadInput(error) || rows.length === 0) throw error;
  if (rows.length === 1) return yield [rows[0], error];
  for (const half of [rows.subarray(0, rows.length >> 1), rows.subarray(rows.length >> 1)]) {
    try {
      attempt(half);
    } catch (again) {
      yield* failuresAmong(half, again, attempt);
    }
  }
}

/** An error whose message names its row already. */
export class RowError extends ArrayViewError {}

/**
 * Given that `attempt` failed for all the rows of `frame`, throws its error again, naming the first row that causes it.
 */
export function failAtRow(
  error: unknown,
  naming: RowNaming | undefined,
  frame: Frame,
  attempt: (rows: Int32Array) => unknown,
): never {
  if (!naming || error instanceof RowError) throw error;
  for (const [row, { code, message }] of failuresAmong(allRows(frame.length), error, attempt))
    throw new RowError(code, `${nameOfRow(naming, frame, row)}: ${message}`);
  throw error;
}
