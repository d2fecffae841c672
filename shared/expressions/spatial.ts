/** What plans compute of positions. SQL reaches these through forms of its own, such as `DISTANCE(a, b)`. */
import { asNumbers, type Column, isNull, type NumberColumn, numberColumn, valueAt } from "../columns/column.ts";
import { hashRows } from "../columns/hash.ts";
import { allRows } from "../columns/rows.ts";
import { fail, must } from "../errors.ts";
import { turnsBetween } from "../shapes/neighbourhood.ts";
import { SHAPES } from "../shapes/registry.ts";
import type { Metric, ShapeSpec } from "../shapes/shape.ts";
import { NOT_A_LATITUDE, sphere } from "../shapes/sphere.ts";
import { showValue } from "../values/display.ts";
import { always, anyNull, type ScalarFunction, unlisted } from "./function.ts";

/** Takes the coordinates of one point, then those of the other, and the size of the unit. */
function distance(metric: Metric): ScalarFunction {
  return {
    signature: unlisted,
    isTotal: always,
    apply(args) {
      const values = args.map((arg) => asNumbers(arg).values);
      const rank = (values.length - 1) / 2;
      const distances = metric.between(values.slice(0, rank), values.slice(rank, -1));
      const unit = values[2 * rank][0];
      const nulls = anyNull(args);
      for (let row = 0; row < distances.length; row++)
        distances[row] = nulls !== null && nulls[row] === 1 ? 0 : distances[row] / unit;
      return numberColumn(distances, nulls);
    },
  };
}

/** For each row, whether its second position matches its first. `coordinates` are those of the first, then those of the second. */
export function inShape({ name, values }: ShapeSpec, coordinates: readonly Float64Array[]): NumberColumn {
  const [{ length }] = coordinates;
  const rank = coordinates.length / 2;
  const pairs = { left: allRows(length), right: allRows(length), count: length };
  must(SHAPES.get(name), `shape ${name}`)
    .create(values, rank)
    .keep(coordinates.slice(0, rank), coordinates.slice(rank), pairs);
  const inside = new Float64Array(length);
  for (let i = 0; i < pairs.count; i++) inside[pairs.left[i]] = 1;
  return numberColumn(inside);
}

/** Takes a point, a centre and a constant radius, all in degrees. The test is that of the shape `SPHERE`. */
const withinSphere: ScalarFunction = {
  signature: unlisted,
  isTotal: always,
  apply(args) {
    const [lon, lat, lon0, lat0, radii] = args.map((arg) => asNumbers(arg).values);
    const inside = inShape({ name: "SPHERE", values: [[radii[0]]] }, [lon0, lat0, lon, lat]).values;
    const nulls = anyNull(args);
    if (nulls) for (let row = 0; row < nulls.length; row++) if (nulls[row] === 1) inside[row] = 0;
    return numberColumn(inside, nulls);
  },
  mayHold([lon, lat, lon0, lat0, radius]) {
    if (!lat || !lat0 || !radius) return true;
    const { extent, longitudeReach } = sphere.create([[radius[1]]], 2);
    if (lat[0] > lat0[1] + extent[1][1] || lat[1] < lat0[0] + extent[1][0]) return false;
    const reach = longitudeReach?.(Math.max(-lat0[0], lat0[1])) ?? Infinity;
    return !lon || !lon0 || turnsBetween(lon0[0] - reach, lon0[1] + reach, lon[0], lon[1])?.length !== 0;
  },
};

/** Gives its first argument back, and fails at a value that the second, a name, cannot be as a latitude. */
const latitude: ScalarFunction = {
  signature: unlisted,
  isMonotone: always,
  apply([column, names]) {
    const beyond = asNumbers(column).values.find((value) => !(Math.abs(value) <= 90));
    return beyond === undefined ? column : fail("bad_input", `${names.values[0]}: ${beyond} ${NOT_A_LATITUDE}`);
  },
};

/** Takes a value, a dimension's name and its two bounds. Gives the value back, and fails if the dimension cannot hold it. */
const coordinate: ScalarFunction = {
  signature: unlisted,
  apply([column, names, ...bounds], type) {
    const { values } = asNumbers(column);
    const [low, high] = bounds.map((bound) => asNumbers(bound).values[0]);
    const most = type === "double" ? Number.MAX_VALUE : 2 ** 53;
    const refuse = (row: number, why: string): never =>
      fail("bad_input", `dimension ${names.values[0]}: ${showValue(valueAt(column, row), type)} ${why}`);
    const shown = (bound: number): string => (Number.isFinite(bound) ? showValue(bound, type) : "*");
    for (let row = 0; row < values.length; row++) {
      if (isNull(column, row) || !(Math.abs(values[row]) <= most) || column.low?.[row]) refuse(row, "is no position");
      if (type !== "double" && !Number.isInteger(values[row])) refuse(row, "is not a whole number");
      if (values[row] < low || values[row] > high) refuse(row, `is outside ${shown(low)}..${shown(high)}`);
    }
    return column;
  },
};

/** A 32-bit hash of its arguments, as a position for rows that have none. */
const hash: ScalarFunction = {
  signature: unlisted,
  isTotal: always,
  apply: (columns: readonly Column[]) =>
    numberColumn(new Float64Array(hashRows({ columns, length: columns[0].values.length }))),
};

export const SPATIAL: Record<string, ScalarFunction> = {
  ...Object.fromEntries(
    [...SHAPES].flatMap(([name, { metric }]) => (metric ? [[`distance ${name}`, distance(metric)]] : [])),
  ),
  "within sphere": withinSphere,
  latitude,
  coordinate,
  hash,
};
