import { sumOf } from "../../shared/base/collections.ts";
import { mean } from "../harness/statistics.ts";

export interface Placed {
  readonly lon: number;
  readonly lat: number;
}

const RADIANS = Math.PI / 180;

export function degreesApart(a: Placed, b: Placed): number {
  const haversine = (degrees: number): number => Math.sin((degrees * RADIANS) / 2) ** 2;
  const along = Math.cos(a.lat * RADIANS) * Math.cos(b.lat * RADIANS) * haversine(b.lon - a.lon);
  return (2 * Math.asin(Math.sqrt(haversine(b.lat - a.lat) + along))) / RADIANS;
}

/** For each point, the least id that steps of up to `degrees` lead to. */
export function leastLinked<T extends Placed & { readonly id: number }>(
  points: readonly T[],
  degrees: number,
): Map<T, number> {
  const least = new Map<T, number>();
  for (let rest = points.toSorted((a, b) => a.id - b.id); rest.length > 0; ) {
    const cluster = rest.splice(0, 1);
    for (const a of cluster) {
      least.set(a, cluster[0].id);
      rest = rest.filter(
        (b) => !(Math.abs(a.lat - b.lat) <= degrees && degreesApart(a, b) <= degrees && cluster.push(b)),
      );
    }
  }
  return least;
}

export function lineThrough(points: readonly (readonly [x: number, y: number])[]): {
  slope: number;
  intercept: number;
} {
  const [x0, y0] = [0, 1].map((axis) => mean(points.map((point) => point[axis])));
  const slope = sumOf(points, ([x, y]) => (x - x0) * (y - y0)) / sumOf(points, ([x]) => (x - x0) ** 2);
  return { slope, intercept: y0 - slope * x0 };
}
