/** GeoParquet 1.1: Parquet with a column of points in WKB, which the footer's `geo` entry describes. */
import { withUniqueNames } from "../../shared/data/column-names.ts";
import { type Column, codedColumn } from "../../shared/data/columns/column.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { allocateText } from "../../shared/data/columns/texts.ts";
import type { Field } from "../../shared/data/types.ts";
import { type PointOptions, type Points, ResultPoints } from "../common/result-points.ts";
import { DERIVED_GEOMETRY } from "./geometry.ts";
import { writeParquet } from "./writer.ts";

/** A byte for the byte order, four for the kind, and two doubles. */
const POINT_BYTES = 21;

/** The geometry comes last. The position's columns stay too, as a point cannot give back 350° or half a position. */
export async function* writeGeoParquet(
  named: readonly Field[],
  tables: AsyncIterable<Table>,
  options: PointOptions = {},
): AsyncGenerator<Uint8Array> {
  const given = withUniqueNames(named);
  const points = new ResultPoints("GeoParquet", given, options);
  const fields = withUniqueNames([...given, { name: "geometry", type: "string" }]);
  const bbox = Float64Array.of(Infinity, Infinity, -Infinity, -Infinity);

  async function* withGeometry(): AsyncGenerator<Table> {
    for await (const table of tables) {
      const next = points.next(table);
      widen(bbox, next);
      yield { columns: [...table.columns, wkbOf(next)], length: table.length };
    }
  }
  const metadata = (): Record<string, string> => {
    const { name } = fields[given.length];
    // A column without a `crs` is in degrees of longitude and latitude on WGS 84.
    const column = { encoding: "WKB", geometry_types: ["Point"], ...(bbox[0] <= bbox[2] && { bbox: [...bbox] }) };
    const geo = { version: "1.1.0", primary_column: name, columns: { [name]: column } };
    return { geo: JSON.stringify(geo), [DERIVED_GEOMETRY]: name };
  };
  yield* writeParquet(fields, withGeometry(), { binaryColumn: given.length, metadata });
  points.finish();
}

function widen(bbox: Float64Array, { x, y }: Points): void {
  for (let row = 0; row < x.length; row++) {
    if (x[row] < bbox[0]) bbox[0] = x[row];
    if (y[row] < bbox[1]) bbox[1] = y[row];
    if (x[row] > bbox[2]) bbox[2] = x[row];
    if (y[row] > bbox[3]) bbox[3] = y[row];
  }
}

function wkbOf({ x, y }: Points): Column {
  const bytes = allocateText(x.length * POINT_BYTES);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [offsets, nulls] = [new Int32Array(x.length + 1), new Uint8Array(x.length)];
  for (let row = 0, at = 0; row < x.length; row++) {
    if (Number.isNaN(x[row])) {
      nulls[row] = 1;
    } else {
      view.setUint8(at, 1);
      view.setUint32(at + 1, 1, true);
      view.setFloat64(at + 5, x[row], true);
      view.setFloat64(at + 13, y[row], true);
      at += POINT_BYTES;
    }
    offsets[row + 1] = at;
  }
  return codedColumn({ bytes: bytes.subarray(0, offsets[x.length]), offsets }, allRows(x.length), nulls);
}
