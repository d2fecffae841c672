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
  /**
   * Set if axis 0 is a longitude and axis 1 a latitude. Longitudes repeat every 360, and this gives
   * their reach from a point at a latitude, in place of `extent[0]`: below 90, or else Infinity.
   */
  readonly longitudeReach?: (latitude: number) => number;
  /**
   * Drops from `pairs` those whose offset is not in the shape, keeping the order of the rest.
   * It alone decides a match, and from the two positions alone, so a pair that was once added is always taken away.
   */
  keep(a: readonly Float64Array[], b: readonly Float64Array[], pairs: Pairs): void;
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
}
