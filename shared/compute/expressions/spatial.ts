/** What plans compute of positions. SQL reaches these through forms of its own, such as `DISTANCE(a, b)`. */

import { must } from "../../base/errors.ts";
import { blank } from "../../base/workspace.ts";
import {
  asNumbers,
  buildColumn,
  type Column,
  isNull,
  type NumberColumn,
  numberColumn,
  valueAt,
} from "../../data/columns/column.ts";
import { hashRows } from "../../data/columns/hash.ts";
import { allRows } from "../../data/columns/rows.ts";
import type { DataType } from "../../data/types.ts";
import { showValue } from "../../data/values/display.ts";
import { microsIn } from "../../data/values/intervals.ts";
import { turnsBetween } from "../shapes/neighbourhood.ts";
import { SHAPES } from "../shapes/registry.ts";
import type { Metric, ShapeKind, ShapeSpec } from "../shapes/shape.ts";
import { DEGREES_FROM, NOT_A_LATITUDE, sphere } from "../shapes/sphere.ts";
import { always, anyNull, Failures, type ScalarFunction, unlisted } from "./function.ts";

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

/**
 * For each row, whether its second position matches its first. `coordinates` are those of the first, then those of the
 * second.
 */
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

/** Takes the coordinates of one point, then those of the other, and then each of the shape's values for that pair. */
function inOwnShape(holdsEach: NonNullable<ShapeKind["holdsEach"]>, isRound: boolean): ScalarFunction {
  return {
    signature: unlisted,
    isTotal: always,
    apply(args) {
      const values = args.map((arg) => asNumbers(arg).values);
      const rank = isRound ? (values.length - 1) / 2 : values.length / 4;
      const holds = holdsEach(values.slice(0, rank), values.slice(rank, 2 * rank), values.slice(2 * rank));
      const nulls = anyNull(args);
      if (nulls) for (let row = 0; row < nulls.length; row++) holds[row] &= 1 - nulls[row];
      return numberColumn(holds);
    },
  };
}

/** Turns an amount of a shape's unit into the terms of its axes, just as for a constant size. */
export function converterOf(unit: string): (amount: number) => number {
  const micros = microsIn(unit.replace(/s$/, ""));
  return DEGREES_FROM.get(unit) ?? (micros ? (amount) => Math.round(amount * micros) : (amount) => amount);
}

/** Takes a size and its unit, which may be empty. */
const inAxisTerms: ScalarFunction = {
  signature: unlisted,
  isTotal: always,
  apply([amounts, units]) {
    const convert = converterOf(String(valueAt(units, 0)));
    const { values, nulls } = asNumbers(amounts);
    const sizes = blank(Float64Array, values.length);
    for (let row = 0; row < sizes.length; row++) sizes[row] = convert(values[row]);
    return numberColumn(sizes, nulls);
  },
};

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

/** A function that gives its first argument back. `objectionTo` says what is wrong with a row of it, if anything is. */
function check(
  objectionTo: (args: readonly Column[], type: DataType) => (row: number) => string | undefined,
): ScalarFunction {
  return {
    signature: unlisted,
    apply(args, { result, onFailure }) {
      const [column] = args;
      const { length } = column;
      const objection = objectionTo(args, result);
      const failures = new Failures(column.nulls, length, onFailure);
      for (let row = 0; row < length; row++) {
        const reason = objection(row);
        if (reason !== undefined) failures.add(row, reason);
      }
      const { nulls } = failures;
      return nulls === column.nulls
        ? column
        : buildColumn(result, length, (row) => (nulls?.[row] ? null : valueAt(column, row)));
    },
  };
}

/** Takes a value and its name. */
const latitude = check(([column, names]) => {
  const { values } = asNumbers(column);
  return (row) => (Math.abs(values[row]) <= 90 ? undefined : `${valueAt(names, 0)}: ${values[row]} ${NOT_A_LATITUDE}`);
});

/** Takes an integer or a time, and its name. Offsets are computed in doubles, which would round one beyond 2^53. */
const axis = check(([column, names], type) => {
  const { values, low } = asNumbers(column);
  const range = [-(2 ** 53), 2 ** 53].map((end) => showValue(end, type)).join("..");
  return (row) =>
    Math.abs(values[row]) <= 2 ** 53 && !low?.[row]
      ? undefined
      : `${valueAt(names, 0)}: ${showValue(valueAt(column, row), type)} is outside what an axis can hold, ${range}`;
});

/** Takes a value, a dimension's name and its two bounds. */
const coordinate = check(([column, names, ...bounds], type) => {
  const { values } = asNumbers(column);
  const [low, high] = bounds.map((bound) => asNumbers(bound).values[0]);
  const most = type === "double" ? Number.MAX_VALUE : 2 ** 53;
  const shown = (bound: number): string => (Number.isFinite(bound) ? showValue(bound, type) : "*");
  const about = (row: number): string => `dimension ${valueAt(names, 0)}: ${showValue(valueAt(column, row), type)}`;
  return (row) => {
    if (isNull(column, row) || !(Math.abs(values[row]) <= most) || column.low?.[row])
      return `${about(row)} is no position`;
    if (type !== "double" && !Number.isInteger(values[row])) return `${about(row)} is not a whole number`;
    return values[row] < low || values[row] > high
      ? `${about(row)} is outside ${shown(low)}..${shown(high)}`
      : undefined;
  };
});

/** A 32-bit hash of its arguments, as a position for rows that have none. */
const hash: ScalarFunction = {
  signature: unlisted,
  isTotal: always,
  apply: (columns: readonly Column[]) =>
    numberColumn(new Float64Array(hashRows({ columns, length: columns[0].length }))),
};

export const SPATIAL: Record<string, ScalarFunction> = {
  ...Object.fromEntries(
    [...SHAPES].flatMap(([name, { metric }]) => (metric ? [[`distance ${name}`, distance(metric)]] : [])),
  ),
  ...Object.fromEntries(
    [...SHAPES].flatMap(([name, { holdsEach, metric }]) =>
      holdsEach ? [[`in ${name}`, inOwnShape(holdsEach, metric !== undefined)]] : [],
    ),
  ),
  "axis terms": inAxisTerms,
  "within sphere": withinSphere,
  latitude: { ...latitude, isMonotone: always },
  axis: { ...axis, isMonotone: always },
  coordinate,
  hash,
};
