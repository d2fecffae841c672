import { microsIn } from "../../data/values/intervals.ts";
import { boxShape } from "./box.ts";
import { offsetAlong } from "./quantity.ts";
import { sectionOf } from "./section.ts";
import type { Metric, MetricSpace, Pairs, Range, Shape, ShapeKind } from "./shape.ts";
import { dropStruck, struckUnless } from "./strike.ts";

type Coordinates = readonly Float64Array[];

/** `L1(r)`: the offsets' absolute values add up to at most r. */
export const l1 = normKind(
  (radius, extent) =>
    extent.length === 1
      ? boxShape(extent)
      : {
          extent,
          symmetric: true,
          section: sectionOf((_, across, margin) => radius * margin - across),
          keep: (a, b, pairs) => (a.length === 2 ? keepInPlane : keepWithin)(a, b, false, radius, pairs),
        },
  (a, b) => sumsOver(a, b, false),
  "sum",
);

/** `L2(r)`: the squared offsets add up to at most r². */
export const l2 = normKind(
  (radius, extent) => {
    const limit = radius * radius;
    // Here the ball is a box, and squaring could only lose a tiny offset.
    if (extent.length === 1 || radius === 0) return boxShape(extent);
    return {
      extent,
      symmetric: true,
      section: sectionOf((_, across, margin) => Math.sqrt(limit * margin - across * across)),
      outline: { inner: limit, outer: limit },
      keep: (a, b, pairs) => (a.length === 2 ? keepInPlane : keepWithin)(a, b, true, limit, pairs),
    };
  },
  (a, b) => (a.length === 1 ? sumsOver(a, b, false) : sumsOver(a, b, true).map(Math.sqrt)),
  "squares",
);

/** `LINF(r)`: no offset is larger than r. */
export const linf = normKind((_, extent) => boxShape(extent), largestOffsets, "largest");

/** Radii whose squares are ordinary doubles. */
const RADIUS_RANGE = [1e-150, 1e150];

function normKind(
  create: (radius: number, extent: Range[]) => Shape,
  between: Metric["between"],
  cost: MetricSpace["cost"],
): ShapeKind {
  const space = { cost, slack: 1e-320, scale: 1, place: (coordinates: Coordinates) => coordinates };
  return {
    metric: { between, space, unitSize: (unit) => microsIn(unit?.replace(/s$/, "") ?? "") ?? 1 },
    holdsEach(a, b, [radii]) {
      const holds = largestOffsets(a, b);
      const sums = cost === "largest" ? holds : sumsOver(a, b, cost === "squares");
      for (let row = 0; row < holds.length; row++)
        holds[row] = +(holds[row] <= radii[row]) & +(sums[row] <= (cost === "squares" ? radii[row] ** 2 : radii[row]));
      return holds;
    },
    read(args, axes, refuse) {
      if (args.length !== 1 || args[0].form !== "number") refuse("it takes one radius");
      if (axes.some((axis) => axis.isTime !== axes[0].isTime)) {
        refuse("it cannot span both times and other dimensions; give each its own shape with OVER");
      }
      const radius = offsetAlong(axes[0], args[0].quantities[0], refuse);
      const usable = radius === 0 || radius === Infinity || (radius >= RADIUS_RANGE[0] && radius <= RADIUS_RANGE[1]);
      return usable ? [[radius]] : refuse(`its radius must be 0, or from ${RADIUS_RANGE.join(" to ")}`);
    },
    create: ([[radius]], rank) => create(radius, new Array<Range>(rank).fill([-radius, radius])),
  };
}

function largestOffsets(a: Coordinates, b: Coordinates): Float64Array {
  const largest = new Float64Array(a[0].length);
  for (let axis = 0; axis < a.length; axis++)
    for (let row = 0; row < largest.length; row++)
      largest[row] = Math.max(largest[row], Math.abs(b[axis][row] - a[axis][row]));
  return largest;
}

function sumsOver(a: Coordinates, b: Coordinates, squared: boolean): Float64Array {
  const sums = new Float64Array(a[0].length);
  for (let axis = 0; axis < a.length; axis++) {
    for (let row = 0; row < sums.length; row++) {
      const offset = b[axis][row] - a[axis][row];
      sums[row] += squared ? offset * offset : Math.abs(offset);
    }
  }
  return sums;
}

function keepWithin(a: Coordinates, b: Coordinates, squared: boolean, limit: number, pairs: Pairs): void {
  const { left, right, count } = pairs;
  for (let i = 0; i < count; i++) {
    const l = left[i];
    const r = right[i];
    let sum = 0;
    for (let axis = 0; axis < a.length; axis++) {
      const offset = b[axis][r] - a[axis][l];
      sum += squared ? offset * offset : Math.abs(offset);
    }
    left[i] = struckUnless(+(sum <= limit), l);
  }
  dropStruck(pairs);
}

function keepInPlane(
  [ax, ay]: Coordinates,
  [bx, by]: Coordinates,
  squared: boolean,
  limit: number,
  pairs: Pairs,
): void {
  const { left, right, count } = pairs;
  for (let i = 0; i < count; i++) {
    const l = left[i];
    const r = right[i];
    const dx = bx[r] - ax[l];
    const dy = by[r] - ay[l];
    left[i] = struckUnless(+((squared ? dx * dx + dy * dy : Math.abs(dx) + Math.abs(dy)) <= limit), l);
  }
  dropStruck(pairs);
}
