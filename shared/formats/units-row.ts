/**
 * The row of units that catalogue services and data loggers put under a header.
 *
 *     id   RAJ2000    Vmag
 *          deg        mag
 *     --   ---------  -----
 */
import { axisNamed } from "../geometry/position-names.ts";
import { angularUnitOf, isDegree, isKnownUnit } from "../values/units.ts";
import { areValues, isRule, isValue } from "./header-guess.ts";

/** What stands for the unit of a plain number or a ratio. */
const NO_UNIT = /^(?:1|1e-\d+|10-\d+|0\.0*1)$/i;

/**
 * Whether a line holds units and no data. A row with a mistake must not pass for one. So it needs a unit that we know,
 * above a position or above the numbers of `later` rows, and may have no number but a unit's, such as the 1 of a ratio.
 */
export function isUnitsRow(
  texts: readonly string[],
  names: readonly string[],
  later: readonly (readonly string[])[],
): boolean {
  const rows = later.filter((row) => !isRule(row));
  const proofs = texts.filter(
    (text, i) =>
      isKnownUnit(text) &&
      ((angularUnitOf(text) && axisNamed(names[i] ?? "")) || areValues(rows.map((row) => row[i] ?? ""))),
  );
  const numbers = texts.filter((text) => /\d/.test(text) && isValue(text));
  return proofs.length > Math.min(1, numbers.length) && numbers.every((text) => NO_UNIT.test(text));
}

/**
 * Each column's unit. Between spaces a column without one leaves no field, and so the others cannot be told their
 * places. That gives undefined if it matters, which is when one of the units is an angle other than the degree.
 */
export function unitsIn(units: string[], width: number, leavesGaps: boolean): string[] | undefined {
  if (!leavesGaps || units.length === width) return units;
  return units.map(angularUnitOf).every((unit) => !unit || isDegree(unit)) ? [] : undefined;
}
