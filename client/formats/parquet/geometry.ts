/** GeoParquet, and Parquet's own geometry types. */
import type { DecodedArray, FileMetaData, SchemaTree } from "hyparquet";
import { z } from "zod";
import { asNumbers, buildColumn, type Column, ColumnBuilder, isNull } from "../../../shared/columns/column.ts";
import { fail } from "../../../shared/errors.ts";
import { isLonLatCrs, LAT, LON, notAPoint, pointProblem, REPROJECT } from "../../../shared/formats/geometry.ts";
import { PROBLEM_COLUMN } from "../../../shared/formats/source.ts";
import type { ColumnPlan } from "./plan.ts";
import { conversionOf } from "./values.ts";

/** The file's main geometry column: how to read its points, or why it has none that we can take. */
export interface Geometry {
  readonly node: SchemaTree;
  readonly points?: ColumnPlan;
  readonly obstacle?: string;
}

const GEO = z.object({
  primary_column: z.string(),
  columns: z.record(
    z.string(),
    z.object({ encoding: z.string(), geometry_types: z.array(z.string()).default([]), crs: z.unknown().optional() }),
  ),
});

const PROJJSON = z.object({
  type: z.string().optional(),
  name: z.string().optional(),
  id: z.object({ authority: z.string(), code: z.union([z.string(), z.number()]) }).optional(),
  coordinate_system: z.object({ axis: z.array(z.object({ unit: z.unknown().optional() })) }).optional(),
  source_crs: z.unknown().optional(),
  components: z.array(z.unknown()).optional(),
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

export function geometryOf(metadata: FileMetaData, root: SchemaTree): Geometry | undefined {
  const entry = (key: string): string | undefined =>
    metadata.key_value_metadata?.find((pair) => pair.key === key)?.value;
  const text = entry("geo");
  const geo = text === undefined ? undefined : (GEO.safeParse(JSON.parse(text)).data ?? notGeoParquet());
  // A program that drops the geometry may keep the metadata.
  const node =
    root.children.find(({ element }) => element.name === geo?.primary_column) ??
    root.children.find(({ element }) => /^GEO(METRY|GRAPHY)$/.test(element.logical_type?.type ?? ""));
  if (!node) return undefined;
  const { name, logical_type: logical, type } = node.element;
  const { encoding = "WKB", geometry_types: kinds = [], crs = undefined } = geo?.columns[name] ?? {};

  const ownCrs = logical?.type === "GEOMETRY" || logical?.type === "GEOGRAPHY" ? logical.crs : undefined;
  const other = otherCrs(crs ?? (ownCrs?.startsWith("projjson:") ? entry(ownCrs.slice("projjson:".length)) : ownCrs));
  const hasNoPoints =
    encoding === "WKB" ? kinds.length > 0 && !kinds.some((kind) => /^Point/.test(kind)) : encoding !== "point";
  if (hasNoPoints)
    return {
      node,
      obstacle: `its column ${name} holds ${kinds.join(" and ") || encoding} geometries, and only points can be loaded`,
    };
  if (other) return { node, obstacle: `its coordinates are in ${other}, not longitude and latitude; ${REPROJECT}` };
  if (encoding === "WKB" && type === "BYTE_ARRAY")
    return { node, points: { leaves: [{ path: [root, node], convert: fromWkb }], finish: checkedPoints } };

  const leaves = ["x", "y"].map((axis) => {
    const leaf = node.children.find(({ element }) => element.name === axis) ?? notGeoParquet();
    const isRepeated = [node, leaf].some(({ element }) => element.repetition_type === "REPEATED");
    const conversion = conversionOf(leaf.element, false);
    if (conversion?.type !== "double" || isRepeated) return notGeoParquet();
    return { path: [root, node, leaf], convert: (stored: DecodedArray) => [conversion.convert(stored)] };
  });
  return { node, points: { leaves, finish: checkedPoints } };
}

function notGeoParquet(): never {
  return fail("bad_input", "its geo metadata is not that of GeoParquet, or does not fit its columns");
}

/** The name of a system that is not longitude and latitude in degrees. With none given, the values must show it. */
function otherCrs(crs: unknown): string | undefined {
  if (crs === undefined || crs === null || crs === "") return undefined;
  if (typeof crs === "string") {
    if (crs.trimStart().startsWith("{")) return otherCrs(JSON.parse(crs));
    return isLonLatCrs(crs) || /^GEOG(CRS|CS)\[/.test(crs) ? undefined : crs.slice(0, 60);
  }
  const { type, name, id, coordinate_system, source_crs, components } = PROJJSON.safeParse(crs).data ?? notGeoParquet();
  const inner = type === "BoundCRS" ? source_crs : components?.[0];
  if (inner) return otherCrs(inner);
  const code = id && `${id.authority}:${id.code}`;
  const inDegrees = type === "GeographicCRS" && (coordinate_system?.axis[0]?.unit ?? "degree") === "degree";
  if (inDegrees || (code && isLonLatCrs(code))) return undefined;
  return [code, name && `"${name}"`].filter(Boolean).join(" ") || "an unnamed system";
}

/** Each geometry's x and y, and its kind. Only its first bytes are read, so a large polygon costs nothing. */
function fromWkb(stored: DecodedArray): Column[] {
  const [x, y, kinds] = [0, 1, 2].map(() => new ColumnBuilder("double", stored.length));
  for (let row = 0; row < stored.length; row++) {
    const bytes: Uint8Array = stored[row];
    if (bytes.length < 5 || bytes[0] > 1) fail("bad_input", "a geometry is not WKB");
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const isLittleEndian = bytes[0] === 1;
    const code = view.getUint32(1, isLittleEndian);
    // Z and M are thousands in ISO's WKB, and high bits in PostGIS's, where one more bit announces an SRID.
    const kind = (code & 0xffff) % 1000;
    const start = code & 0x20000000 ? 9 : 5;
    kinds.set(row, kind);
    if (KINDS[kind] !== "Point") continue;
    if (bytes.length < start + 16) fail("bad_input", "a point is cut short");
    x.set(row, view.getFloat64(start, isLittleEndian));
    y.set(row, view.getFloat64(start + 8, isLittleEndian));
  }
  return [x.column, y.column, kinds.column];
}

/** An empty point, which is stored as two NaNs, becomes NULL. */
function checkedPoints(columns: readonly Column[]): ReturnType<ColumnPlan["finish"]> {
  const [x, y, kinds] = columns.map(asNumbers);
  const { length } = x.values;
  const nulls = new Uint8Array(length);
  const problems = new Map<number, string>();
  for (let row = 0; row < length; row++) {
    const isEmpty = isNull(x, row) || isNull(y, row) || (Number.isNaN(x.values[row]) && Number.isNaN(y.values[row]));
    const kind = kinds ? KINDS[kinds.values[row]] || "curved or unknown" : "Point";
    if (isEmpty) [nulls[row], x.values[row], y.values[row]] = [1, 0, 0];
    const problem = isEmpty || kind === "Point" ? pointProblem(x.values[row], y.values[row]) : notAPoint(kind);
    if (problem) problems.set(row, problem);
  }
  const points: ReturnType<ColumnPlan["finish"]> = [
    { name: LON, type: "double", column: { ...x, nulls: nulls.includes(1) ? nulls : null } },
    { name: LAT, type: "double", column: { ...y, nulls: nulls.includes(1) ? nulls : null } },
  ];
  if (problems.size === 0) return points;
  const column = buildColumn("string", length, (row) => problems.get(row) ?? null);
  return [...points, { name: PROBLEM_COLUMN, type: "string", column }];
}
