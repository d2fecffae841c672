import { randomInteger, seededRandom } from "../shared/base/runtime/random.ts";
import { numberColumn } from "../shared/data/columns/column.ts";
import { type Dataset, EVERYWHERE, gaussian } from "./dataset.ts";

const SOURCES = 200_000;
export const SKY_FIELD = { ra: 150, dec: 20, degrees: 10 };
const SCATTER_DEGREES = 0.3 / 3600;

/** Keyed detections in degrees: the sources of one field, each measured again and again with a little scatter. */
export function sky(seed: number): Dataset {
  const random = seededRandom(seed);
  const sources = Array.from({ length: SOURCES }, (_, i) => ({
    ra: SKY_FIELD.ra + ((i + random()) / SOURCES) * SKY_FIELD.degrees,
    dec: SKY_FIELD.dec + random() * SKY_FIELD.degrees,
    mag: 15 + 6 * random(),
  }));
  let count = 0;
  return {
    array: "SKY",
    createArray: "CREATE ARRAY SKY <id:int64, time:double, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id)",
    createView: `CREATE ARRAY VIEW history AS SELECT a.id, COUNT(*) AS cnt, MIN(b.time) AS first_seen, MAX(b.mag) AS faintest
FROM SKY a SIMILARITY JOIN SKY b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(1.5 arcsec)
GROUP BY a.id`,
    fields: ["ra", "dec", "id", "time", "mag"].map((name) => ({ name, type: name === "id" ? "int64" : "double" })),
    next(rows, [from, to] = EVERYWHERE) {
      const [ras, decs, ids, times, mags] = this.fields.map(() => new Float64Array(rows));
      for (let row = 0; row < rows; row++) {
        const { ra, dec, mag } = sources[Math.floor(from * SOURCES) + randomInteger(random, (to - from) * SOURCES)];
        ras[row] = ra + (SCATTER_DEGREES * gaussian(random)) / Math.cos((dec * Math.PI) / 180);
        decs[row] = dec + SCATTER_DEGREES * gaussian(random);
        ids[row] = ++count;
        times[row] = 60_000 + count / 20_000;
        mags[row] = Math.round(1000 * (mag + 0.1 * gaussian(random))) / 1000;
      }
      return { columns: [ras, decs, ids, times, mags].map((values) => numberColumn(values)), length: rows };
    },
  };
}
