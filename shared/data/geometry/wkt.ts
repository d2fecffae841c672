import { fail } from "../../base/errors.ts";

/** A closed line: its last corner is its first. */
export type Ring = readonly (readonly [x: number, y: number])[];

/** An outline, and then its holes. */
export type Polygon = readonly Ring[];

const HEADING = /^\s*(?:SRID=\d+\s*;\s*)?(MULTI)?POLYGON\s*(?:ZM|Z|M)?\s*(?=\(|EMPTY)/i;
const RING = /\([^()]*\)/g;
/** What is left of each kind once its rings are `r`, and its spaces gone. */
const [POLYGON, MULTIPOLYGON] = [/^\(r(,r)*\)$/, /^\(\(r(,r)*\)(,\(r(,r)*\))*\)$/];
const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Reads a `POLYGON` or a `MULTIPOLYGON` in well-known text. A corner's coordinates beyond x and y are ignored. */
export function polygonsIn(wkt: string): Polygon[] {
  const [heading, isMulti] = HEADING.exec(wkt) ?? refuse(wkt, "is no POLYGON or MULTIPOLYGON");
  const body = wkt.slice(heading.length).trim();
  if (body.toUpperCase() === "EMPTY") return [];
  const rings = (body.match(RING) ?? []).map((ring) => ringOf(ring.slice(1, -1)));
  const nesting = body.replaceAll("r", "?").replace(RING, "r").replace(/\s/g, "");
  if (!(isMulti ? MULTIPOLYGON : POLYGON).test(nesting))
    refuse(wkt, "does not nest its rings as in POLYGON((…), (…)) or MULTIPOLYGON(((…)), ((…)))");
  let end = 0;
  return nesting.split("),(").map((polygon) => rings.slice(end, (end += polygon.split(",").length)));
}

function ringOf(text: string): Ring {
  const corners = text.split(",").map((corner) => {
    const words = corner.trim().split(/\s+/);
    const isPoint = words.length >= 2 && words.length <= 4 && words.every((word) => NUMBER.test(word));
    const [x, y] = words.map(Number);
    return isPoint && Number.isFinite(x + y) ? ([x, y] as const) : refuse(corner.trim(), "is no corner, such as 1.5 2");
  });
  const [first, last] = [corners[0], corners[corners.length - 1]];
  if (first[0] !== last[0] || first[1] !== last[1]) refuse(text, "is a ring that does not end at its first corner");
  return corners.length >= 4 ? corners : refuse(text, "is a ring of fewer than three corners");
}

function refuse(text: string, why: string): never {
  return fail("bad_input", `'${text.length > 60 ? `${text.slice(0, 60)}…` : text}' ${why}`);
}
