/**
 * A survey in the shape of the Palomar Transient Factory's, of any length. Each row follows from its time and its place
 * in that time, so any part of it can be made again, and nothing of it is held.
 */
import { numberColumn } from "../../shared/data/columns/column.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";

export const ROWS_PER_TIME = 6600;
export const SOURCES = 100_000;
/** The view looks this far back. */
const WINDOW = 200;
/** Shares no factor with a number of sources, so that stepping by it meets none twice. */
const STEP = 7919;

export const FIELDS: readonly Field[] = [
  ...["time", "ra", "dec"].map((name) => ({ name, type: "int64" }) as const),
  { name: "mag", type: "float" },
];
export const CREATE_ARRAY = `CREATE ARRAY PTF <mag:float> [time=1,153064; ra=1,${SOURCES}; dec=1,50000]`;
export const CREATE_VIEW = `CREATE ARRAY VIEW seen AS SELECT COUNT(*) AS n
  FROM PTF a SIMILARITY JOIN PTF b ON a.time = b.time AND a.ra = b.ra AND a.dec = b.dec
  WITH SHAPE L1(1) OVER (ra, dec) AND BOX(-${WINDOW}:0) OVER (time) GROUP BY a.time, a.ra, a.dec`;

/** The detections of `count` times from `first` on: `each` at each time, among the first `sources` sources. */
export function detections(first: number, count: number, each = ROWS_PER_TIME, sources = SOURCES): Table {
  const length = count * each;
  const [times, ras, decs, mags] = FIELDS.map(() => new Float64Array(length));
  for (let time = first, row = 0; time < first + count; time++) {
    for (let i = 0, source = scrambled(time) % sources; i < each; i++, row++, source = (source + STEP) % sources) {
      const noise = scrambled(Math.imul(time, SOURCES) + source);
      times[row] = time;
      ras[row] = 1 + source;
      decs[row] = 20_000 + (scrambled(source) % 20_000) + (noise % 3);
      mags[row] = Math.fround(16 + (noise % 6000) / 1000);
    }
  }
  return { columns: [times, ras, decs, mags].map((values) => numberColumn(values)), length };
}

/** All the rows that the view's row at `time` can count. */
export function windowUpTo(time: number): Table {
  const first = Math.max(1, time - WINDOW);
  return detections(first, time - first + 1);
}

function scrambled(number: number): number {
  const mixed = Math.imul(number ^ (number >>> 16), 0x45d9f3b);
  return Math.imul(mixed ^ (mixed >>> 16), 0x45d9f3b) >>> 8;
}
