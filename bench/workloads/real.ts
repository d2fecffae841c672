/** Workloads on published catalogues, which are not part of the repository. */

import { join } from "node:path";
import { shuffled } from "../../datasets/shuffled.ts";
import { numberColumn } from "../../shared/data/columns/column.ts";
import { sliceRows, type Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { readCsv, SEED, slicesOf } from "../harness/data.ts";
import { type Input, insertsInto, namesOf, type Size, type Workload } from "./workload.ts";

const METRES_PER_DEGREE = (6_371_008.8 * Math.PI) / 180;
/** The batches take at most this share of a file's rows, so there may be fewer batches than were asked for. */
const MOST_IN_BATCHES = 1 / 4;

/** Southern California's earthquakes, in time order: for each, how many lie within 200 m, and the strongest of them. */
export function earthquakes(folder: string): Workload {
  const file = join(folder, "geo/socal_quakes.csv.gz");
  const fields = fieldsOf("lon", "lat", "evid");
  const radius = 200 / METRES_PER_DEGREE;
  return {
    name: "earthquakes",
    array: "quakes",
    createArray: "CREATE ARRAY quakes <evid:int64, mag:double> [lon:double=-180,180; lat:double=-90,90] KEY (evid)",
    view: "swarms",
    createView: `CREATE ARRAY VIEW swarms AS SELECT a.evid, COUNT(*) AS cnt, MAX(b.mag) AS strongest
      FROM quakes a SIMILARITY JOIN quakes b ON a.lon = b.lon AND a.lat = b.lat WITH SHAPE SPHERE(200 m) GROUP BY a.evid`,
    fields,
    identity: ["evid"],
    shape: { kind: "cap", radius, highestLatitude: 37.01 },
    cell: radius,
    aggregates: [
      { name: "cnt", kind: "count" },
      { name: "strongest", kind: "max", of: "mag" },
    ],
    file,
    input: async (size) => cut(numbersIn(readCsv(file, namesOf(fields))), size),
  };
}

/** The stars of the whole sky, in random order: for each, how many lie within 10′, and the brightest of them. */
export function tycho2(folder: string): Workload {
  const file = join(folder, "astro/tycho2.csv.gz");
  const fields = fieldsOf("ra", "dec", "id");
  return {
    name: "Tycho-2",
    array: "stars",
    createArray: "CREATE ARRAY stars <id:int64, mag:double> [ra:double=0,360; dec:double=-90,90] KEY (id)",
    view: "crowding",
    createView: `CREATE ARRAY VIEW crowding AS SELECT a.id, COUNT(*) AS cnt, MIN(b.mag) AS brightest
      FROM stars a SIMILARITY JOIN stars b ON a.ra = b.ra AND a.dec = b.dec WITH SHAPE SPHERE(10 arcmin) GROUP BY a.id`,
    fields,
    identity: ["id"],
    shape: { kind: "cap", radius: 10 / 60 },
    cell: 0.375,
    aggregates: [
      { name: "cnt", kind: "count" },
      { name: "brightest", kind: "min", of: "mag" },
    ],
    file,
    input: async (size) => cut(numbersIn(shuffled(readCsv(file, namesOf(fields)), SEED)), size),
  };
}

function fieldsOf(longitude: string, latitude: string, key: string): Field[] {
  return [longitude, latitude, key, "mag"].map((name) => ({ name, type: name === key ? "int64" : "double" }));
}

function numbersIn(rows: readonly string[][]): Table {
  const columns = rows[0].map((_, i) => numberColumn(Float64Array.from(rows, (row) => Number(row[i]))));
  return { columns, length: rows.length };
}

function cut(table: Table, { rows, batches, batchRows }: Size): Input {
  const count = Math.min(batches, Math.floor((MOST_IN_BATCHES * table.length) / batchRows));
  if (count === 0) throw new RangeError("The file is too short for batches of this size.");
  const start = Math.min(rows, table.length - count * batchRows);
  const tables = slicesOf(sliceRows(table, start, start + count * batchRows), batchRows);
  return insertsInto(sliceRows(table, 0, start), tables);
}
