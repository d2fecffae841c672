import { between, literal } from "../cluster/sql-text.ts";
import { clamp, toStep } from "../page/format.ts";
import { DEGREE } from "./hammer.ts";
import { type Axes, CELL_PIXELS, type Grid, MOST_CELLS, type Range, roundedUp } from "./space.ts";

/** The longitudes and latitudes in sight. The longitudes may run past 0 or 360. */
export type Sight = readonly [lon: Range, lat: Range];

/** Longitudes are stored from 0 to 360, or from −180 to 180. Both lie in this. */
export const LONGITUDES: Range = [-360, 360];
/** Areas that differ by less than this get the same colour, near enough, on a logarithmic scale. */
const EVEN_RATIO = 1.12;

/**
 * Cuts the sphere into zones of latitude, and each zone into roughly square cells. All cells then have about the same
 * area, so their counts are densities. With zones of 10°, the one from 0° to 10° has 36 cells, and the one from 60° to
 * 70° has 16.
 */
export function sphereGrid([lon, lat]: Axes, [lons, lats]: Sight, pixelDegrees: number): Grid {
  const area = ((lons[1] - lons[0]) * (Math.sin(lats[1] * DEGREE) - Math.sin(lats[0] * DEGREE))) / DEGREE;
  const wanted = Math.max(CELL_PIXELS * pixelDegrees, Math.sqrt(area / MOST_CELLS));
  const zones = Math.ceil(90 / roundedUp(wanted));
  const size = 90 / zones;
  const zone = `FLOOR(${lat.sql} / ${literal(size)})`;
  // The north pole belongs to the zone below it.
  const row = lats[1] < 90 - size ? zone : `LEAST(${zone}, ${literal(zones - 1)})`;
  const even = evenWidthOf(lats);
  const evenCells = even && Math.ceil(4 * zones * even);
  const cells = evenCells ?? `(FLOOR(${literal(4 * zones)} * COS((${row} + 0.5) * ${literal(size * DEGREE)})) + 1)`;

  // Plain ranges of the columns, as those let the nodes skip chunks.
  const ranges = [-720, -360, 0, 360]
    .map((turn): Range => [Math.max(LONGITUDES[0], lons[0] + turn), Math.min(LONGITUDES[1], lons[1] + turn)])
    .filter(([low, high]) => low <= high);
  const inLons = (lons[1] - lons[0] >= 360 ? [LONGITUDES] : ranges).map((range) => between(lon.sql, range));
  let last = { row: Number.NaN, cells: 0 };
  const cellsIn = (row: number): number => {
    if (last.row !== row) last = { row, cells: Math.floor(4 * zones * Math.cos((row + 0.5) * (size * DEGREE))) + 1 };
    return evenCells ?? last.cells;
  };
  return {
    sql: {
      row,
      column: `FLOOR((${lon.sql} / 360 - FLOOR(${lon.sql} / 360)) * ${cells})`,
      where: `${between(lat.sql, lats)} AND (${inLons.join(" OR ")})`,
    },
    rowOf: (y) => Math.min(Math.floor(y / size), zones - 1),
    columnOf: (x, row) => Math.floor((x / 360 - Math.floor(x / 360)) * cellsIn(row)),
    centreOf: (row, column) => [(360 * (column + 0.5)) / cellsIn(row), (row + 0.5) * size],
    isStraight: (from, to) => Math.abs(to[0] - from[0]) < 6,
    cell: angle(size),
  };
}

/**
 * If the zones in sight are about as long as each other, all can have as many cells, which halves the nodes' work. Then this
 * is their share of the equator's length, in coarse steps so that a pan keeps the cells.
 */
function evenWidthOf([south, north]: Range): number | undefined {
  const [longest, shortest] = [clamp(0, south, north), Math.max(-south, north)].map((lat) => Math.cos(lat * DEGREE));
  return longest < EVEN_RATIO * shortest
    ? EVEN_RATIO ** Math.round(Math.log(longest) / Math.log(EVEN_RATIO))
    : undefined;
}

function angle(degrees: number): string {
  const [amount, unit] =
    degrees >= 0.5 ? [degrees, "°"] : degrees >= 1 / 60 ? [degrees * 60, "′"] : [degrees * 3600, "″"];
  return toStep(amount, amount / 10) + unit;
}
