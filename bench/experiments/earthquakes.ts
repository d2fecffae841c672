import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { upTo } from "../../shared/base/collections.ts";
import { tableOfRows } from "../../shared/data/columns/table.ts";
import { readCsv } from "../harness/data.ts";
import { namesOf } from "../workloads/workload.ts";
import type { Workload } from "./workloads.ts";

const FIELDS = [
  { name: "time", type: "timestamp" },
  { name: "lat", type: "double" },
  { name: "lon", type: "double" },
  { name: "evid", type: "int64" },
] as const;
const ROWS = 400_000;
const BATCH_ROWS = 10_000;

/**
 * For each event, those within 2 km in the 30 days before it. `path` is a gzipped CSV file in time order:
 * time,lat,lon,depth,mag,type,evid.
 */
export function earthquakes(path: string): Workload {
  return {
    name: "earthquakes",
    array: "<evid:int64> [time:timestamp=*,*; lon:double=-180,180; lat:double=-90,90] KEY (evid)",
    select: (array) => `SELECT a.evid, COUNT(*) AS cnt FROM ${array} a SIMILARITY JOIN ${array} b
      ON a.time = b.time AND a.lon = b.lon AND a.lat = b.lat
      WITH SHAPE SPHERE(2 km) OVER (lon, lat) AND BOX(-30 days:0) OVER (time) GROUP BY a.evid`,
    data(batches, batchRows = BATCH_ROWS) {
      const rows = readCsv(path, namesOf(FIELDS))
        .slice(0, ROWS + batches * batchRows)
        .map(([time, ...numbers]) => [1000 * Date.parse(time), ...numbers.map(Number)]);
      const types = FIELDS.map(({ type }) => type);
      const streamOf = (from: number, count: number): Uint8Array =>
        toArrowStream(FIELDS, tableOfRows(types, rows.slice(from, from + count)));
      return {
        base: streamOf(0, ROWS),
        batches: upTo(batches).map((i) => streamOf(ROWS + i * batchRows, batchRows)),
      };
    },
  };
}
