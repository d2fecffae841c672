import { sumOf } from "../../base/collections.ts";

/** The places from `from` up to but not including `to`. The stretches of a list are in order, and do not overlap. */
export type Stretch = readonly [from: number, to: number];

export function lengthOf(stretches: readonly Stretch[]): number {
  return sumOf(stretches, ([from, to]) => to - from);
}

export function overlapOf(first: readonly Stretch[], second: readonly Stretch[]): Stretch[] {
  const both: Stretch[] = [];
  for (let [i, j] = [0, 0]; i < first.length && j < second.length; first[i][1] < second[j][1] ? i++ : j++) {
    const [from, to] = [Math.max(first[i][0], second[j][0]), Math.min(first[i][1], second[j][1])];
    if (from < to) both.push([from, to]);
  }
  return both;
}

/** Every place, less those whose row is `dead`. A place is its own row, unless `rows` says otherwise. */
export function placesIn(stretches: readonly Stretch[], dead: Uint8Array | null, rows?: Int32Array): Int32Array {
  const places = new Int32Array(lengthOf(stretches));
  let count = 0;
  for (const [from, to] of stretches) {
    for (let place = from; place < to; place++)
      if (dead === null || dead[rows ? rows[place] : place] === 0) places[count++] = place;
  }
  return places.subarray(0, count);
}
