import { between, literal } from "../cluster/sql-text.ts";
import { toStep } from "../page/format.ts";
import { DEGREE } from "./hammer.ts";
import { type Axes, CELL_PIXELS, type Grid, MOST_CELLS, type Range, roundedUp } from "./space.ts";

/** The longitudes and latitudes in sight. The longitudes may run past 0 or 360. */
export type Sight = readonly [lon: Range, lat: Range];

/** Longitudes are stored from 0 to 360, or from −180 to 180. Both lie in this. */
export const LONGITUDES: Range = [-360, 360];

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
  const row = `LEAST(FLOOR(${lat.sql} / ${literal(size)}), ${literal(zones - 1)})`;
  const cells = `CEIL(${literal(4 * zones)} * COS((${row} + 0.5) * ${literal(size * DEGREE)}))`;

  // Plain ranges of the columns, as those let the nodes skip chunks.
  const ranges = [-720, -360, 0, 360]
    .map((turn): Range => [Math.max(LONGITUDES[0], lons[0] + turn), Math.min(LONGITUDES[1], lons[1] + turn)])
    .filter(([low, high]) => low <= high);
  const inLons = (lons[1] - lons[0] >= 360 ? [LONGITUDES] : ranges).map((range) => between(lon.sql, range));
  let zone = { row: Number.NaN, cells: 0 };
  const cellsIn = (row: number): number => {
    if (zone.row !== row) zone = { row, cells: Math.ceil(4 * zones * Math.cos((row + 0.5) * (size * DEGREE))) };
    return zone.cells;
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
    cell: angle(size),
  };
}

function angle(degrees: number): string {
  const [amount, unit] =
    degrees >= 0.5 ? [degrees, "°"] : degrees >= 1 / 60 ? [degrees * 60, "′"] : [degrees * 3600, "″"];
  return toStep(amount, amount / 10) + unit;
}
