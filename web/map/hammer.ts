/**
 * Hammer's projection, turned so that the camera's centre is in its middle. It has equal areas and shows the whole
 * sphere, and in its middle it has no distortion, so any field that one zooms in on has its true shape, even at a pole.
 */
import { type GeoProjection, geoProjection } from "d3-geo";
import type { Camera, Point } from "./space.ts";

export const DEGREE = Math.PI / 180;
/** The whole ellipse, in radians at its middle, with a margin. */
export const WORLD: Point = [4.16 * Math.SQRT2, 2.08 * Math.SQRT2];

export interface Hammer {
  readonly projection: GeoProjection;
  /** Pixels to the radian, in the middle. */
  readonly scale: number;
  /** The position at a pixel, with a longitude within 180° of the centre's. Undefined off the edge of the world. */
  invert(left: number, top: number): Point | undefined;
}

function raw(lon: number, lat: number): [number, number] {
  const stretch = Math.sqrt(2 / (1 + Math.cos(lat) * Math.cos(lon / 2)));
  return [2 * stretch * Math.cos(lat) * Math.sin(lon / 2), stretch * Math.sin(lat)];
}

/** The sky is seen from inside, and so `isMirrored`. */
export function hammer(
  { centre: [lon, lat], zoom }: Camera,
  isMirrored: boolean,
  width: number,
  height: number,
): Hammer {
  const scale = zoom * Math.min(width / WORLD[0], height / WORLD[1]);
  const projection = geoProjection(raw)
    .rotate([-lon, -lat])
    .reflectX(isMirrored)
    .scale(scale)
    .translate([width / 2, height / 2])
    .clipExtent([
      [-9, -9],
      [width + 9, height + 9],
    ]);
  const [sin, cos] = [Math.sin(lat * DEGREE), Math.cos(lat * DEGREE)];
  const eastward = isMirrored ? -scale : scale;
  return {
    projection,
    scale,
    // This runs for every pixel, so it goes straight to a unit vector, with no angles on the way.
    invert(left, top) {
      const x = (left - width / 2) / eastward;
      const y = (height / 2 - top) / scale;
      const squared = 1 - (x * x) / 16 - (y * y) / 4;
      if (squared <= 0.5) return undefined;
      const z = Math.sqrt(squared);
      const halfSin = (z * x) / 2;
      const halfCos = 2 * squared - 1;
      const radius = Math.sqrt(halfSin * halfSin + halfCos * halfCos);
      const ahead = (halfCos * halfCos - halfSin * halfSin) / radius;
      const east = (2 * halfSin * halfCos) / radius;
      const north = Math.max(-1, Math.min(1, z * y * cos + ahead * sin));
      return [lon + Math.atan2(east, ahead * cos - z * y * sin) / DEGREE, Math.asin(north) / DEGREE];
    },
  };
}
