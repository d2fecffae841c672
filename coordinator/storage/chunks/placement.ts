import { indexOfLeast } from "../../../shared/base/collections.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { tableOfRows } from "../../../shared/data/columns/table.ts";
import type { Box } from "../../../shared/data/geometry/box.ts";
import { cellAlong } from "../../../shared/data/geometry/routes.ts";
import type { Settings } from "../../catalog/index.ts";
import type { ChunkSet } from "./chunk-set.ts";

/** Picks a home for a new chunk. `parent` is the home of the chunk that it is cut from. */
export type Placement = (bounds: Box, rows: number, parent?: number) => number;

type Cluster = { readonly settings: Settings; readonly nodeCount: number };

/** Under `reassign`, no chunk goes to a node that would then hold more than this many times its share of the array. */
export const MOST_SHARES = 1.25;
/** A change of more than this share of an array is a load, whose chunks are dealt out evenly. */
const LOAD_SHARE = 1 / 16;

/**
 * Small chunks are placed in blocks of neighbours, of up to this many rows, so that most of their joins stay on one
 * node.
 */
const BLOCK_ROWS = 16_384;
const LEAST_BLOCKS_PER_NODE = 8;

/**
 * Places the new chunks that no join has placed. The caller must present neighbouring chunks one after another.
 * Under `reassign` they go, a block at a time, to the node that holds least of the array.
 */
export function placementFor(chunks: ChunkSet, cluster: Cluster, newRows: number, newBounds?: Box): Placement {
  const { settings, nodeCount } = cluster;
  if (settings["maintenance.strategy"] === "reassign") {
    const held = Array.from({ length: nodeCount }, (_, node) => chunks.rowsOn(node));
    const blockRows = Math.min(BLOCK_ROWS, (chunks.rows + newRows) / (nodeCount * LEAST_BLOCKS_PER_NODE));
    let [node, room] = [0, -1];
    const isLoad = newRows > LOAD_SHARE * chunks.rows;
    return (_, rows, parent) => {
      // A split that stays on its node sends nothing. The planner moves the new chunks later, if that pays.
      if (parent !== undefined && !isLoad && held[parent] <= (MOST_SHARES * chunks.rows) / nodeCount) return parent;
      if (rows > room) [node, room] = [indexOfLeast(held), blockRows];
      held[node] += rows;
      if (parent !== undefined && !isLoad) held[parent] -= rows;
      room -= rows;
      return node;
    };
  }
  const { dimensions } = chunks.schema;
  if (settings["maintenance.placement"] === "hash") {
    const types = dimensions.map(() => "double" as const);
    return ({ low }) => {
      const cell = dimensions.map((each, axis) => (each.chunkLength === null ? low[axis] : cellAlong(each, low[axis])));
      const [hash] = hashRows(tableOfRows(types, [cell]));
      return (hash >>> 0) % nodeCount;
    };
  }
  // Equal ranges of the first dimension. An open bound is taken from the rows so far.
  const start = dimensions[0].low ?? Math.min(chunks.bounds?.low[0] ?? Infinity, newBounds?.low[0] ?? Infinity);
  const end = dimensions[0].high ?? Math.max(chunks.bounds?.high[0] ?? -Infinity, newBounds?.high[0] ?? -Infinity);
  return ({ low }) =>
    Math.max(0, Math.min(nodeCount - 1, Math.floor(((low[0] - start) / (end - start)) * nodeCount) || 0));
}
