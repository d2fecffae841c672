/** What the maps need of the sphere and of the plane. */

export type Point = readonly [x: number, y: number];
export type Range = readonly [low: number, high: number];

/** A column that can be an axis. */
export interface Axis {
  readonly name: string;
  readonly kind: "integer" | "real" | "time";
  readonly isDimension: boolean;
  /** Its value as a number, in SQL. A time is in seconds since 1970. */
  readonly sql: string;
}

export type Axes = readonly [x: Axis, y: Axis];

/** Where the rows lie. */
export interface Extent {
  readonly x: Range;
  readonly y: Range;
  /** Of x as a longitude. A field across 0° or 180° is narrow in only one of the two ways of counting. */
  readonly lon: Range;
}

/** What is in the middle, and how closely it is seen. Maps of different sizes can share one. */
export interface Camera {
  readonly centre: Point;
  readonly zoom: number;
}

export interface Space {
  /** The camera that shows all the rows. */
  readonly home: Camera;
  /** The nearest camera that makes sense. */
  limit(camera: Camera): Camera;
  view(camera: Camera, width: number, height: number): View;
}

/** A space as one camera shows it on one canvas. Pixels are those of CSS. */
export interface View {
  readonly width: number;
  readonly height: number;
  project(position: Point): Point;
  /** Undefined off the edge of the world. */
  invert(left: number, top: number): Point | undefined;
  /** Where there can be rows. */
  ground(): Path2D;
  box(x: Range, y: Range): Path2D;
  graticule(): { readonly lines: Path2D; readonly labels: readonly Label[] };
  /** Cells of a few pixels each, over all that is in sight. */
  grid(): Grid;
  describe(position: Point): string;
}

export interface Label {
  readonly text: string;
  readonly at: Point;
  readonly align: "left" | "center";
}

/**
 * Numbers the cells of a map in the same way twice: in SQL for the nodes, and in code for the pixels. Cells stay put as
 * the map is panned.
 */
export interface Grid {
  readonly sql: { readonly row: string; readonly column: string; readonly where: string };
  rowOf(y: number): number;
  columnOf(x: number, row: number): number;
  centreOf(row: number, column: number): Point;
  /** Whether the positions between two nearby pixels lie evenly between theirs. */
  isStraight(from: Point, to: Point): boolean;
  /** A cell's size, in words. */
  readonly cell: string;
}

export const CELL_PIXELS = 2.5;
/** Limits the size of a reply, however large the screen is. */
export const MOST_CELLS = 90_000;

/** The next size up on a scale of half octaves, so that a slight zoom keeps the cells. */
export function roundedUp(size: number): number {
  return 2 ** (Math.ceil(2 * Math.log2(size)) / 2);
}
