/** GeoParquet, and Parquet's own geometry types. */

import type { SchemaTree } from "hyparquet";
import * as zod from "zod";
import { fail } from "../../shared/base/errors.ts";
import { asNumbers, type Column, ColumnBuilder, isNull } from "../../shared/data/columns/column.ts";
import { blanked } from "../../shared/data/null-texts.ts";
import { type NamedColumn, problemColumns } from "../common/blocks.ts";
import { heightName, LAT, LON, notAPoint, pointProblem, REPROJECT } from "../common/geometry.ts";
import type { Metadata } from "../common/writer-metadata.ts";
import type { ColumnPlan } from "./column-plan.ts";
import { otherCrs } from "./crs.ts";
import type { Stored } from "./encodings.ts";
import { bytesIn, conversionOf } from "./values.ts";

/** The file's main geometry column: how to read its points, or why it has none that we can take. */
export interface Geometry {
  readonly node: SchemaTree;
  readonly points?: ColumnPlan;
  readonly obstacle?: string;
  /**
   * Set if longitudes do not count from Greenwich. A column of longitudes beside the geometry cannot then be trusted.
   */
  readonly hasOtherMeridian?: boolean;
}

/** A key in the footer of our own exports. It names a geometry that was made of two other columns of the file. */
export const DERIVED_GEOMETRY = "arrayview:derived_geometry";

const GEO = zod.object({
  primary_column: zod.string(),
  columns: zod.record(
    zod.string(),
    zod.object({
      encoding: zod.string(),
      geometry_types: zod.array(zod.string()).default([]),
      crs: zod.unknown().optional(),
    }),
  ),
});

/** By their numbers in WKB. */
const KINDS = [
  "",
  "Point",
  "LineString",
  "Polygon",
  "MultiPoint",
  "MultiLineString",
  "MultiPolygon",
  "GeometryCollection",
];

export function geometryOf(metadata: Metadata, root: SchemaTree): Geometry | undefined {
  const text = metadata.get("geo");
  const geo = text === undefined ? undefined : (GEO.safeParse(JSON.parse(text)).data ?? notGeoParquet());
  // A program that drops the geometry may keep the metadata.
  const node =
    root.children.find(({ element }) => element.name === geo?.primary_column) ??
    root.children.find(({ element }) => /^GEO(METRY|GRAPHY)$/.test(element.logical_type?.type ?? ""));
  if (!node) return undefined;
  const { name, logical_type: logical, type } = node.element;
  const { encoding = "WKB", geometry_types: kinds = [], crs = undefined } = geo?.columns[name] ?? {};

  const ownCrs = logical?.type === "GEOMETRY" || logical?.type === "GEOGRAPHY" ? logical.crs : undefined;
  const other = otherCrs(
    crs ?? (ownCrs?.startsWith("projjson:") ? metadata.get(ownCrs.slice("projjson:".length)) : ownCrs),
  );
  const hasNoPoints =
    encoding === "WKB" ? kinds.length > 0 && !kinds.some((kind) => /^Point/.test(kind)) : encoding !== "point";
  const held = `${kinds.join(" and ") || encoding} geometries`;
  if (hasNoPoints) return { node, obstacle: `its column ${name} holds ${held}, and only points can be loaded` };
  if (other) return { node, obstacle: `${other.why}; ${REPROJECT}`, hasOtherMeridian: other.hasOtherMeridian };
  const height = heightName(root.children.map(({ element }) => element.name));
  if (encoding === "WKB" && type === "BYTE_ARRAY") {
    // A file that lists no kinds shows only in its rows whether they have heights.
    let hasHeights = kinds.includes("Point Z");
    const finish: ColumnPlan["finish"] = ([wkbKinds, x, y, z]) => {
      hasHeights ||= z.length > 0 && (z.nulls?.includes(0) ?? true);
      const points = checkedPoints(hasHeights ? [x, y, z] : [x, y], height, wkbKinds);
      return kinds.includes("Point Z") ? points : points.map((column) => ({ ...column, mayVary: true }));
    };
    return { node, points: { leaves: [{ path: [root, node], convert: fromWkb }], finish } };
  }

  const axes = node.children.some(({ element }) => element.name === "z") ? ["x", "y", "z"] : ["x", "y"];
  const leaves = axes.map((axis) => {
    const leaf = node.children.find(({ element }) => element.name === axis) ?? notGeoParquet();
    const isRepeated = [node, leaf].some(({ element }) => element.repetition_type === "REPEATED");
    const conversion = conversionOf(leaf.element, false);
    if (conversion?.type !== "double" || isRepeated) return notGeoParquet();
    return { path: [root, node, leaf], convert: (stored: Stored) => [conversion.convert(stored)] };
  });
  return { node, points: { leaves, finish: (columns) => checkedPoints(columns, height) } };
}

function notGeoParquet(): never {
  return fail("bad_input", "its geo metadata is not that of GeoParquet, or does not fit its columns");
}

/** Each geometry's kind, x, y and z. Only its first bytes are read, so a large polygon costs nothing. */
function fromWkb(stored: Stored): Column[] {
  const { bytes, offsets } = bytesIn(stored);
  const count = offsets.length - 1;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const [kinds, x, y, z] = [0, 1, 2, 3].map(() => new ColumnBuilder("double", count));
  for (let row = 0; row < count; row++) {
    const at = offsets[row];
    if (offsets[row + 1] < at + 5 || bytes[at] > 1) fail("bad_input", "a geometry is not WKB");
    const isLittleEndian = bytes[at] === 1;
    const code = view.getUint32(at + 1, isLittleEndian);
    // Z and M are thousands in ISO's WKB, and high bits in PostGIS's, where one more bit announces an SRID.
    const kind = (code & 0xffff) % 1000;
    const start = at + (code & 0x20000000 ? 9 : 5);
    const hasZ = code >>> 31 === 1 || [1, 3].includes(Math.floor((code & 0xffff) / 1000));
    kinds.set(row, kind);
    const isPoint = KINDS[kind] === "Point";
    if (isPoint && offsets[row + 1] < start + (hasZ ? 24 : 16)) fail("bad_input", "a point is cut short");
    z.set(row, isPoint && hasZ ? view.getFloat64(start + 16, isLittleEndian) : null);
    if (!isPoint) continue;
    x.set(row, view.getFloat64(start, isLittleEndian));
    y.set(row, view.getFloat64(start + 8, isLittleEndian));
  }
  return [kinds.column, x.column, y.column, z.column];
}

/** An empty point, which is stored as two NaNs, becomes NULL. */
function checkedPoints(axes: readonly Column[], height: string, wkbKinds?: Column): NamedColumn[] {
  const [x, y, z] = axes.map(asNumbers);
  const kinds = wkbKinds && asNumbers(wkbKinds);
  const { length } = x.values;
  const nulls = new Uint8Array(length);
  const problems: string[] = [];
  for (let row = 0; row < length; row++) {
    const isEmpty = isNull(x, row) || isNull(y, row) || (Number.isNaN(x.values[row]) && Number.isNaN(y.values[row]));
    const kind = kinds ? KINDS[kinds.values[row]] || "curved or unknown" : "Point";
    if (isEmpty) [nulls[row], x.values[row], y.values[row]] = [1, 0, 0];
    const problem = isEmpty || kind === "Point" ? pointProblem(x.values[row], y.values[row]) : notAPoint(kind);
    if (problem) problems[row] = problem;
  }
  const points: NamedColumn[] = [
    { name: LON, type: "double", column: { ...x, nulls: nulls.includes(1) ? nulls : null } },
    { name: LAT, type: "double", column: { ...y, nulls: nulls.includes(1) ? nulls : null } },
  ];
  const heights = z && blanked(z, (row) => Number.isNaN(z.values[row]));
  if (heights) points.push({ name: height, type: "double", isImplied: true, column: heights });
  return [...points, ...problemColumns(problems, length)];
}
