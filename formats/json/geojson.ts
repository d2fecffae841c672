import { fail } from "../../shared/base/errors.ts";
import { foldName } from "../../shared/data/schema.ts";
import { parseDouble } from "../../shared/data/values/numbers.ts";
import {
  besidePoints,
  heightName,
  isLonLatCrs,
  LAT,
  LON,
  notAPoint,
  pointProblem,
  REPROJECT,
} from "../common/geometry.ts";

export type JsonObject = Readonly<Record<string, unknown>>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isFeature(value: unknown): value is JsonObject {
  return isObject(value) && value.type === "Feature" && ("geometry" in value || "properties" in value);
}

export function isFeatureCollection(value: unknown): boolean {
  return isObject(value) && value.type === "FeatureCollection";
}

/** GeoJSON is longitude and latitude, unless it has the member `crs` of its first edition. */
export function checkCrs(object: unknown, source: string): void {
  if (!isObject(object) || !isObject(object.crs)) return;
  const { name, code, href } = isObject(object.crs.properties) ? object.crs.properties : {};
  const crs = String([name, code, href].find((part) => typeof part === "string" || typeof part === "number") ?? "?");
  if (!isLonLatCrs(crs))
    fail(
      "bad_input",
      `${source} has its coordinates in ${crs.slice(0, 100)}, not longitude and latitude from the meridian of Greenwich; ${REPROJECT}`,
    );
}

/** Gives each of a feature's columns to `put`. Returns what is wrong with it, if anything. */
export function flattenFeature(feature: JsonObject, put: (name: string, value: unknown) => void): string | undefined {
  const { id, geometry } = feature;
  const properties = isObject(feature.properties) ? feature.properties : {};
  const names = Object.keys(properties);
  if (id !== undefined) put(names.some((name) => foldName(name) === "id") ? "feature_id" : "id", id);
  for (const name of names) put(besidePoints(name), properties[name]);

  put(LON, null);
  put(LAT, null);
  if (geometry === null || geometry === undefined) return undefined;
  if (!isObject(geometry) || typeof geometry.type !== "string") return "has a geometry that is not GeoJSON";
  if (geometry.type !== "Point") return notAPoint(geometry.type.slice(0, 30));
  const position: unknown[] = Array.isArray(geometry.coordinates) ? geometry.coordinates : [null];
  if (position.length === 0) return undefined;
  // The standard wants numbers, but files made from CSV often have their text.
  const [lon, lat, height] = position
    .slice(0, 3)
    .map((value) => (typeof value === "string" ? parseDouble(value) : value));
  if (typeof lon !== "number" || typeof lat !== "number") return "has a point whose coordinates are not two numbers";
  put(LON, lon);
  put(LAT, lat);
  if (height !== undefined) put(heightName(names), height);
  return pointProblem(lon, lat);
}
