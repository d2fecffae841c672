/**
 * The row of units that catalogue services and data loggers put under a header.
 *
 *     id   RAJ2000    Vmag
 *          deg        mag
 *     --   ---------  -----
 */

import { axisNamed } from "../../shared/data/geometry/position-names.ts";
import { angularUnitOf, isDegree, isKnownUnit } from "../../shared/data/values/units.ts";
import { HEAD_LINES, type Header } from "./header.ts";
import { areUnits, areValues, isRule, isValue } from "./header-guess.ts";
import { SPACES, type TextRows } from "./text-rows.ts";

/** What stands for the unit of a plain number or a ratio. */
const NO_UNIT = /^(?:1|1e-\d+|10-\d+|0\.0*1)$/i;
const ADRIFT = "it is unclear which column has which of these units; write - for a column that has none";

/** Takes the units out of the first rows of a file, which may come in several parts. */
export class UnitsRow {
  /** By column. */
  units: readonly string[] = [];
  private hasUnits = false;
  /** Whether the first row has come, after which no line holds units. */
  hasRows = false;

  constructor(
    private readonly header: Header,
    private readonly refuse: (line: number, cause: string) => never,
  ) {}

  /** Empties the lines of units and of dashes that stand above the first row. */
  takeFrom({ rows, lines }: TextRows): void {
    const { names, dialect } = this.header;
    const leavesGaps = dialect.delimiter === SPACES;
    for (let row = 0; row < rows.length && !this.hasRows; row++) {
      const [first = "", ...rest] = rows[row];
      const isComment = first.startsWith("#");
      const cells = [first.replace(/^#+/, ""), ...rest]
        .map((cell) => cell.trim())
        .filter((cell) => cell || !leavesGaps);
      // A comment may be prose that mentions a unit.
      const mayBeUnits = !this.hasUnits && (!isComment || areUnits(cells));
      if (mayBeUnits && isUnitsRow(cells, names, rows.slice(row + 1, row + HEAD_LINES))) {
        this.units = unitsIn(cells, names.length, leavesGaps) ?? this.refuse(lines[row], ADRIFT);
        this.hasUnits = true;
        rows[row] = [];
      } else if (isRule(cells)) {
        rows[row] = [];
      } else {
        this.hasRows = !isComment && cells.some(Boolean);
      }
    }
  }
}

/**
 * Whether a line holds units and no data. A row with a mistake must not pass for one. So it needs a unit that we know,
 * above a position or above the numbers of `later` rows, and may have no number but a unit's, such as the 1 of a ratio.
 */
function isUnitsRow(
  texts: readonly string[],
  names: readonly string[],
  later: readonly (readonly string[])[],
): boolean {
  if (!texts.some(isKnownUnit)) return false;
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
function unitsIn(units: string[], width: number, leavesGaps: boolean): string[] | undefined {
  if (!leavesGaps || units.length === width) return units;
  return units.map(angularUnitOf).every((unit) => !unit || isDegree(unit)) ? [] : undefined;
}
