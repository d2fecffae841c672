import { firstWhere } from "../shared/base/collections.ts";
import { seededRandom } from "../shared/base/runtime/random.ts";
import { numberColumn } from "../shared/data/columns/column.ts";

import { type Dataset, EVERYWHERE, gaussian } from "./dataset.ts";
import { DistinctCells } from "./distinct-cells.ts";

export const GEO_WIDTH = 100_000;
const HEIGHT = 50_000;
const TOWNS = 3000;
const SIGMA = [20, 300];

/** Map points in the style of LinkedGeoData: distinct cells around Gaussian towns, whose sizes follow Zipf's law. */
export function geo(seed: number): Dataset {
  const random = seededRandom(seed);
  const towns = Array.from({ length: TOWNS }, (_, rank) => ({
    x: random() * GEO_WIDTH,
    y: random() * HEIGHT,
    sigma: SIGMA[0] + random() * (SIGMA[1] - SIGMA[0]),
    weight: 1 / (rank + 1),
  }));
  const cells = new DistinctCells();
  return {
    array: "GEO",
    createArray: geoArray(GEO_WIDTH),
    createView: geoView("LINF(2)"),
    fields: [
      { name: "long", type: "int64" },
      { name: "lat", type: "int64" },
    ],
    next(rows, [from, to] = EVERYWHERE) {
      const inside = towns.filter(({ x }) => x >= from * GEO_WIDTH && x < to * GEO_WIDTH);
      let total = 0;
      const cumulative = inside.map(({ weight }) => (total += weight));
      const draw = (): number => {
        const drawn = random() * total;
        const town = inside[firstWhere(0, cumulative.length, (i) => cumulative[i] > drawn)];
        const [x, y] = [town.x, town.y].map((centre) => Math.floor(centre + town.sigma * gaussian(random)));
        return x >= 0 && x < GEO_WIDTH && y >= 0 && y < HEIGHT ? y * GEO_WIDTH + x : draw();
      };
      const drawn = cells.take(rows, draw);
      const columns = [
        drawn.map((cell) => (cell % GEO_WIDTH) + 1),
        drawn.map((cell) => Math.floor(cell / GEO_WIDTH) + 1),
      ];
      return { columns: columns.map((values) => numberColumn(values)), length: rows };
    },
  };
}

export function geoArray(width: number): string {
  return `CREATE ARRAY GEO <> [long=1,${width}; lat=1,${HEIGHT}]`;
}

export function geoView(shape: string): string {
  return `CREATE ARRAY VIEW near AS SELECT COUNT(*) AS cnt
FROM GEO a SIMILARITY JOIN GEO b ON a.long = b.long AND a.lat = b.lat WITH SHAPE ${shape}
GROUP BY a.long, a.lat`;
}
