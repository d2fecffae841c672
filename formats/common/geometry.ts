/** What GeoJSON and GeoParquet have in common: a point arrives as the columns `lon`, `lat` and perhaps `z`. */

import { foldName } from "../../shared/data/schema.ts";
import type { ReadOptions } from "./format.ts";

export const LON = "lon";
export const LAT = "lat";

/** WGS 84 in its spellings, and the datums within two metres of it that public data comes in: NAD83, ETRS89, GDA. */
const LON_LAT_CRS = /(?:^|[:/])(?:CRS:?(?:84h?|83)|4326|4979|4269|4258|4283|7844)$/i;

export const REPROJECT = "convert it with to_crs(4326) in GeoPandas, or ogr2ogr -t_srs EPSG:4326";

export function isLonLatCrs(name: string): boolean {
  return LON_LAT_CRS.test(name);
}

export function isLonOrLat(name: string): boolean {
  return foldName(name) === LON || foldName(name) === LAT;
}

/** An array without `lon` and `lat` takes a file's other columns, whatever its geometry. A new one gets those two. */
export function wantsPoints({ expected, isForNewArray = false }: ReadOptions): boolean {
  return isForNewArray || expected.length === 0 || expected.some(isLonOrLat);
}

/** The name of a column that the file has beside its points. */
export function besidePoints(name: string): string {
  return isLonOrLat(name) ? `${name}_2` : name;
}

/** The name of the points' third coordinate, in a file that has the columns `names` beside them. */
export function heightName(names: readonly string[]): string {
  return names.some((name) => foldName(name) === "z") ? "geometry_z" : "z";
}

/** Like the text of `pointProblem`, this completes a sentence that begins "the row". */
export function notAPoint(kind: string): string {
  return `has a ${kind} geometry, and only points can be loaded`;
}

/** Catches projected coordinates in a file that does not say so. */
export function pointProblem(lon: number, lat: number): string | undefined {
  if (Math.abs(lon) <= 360 && Math.abs(lat) <= 90) return undefined;
  return `has the point (${lon}, ${lat}), which is not a longitude and a latitude in degrees`;
}
