/** A first choice of axes and surface, from the columns' names and values. */
import type { Extent } from "./queries.ts";
import type { Axes, Axis } from "./space.ts";
import { LONGITUDES } from "./sphere-grid.ts";

export const SURFACES = ["Sky", "Earth", "Plane"] as const;
export type Surface = (typeof SURFACES)[number];

const PAIRS: readonly (readonly [Surface, RegExp, RegExp])[] = [
  ["Sky", /^_?(\w+_)?ra(j2000|_\w+|deg|mean)?$/i, /^_?(\w+_)?de(c|cl|j2000)?(j2000|_\w+|deg|mean)?$/i],
  ["Sky", /^(glon|elon|l)$/i, /^(glat|elat|b)$/i],
  ["Earth", /^(\w+_)?(lon|lng|long|longitude)(_deg)?$/i, /^(\w+_)?(lat|latitude)(_deg)?$/i],
];

/** A pair of coordinates by name, or else the first two columns. Dimensions come first, and among those space before time. */
export function guessAxes(columns: readonly Axis[]): Axes | undefined {
  const rank = ({ isDimension, kind }: Axis): number => (isDimension ? 0 : 2) + Number(kind === "time");
  const ranked = columns.toSorted((a, b) => rank(a) - rank(b));
  for (const [, ...patterns] of PAIRS) {
    const [x, y] = patterns.map((pattern) => ranked.find(({ name }) => pattern.test(name)));
    if (x && y) return [x, y];
  }
  if (ranked.length < 2) return undefined;
  const [first, second] = ranked;
  return second.kind === "time" ? [second, first] : [first, second];
}

/** Integers named `ra` and `dec` are the cells of a grid, and not degrees. */
export function guessSurface(axes: Axes, extent: Extent): Surface {
  if (!areDegrees(extent) || axes.some(({ kind }) => kind !== "real")) return "Plane";
  return PAIRS.find(([, lon, lat]) => lon.test(axes[0].name) && lat.test(axes[1].name))?.[0] ?? "Plane";
}

export function areDegrees({ x, y }: Extent): boolean {
  return x[0] >= LONGITUDES[0] && x[1] <= LONGITUDES[1] && y[0] >= -90 && y[1] <= 90;
}
