import { withUniqueNames } from "../../shared/data/column-names.ts";
import { pickColumns, type Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";
import { type PointOptions, ResultPoints } from "../common/result-points.ts";
import { jsonObjects } from "../result-writers.ts";

/** Gives out a FeatureCollection of points, one to a line. The other columns are each point's properties. */
export async function* writeGeoJson(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
  options: PointOptions = {},
): AsyncGenerator<string> {
  const fields = withUniqueNames(named);
  const points = new ResultPoints("GeoJSON", fields, options);
  const others = [...fields.keys()].filter((place) => place !== points.lon && place !== points.lat);
  const otherFields = others.map((place) => fields[place]);
  let rows = 0;

  yield '{"type":"FeatureCollection","features":[';
  for await (const table of tables) {
    const { x, y } = points.next(table);
    yield jsonObjects(otherFields, pickColumns(table, others))
      .map((properties, row) => {
        const geometry = Number.isNaN(x[row]) ? "null" : `{"type":"Point","coordinates":[${x[row]},${y[row]}]}`;
        return `${rows + row > 0 ? "," : ""}\n{"type":"Feature","geometry":${geometry},"properties":${properties}}`;
      })
      .join("");
    rows += table.length;
  }
  yield "\n]}\n";
  points.finish();
}
