/** Which operand of a join: 0 is the left, 1 the right. */
export type Side = 0 | 1;

export function otherSide(side: Side): Side {
  return side === 0 ? 1 : 0;
}

export type Range = readonly [low: number, high: number];

/** A block of candidate pairs: row `left[i]` of the left operand with row `right[i]` of the right one. */
export interface Pairs {
  left: Int32Array;
  right: Int32Array;
  count: number;
}

/** A set of offsets b − a, over some axes of a join. */
export interface Shape {
  /** For each axis, a range that holds every offset of the shape. */
  readonly extent: readonly Range[];
  /** Whether −d is in the shape whenever d is. */
  readonly symmetric: boolean;
  /** Whether it is all of `extent`. */
  readonly isBox?: boolean;
  /**
   * Set if axis 0 is a longitude and axis 1 a latitude. Longitudes repeat every 360, and this gives
   * their reach from a point at a latitude, in place of `extent[0]`: below 90, or else Infinity.
   */
  readonly longitudeReach?: (latitude: number) => number;
  /**
   * Drops from `pairs` those whose offset is not in the shape, keeping the order of the rest. Only this method decides
   * a match, and only from the two positions, so a pair that was added to a view is found again when it must be
   * removed.
   */
  keep(a: readonly Float64Array[], b: readonly Float64Array[], pairs: Pairs): void;
  /** Lets a search skip most of what lies outside the shape, or inside it. Only for shapes of one or two axes. */
  readonly section?: Section;
  /** Lets a search settle most pairs of a shape of two axes by itself, just as `keep` would. */
  readonly outline?: Outline;
}

/**
 * The outline of a shape, by the sum of a pair's squared offsets. On a sphere that is taken on the touching plane.
 * Up to `inner` the pair surely matches, and beyond `outer` it surely does not. A box is also tested by its `extent`.
 */
export interface Outline {
  readonly inner: number;
  readonly outer: number;
  readonly isOnSphere?: boolean;
}

/**
 * Cuts a shape along `axis`, where the offset along its other axis lies from `low` to `high`, around a point whose
 * other coordinate is `origin`. Writes a range of offsets to `into`: if `surely`, one that is in the shape all the
 * way from `low` to `high`; otherwise one that holds all that is. An empty range ends before it starts.
 */
export type Section = (
  axis: number,
  origin: number,
  low: number,
  high: number,
  surely: boolean,
  into: Float64Array,
) => void;

/** What `DISTANCE` and `NEAREST` measure. */
export interface Metric {
  /** From each point of `a` to the point of `b` in the same row, in the axes' own terms. */
  between(a: readonly Float64Array[], b: readonly Float64Array[]): Float64Array;
  /** The size of a unit that `read` has accepted, in those terms. */
  unitSize(unit: string | undefined): number;
  readonly space: MetricSpace;
}

/**
 * A flat space in which a tree finds a metric's nearest points. There, two points are apart by a *cost*, which rises
 * with their distance: the sum of their offsets, the sum of their squares, or the largest.
 */
export interface MetricSpace {
  readonly cost: "sum" | "squares" | "largest";
  /** By how much two costs may differ, beyond rounding, if their distances are equal. */
  readonly slack: number;
  place(coordinates: readonly Float64Array[]): readonly Float64Array[];
  /** No offset there is longer than this many times the distance. */
  readonly scale: number;
}

/** A shape as a plan holds it: its name, and its arguments as rows of numbers. */
export interface ShapeSpec {
  readonly name: string;
  readonly values: readonly (readonly number[])[];
}

/** A number in a shape, with the unit written after it. */
export interface Quantity {
  readonly value: number;
  readonly unit?: string;
}

/** One argument of a shape as written: `5 km`, `-30:0` or `(1, 2)`. */
export interface ShapeArgument {
  readonly form: "number" | "range" | "tuple";
  readonly quantities: readonly Quantity[];
}

export interface ShapeAxis {
  readonly name: string;
  readonly isTime: boolean;
}

export interface ShapeKind {
  /** Checks what the user wrote, and turns it into `ShapeSpec.values`. `refuse` ends the statement. */
  read(args: readonly ShapeArgument[], axes: readonly ShapeAxis[], refuse: (why: string) => never): number[][];
  create(values: ShapeSpec["values"], rank: number): Shape;
  /** Set for the shapes that are all within some distance. Their one value is that radius. */
  readonly metric?: Metric;
  /**
   * Set if each pair may have a size of its own. Gives 1 for each row whose point in `b` matches that in `a`, just as
   * `keep` would decide it. `sizes` has a column for each of the `values`, and none of those matches if it is NaN.
   */
  holdsEach?(a: readonly Float64Array[], b: readonly Float64Array[], sizes: readonly Float64Array[]): Float64Array;
}
