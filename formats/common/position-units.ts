/**
 * A position whose file states an angular unit arrives in degrees. Other angles, such as its error, stay as they are.
 */
import { asNumbers, type Column, isNull, numberColumn, stringAt } from "../../shared/data/columns/column.ts";
import { axisNamed, namesOtherUnit, positionWith } from "../../shared/data/geometry/position-names.ts";
import type { DataType } from "../../shared/data/types.ts";
import { parseAngle } from "../../shared/data/values/angles.ts";
import type { OnBadValue } from "../../shared/data/values/convert.ts";
import { type AngularUnit, angularUnitOf, isDegree } from "../../shared/data/values/units.ts";

/** A source's column, and the array's column that it fills. */
export interface Route {
  readonly sourceName: string;
  readonly name: string;
  /** Whether the array's column is a dimension of doubles. One of integers counts the cells of a grid. */
  readonly isCoordinate: boolean;
  /** The array's columns, among which it may be one of a pair such as `l` and `b`. */
  readonly neighbours: readonly { readonly name: string }[];
}

/** The unit from which the column is to be converted to degrees, if it is. */
export function unitToConvert(written: string | undefined, route: Route): AngularUnit | undefined {
  const unit = angularUnitOf(written);
  if (!unit || isDegree(unit)) return undefined;
  const { sourceName, name, isCoordinate, neighbours } = route;
  const pair = positionWith(name, neighbours);
  const axis =
    axisNamed(sourceName) ?? axisNamed(name) ?? (pair && (pair.names[0] === name ? "longitude" : "latitude"));
  if (unit.isAlsoTime && axis !== "longitude") return undefined;
  if (isCoordinate) return unit;
  // In arcseconds and the like, a column such as `ra_beam` is far more likely a width or an offset than a position.
  const isSmall = unit.degrees < unit.count;
  return axis && !namesOtherUnit(name) && (!isSmall || pair?.isQualified === false) ? unit : undefined;
}

/** `numbers` are the values of `given` as doubles. Those that were sexagesimal text are in degrees already. */
export function inDegrees(
  given: Column,
  from: DataType,
  numbers: Column,
  unit: AngularUnit,
  onBad: OnBadValue,
): Column {
  const { degrees, count, isSexagesimal } = unit;
  const { values, nulls } = asNumbers(numbers);
  // The float that is nearest to a quarter turn in radians lies beyond the pole.
  const pole = from === "float" ? Math.fround((90 * count) / degrees) : Number.NaN;
  const converted = values.map((value, row) => {
    if (isNull(numbers, row)) return 0;
    if (given.kind === "string" && parseAngle(stringAt(given, row).trim(), "degrees") !== undefined) return value;
    if (isSexagesimal)
      onBad(row, "is a plain number, so it could count hours or degrees; compute the column with --set");
    return Math.abs(value) === pole ? 90 * Math.sign(value) : (value * degrees) / count;
  });
  return numberColumn(converted, nulls);
}
