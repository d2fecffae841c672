import { offsetAlong } from "./quantity.ts";
import type { Pairs, Range, Shape, ShapeKind } from "./shape.ts";
import { dropStruck, struckUnless } from "./strike.ts";

/** `BOX(lo:hi, …)`: a range of offsets along each axis. */
export const box: ShapeKind = {
  read(args, axes, refuse) {
    if (args.length !== axes.length || args.some((arg) => arg.form !== "range")) {
      refuse(`it takes one range low:high for each of (${axes.map((axis) => axis.name).join(", ")})`);
    }
    return args.map(({ quantities }, i) => {
      const [low, high] = quantities.map((quantity) => offsetAlong(axes[i], quantity, refuse));
      return low <= high ? [low, high] : refuse(`the range for ${axes[i].name} ends before it starts`);
    });
  },
  create: (values) => boxShape(values.map(([low, high]) => [low, high])),
  holdsEach(a, b, ends) {
    const holds = new Float64Array(a[0].length).fill(1);
    for (const [axis, from] of a.entries()) {
      const [to, lows, highs] = [b[axis], ends[2 * axis], ends[2 * axis + 1]];
      for (let row = 0; row < holds.length; row++)
        holds[row] &= +(to[row] - from[row] >= lows[row]) & +(to[row] - from[row] <= highs[row]);
    }
    return holds;
  },
};

export function boxShape(extent: readonly Range[]): Shape {
  return {
    extent,
    symmetric: extent.every(([low, high]) => low === -high),
    isBox: true,
    outline: { inner: Infinity, outer: Infinity },
    section(axis, _, low, high, surely, into) {
      const across = extent[1 - axis];
      const holds = !across || (surely ? low >= across[0] && high <= across[1] : high >= across[0] && low <= across[1]);
      into[0] = holds ? extent[axis][0] : Infinity;
      into[1] = holds ? extent[axis][1] : -Infinity;
    },
    keep(a, b, pairs) {
      for (let axis = 0; axis < extent.length; axis++) keepBetween(a[axis], b[axis], extent[axis], pairs);
    },
  };
}

function keepBetween(a: Float64Array, b: Float64Array, range: Range, pairs: Pairs): void {
  const { left, right, count } = pairs;
  const low = range[0];
  const high = range[1];
  for (let i = 0; i < count; i++) {
    const l = left[i];
    const r = right[i];
    const offset = b[r] - a[l];
    left[i] = struckUnless(+(offset >= low) & +(offset <= high), l);
  }
  dropStruck(pairs);
}
