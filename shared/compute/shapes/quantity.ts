import { microsIn } from "../../data/values/intervals.ts";
import type { Quantity, ShapeAxis } from "./shape.ts";

/** An offset along `axis` in the axis's own terms: microseconds along a time, and the bare number otherwise. */
export function offsetAlong(axis: ShapeAxis, { value, unit }: Quantity, refuse: (why: string) => never): number {
  if (!axis.isTime)
    return unit === undefined ? value : refuse(`${axis.name} is not a timestamp, so ${unit} has no meaning`);
  if (unit === undefined && (value === 0 || !Number.isFinite(value))) return value;
  const micros = microsIn(unit?.replace(/s$/, "") ?? "");
  if (micros === undefined)
    refuse(
      `${axis.name} is a timestamp, so ${value} needs a unit of fixed length: seconds, minutes, hours, days or weeks`,
    );
  return Math.round(value * micros);
}
