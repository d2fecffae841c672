/** A first choice of axes and surface, from the columns' names and values. */
import { positionsAmong } from "../../shared/data/geometry/position-names.ts";
import { plane } from "./plane.ts";
import type { Axes, Axis, Extent, Space } from "./space.ts";
import { sphere } from "./sphere.ts";
import { LONGITUDES, type Sight } from "./sphere-grid.ts";

export const SURFACES = ["Sky", "Earth", "Plane"] as const;
export type Surface = (typeof SURFACES)[number];

/**
 * A pair of coordinates by name, or else the first two columns. Dimensions come first, and among those space before
 * time.
 */
export function guessAxes(columns: readonly Axis[]): Axes | undefined {
  const rank = ({ isDimension, kind }: Axis): number => (isDimension ? 0 : 2) + Number(kind === "time");
  const ranked = columns.toSorted((a, b) => rank(a) - rank(b));
  const position = positionsAmong(ranked.map(({ name }) => name)).find(({ surface }) => surface !== "plane");
  const [x, y] = position?.names.map((name) => ranked.find((axis) => axis.name === name)) ?? [];
  if (x && y) return [x, y];
  if (ranked.length < 2) return undefined;
  const [first, second] = ranked;
  return second.kind === "time" ? [second, first] : [first, second];
}

/** Integers named `ra` and `dec` are the cells of a grid, and not degrees. */
export function guessSurface(axes: Axes, extent: Extent): Surface {
  if (!areDegrees(extent) || axes.some(({ kind }) => kind !== "real")) return "Plane";
  const position = positionsAmong(axes.map(({ name }) => name)).find(({ names }) => names[0] === axes[0].name);
  return SURFACES.find((surface) => surface.toLowerCase() === position?.surface) ?? "Plane";
}

export function areDegrees({ x, y }: Pick<Extent, "x" | "y">): boolean {
  return x[0] >= LONGITUDES[0] && x[1] <= LONGITUDES[1] && y[0] >= -90 && y[1] <= 90;
}

const WHOLE_SPHERE: Sight = [
  [0, 360],
  [-90, 90],
];

export function spaceFor(surface: Surface, axes: Axes, extent: Extent): Space {
  if (surface === "Plane") return plane(axes, [extent.x, extent.y]);
  return sphere(axes, areDegrees(extent) ? [extent.lon, extent.y] : WHOLE_SPHERE, surface === "Sky");
}
