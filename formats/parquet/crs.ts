/** Tells whether a coordinate reference system, as a name, as WKT or as PROJJSON, is degrees from Greenwich. */
import { z } from "zod";
import { fail } from "../../shared/base/errors.ts";
import { isLonLatCrs } from "../common/geometry.ts";

const MERIDIAN = z.object({
  name: z.string().optional(),
  longitude: z.union([z.number(), z.object({ value: z.number() }).transform(({ value }) => value)]).default(0),
});

const PROJJSON = z.object({
  type: z.string().optional(),
  name: z.string().optional(),
  id: z.object({ authority: z.string(), code: z.union([z.string(), z.number()]) }).optional(),
  datum: z.object({ prime_meridian: MERIDIAN.optional() }).optional(),
  coordinate_system: z.object({ axis: z.array(z.object({ unit: z.unknown().optional() })) }).optional(),
  source_crs: z.unknown().optional(),
  components: z.array(z.unknown()).optional(),
});

export interface OtherCrs {
  readonly why: string;
  readonly hasOtherMeridian?: boolean;
}

/** Undefined for longitude and latitude in degrees from Greenwich. With no system given, the values must show it. */
export function otherCrs(crs: unknown): OtherCrs | undefined {
  if (crs === undefined || crs === null || crs === "") return undefined;
  if (typeof crs === "string") {
    if (crs.trimStart().startsWith("{")) return otherCrs(JSON.parse(crs));
    return /^GEOG(CRS|CS)\[/.test(crs) ? otherWkt(crs) : isLonLatCrs(crs) ? undefined : notDegrees(crs);
  }
  const { type, name, id, datum, coordinate_system, source_crs, components } =
    PROJJSON.safeParse(crs).data ?? fail("bad_input", "the crs of its geometry is not PROJJSON");
  const inner = type === "BoundCRS" ? source_crs : components?.[0];
  if (inner) return otherCrs(inner);
  if (datum?.prime_meridian?.longitude) return otherMeridian(datum.prime_meridian.name);
  const code = id && `${id.authority}:${id.code}`;
  const inDegrees = type === "GeographicCRS" && (coordinate_system?.axis[0]?.unit ?? "degree") === "degree";
  if (inDegrees || (code && isLonLatCrs(code))) return undefined;
  return notDegrees([code, name && `"${name}"`].filter(Boolean).join(" ") || "an unnamed system");
}

function otherWkt(wkt: string): OtherCrs | undefined {
  const [, meridian, longitude] = /PRIMEM\["([^"]{0,100})",\s*([^,\]]{1,40})/.exec(wkt) ?? [];
  if (Number(longitude)) return otherMeridian(meridian);
  // A system that is derived from another, such as one with a rotated pole, is geographic in name only.
  return /BASEGEOGCRS|UNIT\["(?:grad|gon|radian)/i.test(wkt) ? notDegrees(wkt) : undefined;
}

function otherMeridian(name = "another place"): OtherCrs {
  return {
    why: `its longitudes count from the meridian of ${name.slice(0, 100)}, not Greenwich`,
    hasOtherMeridian: true,
  };
}

function notDegrees(system: string): OtherCrs {
  return {
    why: `its coordinates are in ${system.slice(0, 100)}, not longitude and latitude from the meridian of Greenwich`,
  };
}
