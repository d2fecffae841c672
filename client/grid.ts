import ndarray, { type NdArray } from "ndarray";
import { readArrow } from "../formats/arrow/reader.ts";
import { fail } from "../shared/base/errors.ts";
import { checkLimit } from "../shared/base/limits.ts";
import { asNumbers, isNull, valueAt } from "../shared/data/columns/column.ts";
import { numbersOf } from "../shared/data/columns/table.ts";
import { indexOfName } from "../shared/data/schema.ts";
import { ARROW_TYPE } from "../shared/data/source.ts";
import { quoteName } from "../shared/data/sql-names.ts";
import { isInteger } from "../shared/data/types.ts";
import type { Session } from "./session.ts";

/** Inclusive bounds, by the name of an integer column. */
export type GridBounds = Readonly<Record<string, readonly [low: number, high: number]>>;

/** One column of an array or view as a dense grid, with NaN where it has no row or is NULL. */
export async function readGrid(
  session: Session,
  name: string,
  column: string,
  bounds: GridBounds,
): Promise<NdArray<Float64Array>> {
  const axes = Object.entries(bounds).map(([axis, [low, high]]) => {
    if (!Number.isSafeInteger(low) || !Number.isSafeInteger(high) || low > high)
      fail("bad_input", `the bounds of ${axis} must be whole numbers, low then high`);
    return { axis, low, high, length: high - low + 1 };
  });
  if (axes.length === 0) fail("bad_input", "a grid needs the bounds of at least one dimension");
  const cells = axes.reduce((product, { length }) => product * length, 1);
  checkLimit(cells, "gridCells", "the number of cells in a grid");
  const grid = ndarray(
    new Float64Array(cells).fill(Number.NaN),
    axes.map(({ length }) => length),
  );

  const known = await session.fieldsOf(name);
  // A cast would round an integer beyond 2^53, and leave no sign of that.
  const isWide = known[indexOfName(known, column)]?.type === "int64";
  const value = isWide ? quoteName(column) : `CAST(${quoteName(column)} AS double)`;
  const inside = axes.map(({ axis, low, high }) => `${quoteName(axis)} BETWEEN ${low} AND ${high}`).join(" AND ");
  const sql = `SELECT ${axes.map(({ axis }) => quoteName(axis))}, ${value} FROM ${quoteName(name)} WHERE ${inside}`;
  const filled = new Uint8Array(cells);
  for await (const { fields, table } of readArrow(await session.stream(sql, ARROW_TYPE))) {
    const fractional = axes.find((_, i) => !isInteger(fields[i].type));
    if (fractional) fail("bad_input", `${fractional.axis} is not an integer, so it cannot index a grid`);
    const positions = axes.map((_, i) => numbersOf(table, i));
    const values = asNumbers(table.columns[axes.length]);
    for (let row = 0; row < table.length; row++) {
      const cell = axes.reduce((index, { low }, i) => index + (positions[i][row] - low) * grid.stride[i], 0);
      if (filled[cell]++ > 0)
        fail(
          "bad_input",
          `${name} has several rows at (${positions.map((each) => each[row]).join(", ")}); a grid holds one`,
        );
      if (isNull(values, row)) continue;
      if (values.low?.[row])
        fail(
          "bad_input",
          `${name} has ${valueAt(values, row)} in ${column}, which a grid of doubles would round; read it with sql`,
        );
      grid.data[cell] = values.values[row];
    }
  }
  return grid;
}
