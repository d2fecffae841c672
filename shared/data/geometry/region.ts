import { orient2d } from "robust-predicates";
import { sumOf } from "../../base/collections.ts";
import type { Polygon } from "./wkt.ts";

/** It runs upwards, from (x0, y0) to (x1, y1). */
interface Edge {
  readonly x0: number;
  readonly y0: number;
  readonly x1: number;
  readonly y1: number;
  readonly polygon: number;
}

/** An edge is listed in about this many bands, at most. */
const BANDS_PER_EDGE = 8;

/**
 * The points that lie in some polygons, borders included, decided exactly. The edges are listed by the bands of y that
 * they cross, so a point meets few of them.
 */
export class Region {
  private readonly bands: Edge[][];
  private readonly bottom: number;
  private readonly top: number;

  constructor(polygons: readonly Polygon[]) {
    const edges = polygons.flatMap((rings, polygon) =>
      rings.flatMap((ring) =>
        ring.slice(1).map((to, i): Edge => {
          const [[x0, y0], [x1, y1]] = ring[i][1] <= to[1] ? [ring[i], to] : [to, ring[i]];
          return { x0, y0, x1, y1, polygon };
        }),
      ),
    );
    this.bottom = edges.reduce((least, { y0 }) => Math.min(least, y0), Infinity);
    this.top = edges.reduce((most, { y1 }) => Math.max(most, y1), -Infinity);
    const crossings = sumOf(edges, ({ y0, y1 }) => (y1 - y0) / (this.top - this.bottom));
    const count = Math.ceil(edges.length * Math.min(1, BANDS_PER_EDGE / crossings)) || 1;
    this.bands = Array.from({ length: count }, () => []);
    for (const edge of edges)
      for (let band = this.bandOf(edge.y0); band <= this.bandOf(edge.y1); band++) this.bands[band].push(edge);
  }

  /** A point is inside a polygon if a ray to its right crosses an odd number of that polygon's edges. */
  has(x: number, y: number): boolean {
    if (!(y >= this.bottom && y <= this.top)) return false;
    let current = -1;
    let isInside = false;
    for (const { x0, y0, x1, y1, polygon } of this.bands[this.bandOf(y)]) {
      if (polygon !== current && isInside) return true;
      current = polygon;
      if (y < y0 || y > y1 || !(x <= Math.max(x0, x1))) continue;
      const side = x < Math.min(x0, x1) ? -1 : orient2d(x0, y0, x1, y1, x, y);
      if (side === 0) return true;
      if (side < 0 && y < y1) isInside = !isInside;
    }
    return isInside;
  }

  /** False only if no point of the rectangle is in the region. */
  mayMeet(left: number, right: number, bottom: number, top: number): boolean {
    if (top < this.bottom || bottom > this.top) return false;
    const isNear = ({ x0, y0, x1, y1 }: Edge): boolean =>
      y0 <= top && y1 >= bottom && Math.min(x0, x1) <= right && Math.max(x0, x1) >= left;
    for (let band = this.bandOf(bottom); band <= this.bandOf(top); band++)
      if (this.bands[band].some(isNear)) return true;
    return this.has(left, bottom);
  }

  private bandOf(y: number): number {
    const band = Math.floor(((y - this.bottom) / (this.top - this.bottom)) * this.bands.length);
    return Math.max(0, Math.min(this.bands.length - 1, band || 0));
  }
}
