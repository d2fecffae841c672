/**
 * `SPHERE(r unit)`: great-circle distance over (longitude, latitude) in degrees.
 *
 * Two points match if their haversine, a quarter of the squared chord between them, is at most the radius's.
 * That is accurate down to any angle, but costs four sines. So a pair is first measured on the plane that
 * touches the sphere near it, and only the few pairs too close to the border to call get the full formula.
 */
import { blank } from "../../base/workspace.ts";
import { sectionOf } from "./section.ts";
import type { Pairs, Section, Shape, ShapeKind } from "./shape.ts";
import { dropStruck, struckUnless } from "./strike.ts";

export const NOT_A_LATITUDE = "is outside -90..90, and a sphere reads it as a latitude";

const RADIANS = Math.PI / 180;
const EARTH_RADIUS_M = 6_371_008.8;

export const DEGREES_FROM = new Map<string, (amount: number) => number>([
  ["deg", (amount) => amount],
  ["arcmin", (amount) => amount / 60],
  ["arcsec", (amount) => amount / 3600],
  ["mas", (amount) => amount / 3_600_000],
  ["rad", (amount) => amount / RADIANS],
  ["m", (amount) => amount / EARTH_RADIUS_M / RADIANS],
  ["km", (amount) => (amount * 1000) / EARTH_RADIUS_M / RADIANS],
]);

/** Covers rounding in the estimates, which must never disagree with the full formula. */
const SLACK = 1e-9;

export const sphere: ShapeKind = {
  read(args, axes, refuse) {
    if (args.length !== 1 || args[0].form !== "number") refuse("it takes one radius, such as 1.5 arcsec");
    if (axes.length !== 2 || axes.some((axis) => axis.isTime)) {
      refuse("it spans two dimensions, (longitude, latitude); name them with OVER");
    }
    const { value, unit = "" } = args[0].quantities[0];
    const toDegrees =
      DEGREES_FROM.get(unit) ??
      refuse(
        `${unit ? `${unit} is not a unit that it knows` : "its radius needs a unit"}; write one of ${[...DEGREES_FROM.keys()].join(", ")}`,
      );
    return value >= 0 ? [[toDegrees(value)]] : refuse("its radius cannot be negative");
  },
  create: ([[degrees]]) => sphereShape(Math.min(degrees, 180)),
  metric: {
    between: anglesBetween,
    unitSize: (unit = "") => DEGREES_FROM.get(unit)?.(1) ?? 1,
    // A chord rises with its angle, and knows no seam and no pole.
    space: { cost: "squares", slack: 1e-20, scale: RADIANS, place: unitVectors },
  },
  holdsEach([aLon, aLat], [bLon, bLat], [radii]) {
    const holds = new Float64Array(radii.length);
    for (let row = 0; row < holds.length; row++) {
      const radius = radii[row];
      const dLat = Math.abs(bLat[row] - aLat[row]);
      if (!(dLat <= radius * (1 + SLACK))) continue;
      const dLon = longitudesApart(aLon[row], bLon[row]);
      const isSurelyIn = dLat * dLat + dLon * dLon < radius * radius * (1 - SLACK - (radius * RADIANS) ** 2 / 12);
      holds[row] = +(
        isSurelyIn ||
        radius >= 180 ||
        haversine(dLat) + cosine(aLat[row]) * cosine(bLat[row]) * haversine(dLon) <= haversine(radius)
      );
    }
    return holds;
  },
};

function unitVectors([lons, lats]: readonly Float64Array[]): Float64Array[] {
  const [xs, ys, zs] = [0, 1, 2].map(() => new Float64Array(lons.length));
  for (let row = 0; row < lons.length; row++) {
    const across = cosine(lats[row]);
    const turned = (lons[row] % 360) * RADIANS;
    xs[row] = across * Math.cos(turned);
    ys[row] = across * Math.sin(turned);
    zs[row] = Math.sin(lats[row] * RADIANS);
  }
  return [xs, ys, zs];
}

function sphereShape(radius: number): Shape {
  const reach = radius * (1 + SLACK) + 1e-13;
  const sinReach = Math.sin(reach * RADIANS);
  const longitudeReach = (latitude: number): number => {
    if (Math.abs(latitude) + reach >= 90) return Infinity;
    const sine = sinReach / cosine(latitude);
    if (sine > 0.99) return Infinity;
    // For small angles x / (1 − x²) is just above asin x, and far cheaper.
    return ((sine < 0.01 ? sine / (1 - sine * sine) : Math.asin(sine)) / RADIANS) * (1 + SLACK);
  };
  return {
    extent: [
      [-Infinity, Infinity],
      [-reach, reach],
    ],
    symmetric: true,
    longitudeReach,
    section: capSection(radius, longitudeReach),
    outline: { inner: planeLimitOf(radius) * (1 - SLACK), outer: planeLimitOf(radius) * (1 + SLACK), isOnSphere: true },
    keep(a, b, pairs) {
      if (radius < 180) keepWithin(a, b, radius, pairs);
    },
  };
}

/** The square of the radius's chord, in degrees. */
function planeLimitOf(radius: number): number {
  return (4 * haversine(radius)) / (RADIANS * RADIANS);
}

/** Two ellipses on the touching plane, one inside the cap and one around it, as in `keepWithin`. */
function capSection(radius: number, longitudeReach: (latitude: number) => number): Section {
  const planeLimit = planeLimitOf(radius);
  const drift = radius * RADIANS + 1e-15;
  let centre = Number.NaN;
  let cos = 0;
  let shrink = 0;
  return sectionOf((latitude, across, margin) => {
    if (latitude !== centre) {
      centre = latitude;
      cos = cosine(latitude);
      shrink = 1 - ((radius * radius + longitudeReach(latitude) ** 2) * (RADIANS * RADIANS)) / 12;
    }
    if (margin < 1) return Math.sqrt(planeLimit * margin - across * across) / (cos + drift);
    if (shrink < 0.5 || cos <= drift) return Infinity;
    return Math.sqrt((planeLimit * margin) / shrink - across * across) / (cos - drift);
  });
}

function anglesBetween([aLon, aLat]: readonly Float64Array[], [bLon, bLat]: readonly Float64Array[]): Float64Array {
  const angles = blank(Float64Array, aLon.length);
  let [aCosine, bCosine] = [0, 0];
  for (let row = 0; row < angles.length; row++) {
    // In a join, one side's row mostly stays the same for several pairs.
    if (row === 0 || aLat[row] !== aLat[row - 1]) aCosine = cosine(aLat[row]);
    if (row === 0 || bLat[row] !== bLat[row - 1]) bCosine = cosine(bLat[row]);
    const along = aCosine * bCosine * haversine(longitudesApart(aLon[row], bLon[row]));
    const share = haversine(Math.abs(bLat[row] - aLat[row])) + along;
    angles[row] = (2 * Math.asin(Math.sqrt(Math.min(1, share)))) / RADIANS;
  }
  return angles;
}

/** The angle between two longitudes, from 0 to 180. */
function longitudesApart(a: number, b: number): number {
  const apart = Math.abs(b - a);
  return apart > 180 ? 180 - Math.abs((apart % 360) - 180) : apart;
}

/** Exactly 0 at the poles, where every longitude is the same place. */
function cosine(latitude: number): number {
  return Math.sin((90 - Math.abs(latitude)) * RADIANS);
}

function haversine(degrees: number): number {
  const sine = Math.sin((degrees * RADIANS) / 2);
  return sine * sine;
}

/** How far latitudes may drift before the estimate is renewed: the larger of these. */
const BAND_RADII = 8;
const BAND_DEGREES = 0.5;

function keepWithin(a: readonly Float64Array[], b: readonly Float64Array[], radius: number, pairs: Pairs): void {
  const { left, right, count } = pairs;
  const [aLon, aLat] = a;
  const [bLon, bLat] = b;
  const limit = haversine(radius);
  const planeLimit = planeLimitOf(radius);
  const surelyIn = planeLimit * (1 - SLACK);
  const surelyOut = planeLimit * (1 + SLACK);
  const band = Math.max(radius * BAND_RADII, BAND_DEGREES);
  const drift = (band + radius) * RADIANS + 1e-15;
  const tangentError = drift * drift * (1 + drift) + 1e-15;
  let centre = Infinity;
  let cos = 1;
  let slope = 0;
  for (let i = 0; i < count; i++) {
    const l = left[i];
    const r = right[i];
    if (Math.abs(aLat[l] - centre) > band) {
      // Both points of a match lie within `drift` of the centre's latitude, so the tangent there gives their cosines.
      centre = aLat[l];
      cos = cosine(centre);
      slope = -Math.sin(centre * RADIANS) * RADIANS;
    }
    const dLat = Math.abs(bLat[r] - aLat[l]);
    const dLon = longitudesApart(aLon[l], bLon[r]);
    const dLat2 = dLat * dLat;
    const dLon2 = dLon * dLon;
    // x² (1 − x²/3) ≤ sin² x ≤ x², with x half the angle in radians.
    const shrink = 1 - (dLat2 + dLon2) * ((RADIANS * RADIANS) / 12);
    const cos2 = (cos + slope * (aLat[l] - centre)) * (cos + slope * (bLat[r] - centre));
    let match = +(dLat2 + (cos2 + tangentError) * dLon2 < surelyIn);
    if ((match | (+(shrink > 0) & +((dLat2 + (cos2 - tangentError) * dLon2) * shrink > surelyOut))) === 0) {
      match = +(haversine(dLat) + cosine(aLat[l]) * cosine(bLat[r]) * haversine(dLon) <= limit);
    }
    left[i] = struckUnless(match, l);
  }
  dropStruck(pairs);
}
