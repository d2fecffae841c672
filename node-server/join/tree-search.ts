import type { KdTree } from "../../shared/data/runs/kd-tree.ts";
import { BLOCK_PAIRS, BLOCKS_PER_STEP, PAIR_CAPACITY, type Search } from "./search.ts";
import { WINDOWS_PER_STEP } from "./searches.ts";
import type { Windows } from "./windows.ts";

/** A walk through a tree takes as long as so many searches in strips. */
const SEARCHES_PER_TREE = 6;

const probeRows = new Int32Array(PAIR_CAPACITY);
const storedRows = new Int32Array(PAIR_CAPACITY);

/** One step, from the window at `from` on, each extended to all the tree's axes. Returns where the next begins. */
export function searchTree({ rows, ranges }: Windows, from: number, search: Search, tree: KdTree): number {
  const { probe, effort, onCandidates } = search;
  const { furtherValues, treeAxes } = probe;
  const { starts, followers, boxes, values } = tree;
  const step = 2 * values.length;
  const window = new Float64Array(step);
  let count = 0;
  let i = from;
  const to = Math.min(rows.length, from + WINDOWS_PER_STEP);
  for (let blocks = 0; i < to && blocks < BLOCKS_PER_STEP; i++) {
    for (let end = 0; end < 4; end++) window[end] = ranges[4 * i + end];
    treeAxes.fillWindow(window, furtherValues, rows[i]);
    for (let node = 0; node < followers.length; ) {
      let isOutside = 0;
      for (let end = 0, at = node * step; end < step; end += 2, at += 2)
        isOutside |= +(boxes[at] > window[end + 1]) | +(boxes[at + 1] < window[end]);
      if (isOutside === 0 && followers[node] === node + 1) {
        const first = count;
        for (let place = starts[node]; place < starts[node + 1]; place++) storedRows[count++] = place;
        effort.candidates += count - first;
        for (let axis = 0; axis < values.length; axis++)
          count = keepBetween(values[axis], window[2 * axis], window[2 * axis + 1], first, count);
        for (let at = first; at < count; at++) {
          probeRows[at] = rows[i];
          storedRows[at] = tree.rows[storedRows[at]];
        }
      }
      node = isOutside === 0 ? node + 1 : followers[node];
      if (count < BLOCK_PAIRS) continue;
      onCandidates(probeRows, storedRows, count);
      blocks++;
      count = 0;
    }
  }
  if (count > 0) onCandidates(probeRows, storedRows, count);
  effort.searches += SEARCHES_PER_TREE * (i - from);
  return i;
}

/** Drops from some of `storedRows` the places whose values are known to lie outside a range. Returns their new end. */
function keepBetween(values: Float64Array, low: number, high: number, from: number, to: number): number {
  let kept = from;
  for (let at = from; at < to; at++) {
    const place = storedRows[at];
    storedRows[kept] = place;
    kept += 1 - (+(values[place] < low) | +(values[place] > high));
  }
  return kept;
}
