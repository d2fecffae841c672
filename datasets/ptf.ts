import { randomInteger, seededRandom } from "../shared/base/runtime/random.ts";
import { numberColumn } from "../shared/data/columns/column.ts";
import { type Dataset, EVERYWHERE, gaussian } from "./dataset.ts";
import { DistinctCells } from "./distinct-cells.ts";

const [TIMES, WIDTH, HEIGHT] = [153_064, 100_000, 50_000];
const SOURCES = 100_000;
/** Time moves on by one for this many detections, and starts again at its upper bound. */
const ROWS_PER_TIME = 1000;

/**
 * Detections in the style of the Palomar Transient Factory: fixed sources near one band of sky, seen again and again as
 * time goes on.
 */
export function ptf(seed: number): Dataset {
  const random = seededRandom(seed);
  const within = (value: number, size: number): number => Math.max(0, Math.min(size - 1, Math.round(value)));
  const sources = Array.from({ length: SOURCES }, (_, i) => ({
    ra: ((i + random()) / SOURCES) * WIDTH,
    dec: HEIGHT * (0.6 + 0.1 * gaussian(random)),
  }));
  const cells = new DistinctCells();
  let draws = 0;
  return {
    array: "PTF",
    createArray: `CREATE ARRAY PTF <mag:double> [time=1,${TIMES}; ra=1,${WIDTH}; dec=1,${HEIGHT}]`,
    createView: `CREATE ARRAY VIEW seen AS SELECT COUNT(*) AS cnt
FROM PTF a SIMILARITY JOIN PTF b ON a.time = b.time AND a.ra = b.ra AND a.dec = b.dec
WITH SHAPE L1(1) OVER (ra, dec) AND BOX(-200:0) OVER (time)
GROUP BY a.time, a.ra, a.dec`,
    fields: [
      ...["time", "ra", "dec"].map((name) => ({ name, type: "int64" }) as const),
      { name: "mag", type: "double" },
    ],
    next(rows, [from, to] = EVERYWHERE) {
      const drawn = cells.take(rows, () => {
        const { ra, dec } = sources[Math.floor(from * SOURCES) + randomInteger(random, (to - from) * SOURCES)];
        const time = Math.floor(draws++ / ROWS_PER_TIME) % TIMES;
        return (
          (time * HEIGHT + within(dec + 0.5 * gaussian(random), HEIGHT)) * WIDTH +
          within(ra + 0.5 * gaussian(random), WIDTH)
        );
      });
      const columns = [
        drawn.map((cell) => Math.floor(cell / (WIDTH * HEIGHT)) + 1),
        drawn.map((cell) => (cell % WIDTH) + 1),
        drawn.map((cell) => (Math.floor(cell / WIDTH) % HEIGHT) + 1),
        drawn.map(() => Math.round(1000 * (19 + gaussian(random))) / 1000),
      ];
      return { columns: columns.map((values) => numberColumn(values)), length: rows };
    },
  };
}
