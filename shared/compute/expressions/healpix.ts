/**
 * `HEALPIX(order, lon, lat)`: the pixel that holds a position, in the nested scheme of Górski et al. 2005 (ApJ 622,
 * 759). The sphere has twelve faces of 2^order × 2^order pixels. A pixel's number is its face's, followed by the bits of
 * its column and its row in turn. The arithmetic is in healpy's order, so that a point on a border goes the same way.
 */
import { asNumbers, numberColumn } from "../../data/columns/column.ts";
import { NOT_A_LATITUDE } from "../shapes/sphere.ts";
import { anyNull, Failures, fixed, type ScalarFunction } from "./function.ts";

const MOST_ORDER = 29;

const RADIANS = Math.PI / 180;
/** Nearer to a pole than this angle, 1 − |z| has too few digits left. */
const POLAR_RADIANS = 0.01;

type Pixel = readonly [face: number, column: number, row: number];

export const healpix: ScalarFunction = {
  signature: fixed(["int64", "double", "double"], "int64"),
  objection: ([order]) => (order.kind === "literal" ? objectionTo(Number(order.value), 0, 0) : undefined),
  apply(args, { onFailure }) {
    const [orders, lons, lats] = args.map((arg) => asNumbers(arg).values);
    const nulls = anyNull(args);
    const failures = new Failures(nulls, lons.length, onFailure);
    const [values, low] = [new Float64Array(lons.length), new Float64Array(lons.length)];
    for (let i = 0; i < lons.length; i++) {
      if (nulls?.[i]) continue;
      const objection = objectionTo(orders[i], lons[i], lats[i]);
      if (objection) {
        failures.add(i, `HEALPIX: ${objection}`);
        continue;
      }
      const side = 1 << orders[i];
      const [face, column, row] = pixelAt(side, lons[i], lats[i]);
      const upper = face * side * side + interleaved(column >>> 16, row >>> 16) * 2 ** 32;
      const lower = interleaved(column & 0xffff, row & 0xffff);
      values[i] = upper + lower;
      low[i] = upper - values[i] + lower;
    }
    return numberColumn(values, failures.nulls, values.every(Number.isSafeInteger) ? null : low);
  },
};

function objectionTo(order: number, lon: number, lat: number): string | undefined {
  if (order < 0 || order > MOST_ORDER) return `the order is from 0 to ${MOST_ORDER}, and not ${order}`;
  if (!Number.isFinite(lon)) return `${lon} is no longitude`;
  return Math.abs(lat) <= 90 ? undefined : `${lat} ${NOT_A_LATITUDE}`;
}

function pixelAt(side: number, lon: number, lat: number): Pixel {
  const fromPole = Math.PI / 2 - lat * RADIANS;
  const z = Math.cos(fromPole);
  const quarters = ((lon * RADIANS * (2 / Math.PI)) % 4) + 0;
  const turned = quarters < 0 ? (quarters + 4) % 4 : quarters;
  if (Math.abs(z) <= 2 / 3) return inBelt(side, turned, z);
  const isAtPole = fromPole < POLAR_RADIANS || fromPole > Math.PI - POLAR_RADIANS;
  const ring = isAtPole
    ? (side * Math.sin(fromPole)) / Math.sqrt((1 + Math.abs(z)) / 3)
    : side * Math.sqrt(3 * (1 - Math.abs(z)));
  const face = Math.floor(turned);
  const rising = Math.min(side - 1, Math.floor((turned - face) * ring));
  const falling = Math.min(side - 1, Math.floor((1 - (turned - face)) * ring));
  return z > 0 ? [face, side - 1 - falling, side - 1 - rising] : [face + 8, rising, falling];
}

/** Around the equator, the pixels' edges are two families of straight lines in the longitude and z. */
function inBelt(side: number, quarters: number, z: number): Pixel {
  const [along, across] = [side * (0.5 + quarters), side * (z * 0.75)];
  const [rising, falling] = [Math.floor(along - across), Math.floor(along + across)];
  const [first, second] = [Math.floor(rising / side), Math.floor(falling / side)];
  const face = first === second ? first | 4 : first < second ? first : second + 8;
  return [face, falling % side, side - 1 - (rising % side)];
}

/** The sixteen bits of each, in turn. */
function interleaved(even: number, odd: number): number {
  return spread(even) + 2 * spread(odd);
}

function spread(bits: number): number {
  let own = (bits | (bits << 8)) & 0x00ff00ff;
  own = (own | (own << 4)) & 0x0f0f0f0f;
  own = (own | (own << 2)) & 0x33333333;
  return (own | (own << 1)) & 0x55555555;
}
