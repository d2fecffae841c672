import { range, tickStep } from "d3-array";
import { type GeoPermissibleObjects, geoPath } from "d3-geo";
import { clamp, toStep } from "../page/format.ts";
import { DEGREE, type Hammer, hammer, WORLD } from "./hammer.ts";
import type { Axes, Camera, Label, Point, Range, Space, View } from "./space.ts";
import { type Sight, sphereGrid } from "./sphere-grid.ts";

/** A field of about ten seconds of arc. */
const MOST_ZOOM = 65_536;
/**
 * From this zoom on, the camera can stand over a pole. Further out it is drawn towards the equator, to keep north up.
 */
const POLAR_ZOOM = 2.5;
/** A polygon that touches a pole, or itself, has no clear inside. */
const NEAR_POLE = 89.9999;

/** The sky or the Earth, on which the rows lie within `extent`. */
export function sphere(axes: Axes, extent: Sight, isSky: boolean): Space {
  const limit = ({ centre: [lon, lat], zoom: wanted }: Camera): Camera => {
    const zoom = clamp(wanted, 1, MOST_ZOOM);
    const tilt = 90 * Math.min(1, (zoom - 1) / (POLAR_ZOOM - 1));
    return { centre: [wrapped(lon, 0), clamp(lat, -tilt, tilt)], zoom };
  };
  return {
    home: limit(cameraOver(extent, isSky)),
    limit,
    view: (camera, width, height) => sphereView(axes, camera, isSky, width, height),
  };
}

function cameraOver([[west, east], [south, north]]: Sight, isSky: boolean): Camera {
  const zoomFor = (across: number, up: number): number =>
    Math.min(2000, 0.85 * Math.min(WORLD[0] / (across * DEGREE), WORLD[1] / (up * DEGREE)));
  if (east - west > 180) {
    const cap = 90 - Math.max(south, -north);
    if (cap < 30) return { centre: [0, Math.sign(north) * 90], zoom: zoomFor(2 * cap, 2 * cap) };
    return { centre: [isSky ? 180 : 0, 0], zoom: 1 };
  }
  const widest = Math.cos(clamp(0, south, north) * DEGREE);
  return { centre: [(west + east) / 2, (south + north) / 2], zoom: zoomFor((east - west) * widest, north - south) };
}

function sphereView(axes: Axes, camera: Camera, isSky: boolean, width: number, height: number): View {
  const lens = hammer(camera, isSky, width, height);
  const pixel = 1 / lens.scale / DEGREE;
  const project = ([lon, lat]: Point): Point => lens.projection([lon, lat]) ?? [0, 0];
  const pathOf = (shape: GeoPermissibleObjects): Path2D => new Path2D(geoPath(lens.projection)(shape) ?? "");
  const showLon = (lon: number, step: number): string => `${toStep(wrapped(lon, isSky ? 0 : -180), step)}°`;
  const showLat = (lat: number, step: number): string => `${toStep(lat, step)}°`;
  const sight = (): Sight => sightOf(lens, camera, width, height);
  return {
    width,
    height,
    project,
    invert: lens.invert,
    ground: () => pathOf({ type: "Sphere" }),
    box([west, east], [south, north]) {
      const lons = along([west - pixel / 2, Math.min(east + pixel / 2, west + 359.9 - pixel)], 2);
      const low = clamp(south - pixel / 2, -NEAR_POLE, NEAR_POLE - pixel);
      const high = clamp(north + pixel / 2, pixel - NEAR_POLE, NEAR_POLE);
      const ring = [
        ...lons.map((lon) => [lon, high]),
        [lons[lons.length - 1], (low + high) / 2],
        ...lons.toReversed().map((lon) => [lon, low]),
        [lons[0], (low + high) / 2],
      ];
      return pathOf({ type: "Polygon", coordinates: [[...ring, ring[0]]] });
    },
    graticule() {
      const [lons, lats] = sight();
      const latStep = niceAngle(70 * pixel);
      const lonStep = niceAngle(Math.max((70 * pixel) / Math.cos(camera.centre[1] * DEGREE), (lons[1] - lons[0]) / 24));
      const multiples = ([low, high]: Range, step: number): number[] =>
        range(Math.ceil(low / step), high / step).map((i) => i * step);
      const coordinates = [
        ...multiples(lons, lonStep).map((lon) => along(lats, 30).map((lat) => [lon, lat])),
        ...multiples(lats, latStep).map((lat) => along(lons, lonStep / 12).map((lon) => [lon, lat])),
      ];
      // Labels stand where lines cross the lower and the left edge, or failing those the equator and the world's rim.
      const level = lens.invert(0, height) ? height - 10 : height / 2;
      const rimAt = (top: number): number =>
        width / 2 - Math.sqrt(Math.max(0, 8 * lens.scale ** 2 - 4 * (top - height / 2) ** 2));
      const bottom = range(width).map((left): Point => [left, level]);
      const side = range(height).map((top): Point => [Math.max(0, rimAt(top)) + 6, top]);
      const labels = [
        ...crossings(lens, side, 1, latStep).map(
          ([lat, at]): Label => ({ text: showLat(lat, latStep), at, align: "left" }),
        ),
        ...crossings(lens, bottom, 0, lonStep).map(
          ([lon, at]): Label => ({ text: showLon(lon, lonStep), at, align: "center" }),
        ),
      ];
      return { lines: pathOf({ type: "MultiLineString", coordinates }), labels };
    },
    grid: () => sphereGrid(axes, sight(), pixel),
    describe: ([lon, lat]) => `${axes[0].name} ${showLon(lon, pixel)}, ${axes[1].name} ${showLat(lat, pixel)}`,
  };
}

/**
 * The longitudes and latitudes in sight, whose extremes lie on the canvas's edge or at a pole. The edge is taken with a
 * margin, so that no cell in sight is cut.
 */
function sightOf({ invert, projection }: Hammer, { centre }: Camera, width: number, height: number): Sight {
  const beyond = 16;
  const edge = [
    ...along([-beyond, width + beyond], 8).flatMap((left) => [invert(left, -beyond), invert(left, height + beyond)]),
    ...along([-beyond, height + beyond], 8).flatMap((top) => [invert(-beyond, top), invert(width + beyond, top)]),
  ];
  const around: Range = [centre[0] - 180, centre[0] + 180];
  if (!edge.every((position) => position !== undefined)) return [around, [-90, 90]];
  const poles = [-90, 90].filter((lat) => {
    const [left, top] = projection([centre[0], lat]) ?? [0, 0];
    return Math.abs(left - width / 2) <= width / 2 + beyond && Math.abs(top - height / 2) <= height / 2 + beyond;
  });
  const [lons, lats] = [edge.map(([lon]) => lon), [...edge.map(([, lat]) => lat), ...poles]];
  return [poles.length > 0 ? around : [Math.min(...lons), Math.max(...lons)], [Math.min(...lats), Math.max(...lats)]];
}

/** The multiples of `step` that one coordinate passes along a line of pixels, and where. */
function crossings({ invert }: Hammer, line: readonly Point[], axis: number, step: number): [number, Point][] {
  const bands = line.map((at) => Math.floor((invert(...at)?.[axis] ?? Number.NaN) / step));
  return range(1, line.length)
    .filter((i) => Math.abs(bands[i] - bands[i - 1]) === 1)
    .map((i) => [Math.max(bands[i], bands[i - 1]) * step, line[i]]);
}

function niceAngle(least: number): number {
  return least > 5
    ? ([10, 15, 30].find((step) => step >= least) ?? (least < 50 ? 30 : 60))
    : tickStep(0, least * 1.4, 1);
}

/** Both ends, and points between them at most `step` apart. */
function along([low, high]: Range, step: number): number[] {
  const parts = Math.max(1, Math.ceil((high - low) / step));
  return range(parts + 1).map((i) => low + ((high - low) * i) / parts);
}

function wrapped(lon: number, least: number): number {
  return lon - 360 * Math.floor((lon - least) / 360);
}
