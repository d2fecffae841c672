import { indexOfLeast } from "../../shared/collections.ts";
import { hashRows } from "../../shared/columns/hash.ts";
import { tableOfRows } from "../../shared/columns/table.ts";
import type { Box } from "../../shared/geometry/box.ts";
import type { Settings } from "../catalog/settings.ts";
import type { ChunkSet } from "./chunk-set.ts";
import { cellAlong } from "./router.ts";

/** Picks a home for a new chunk. */
export type Placement = (bounds: Box, rows: number) => number;

/** Small chunks are placed in blocks of neighbours, of up to this many rows, so that most of their joins stay on one node. */
const BLOCK_ROWS = 16_384;
const LEAST_BLOCKS_PER_NODE = 8;

/**
 * The rule for new chunks that no join places, which must come with neighbours together.
 * Under `reassign` they go, a block at a time, to the node that holds least of the array.
 */
export function placementFor(
  chunks: ChunkSet,
  settings: Settings,
  nodeCount: number,
  arriving: { readonly rows: number; readonly bounds?: Box },
): Placement {
  if (settings["maintenance.strategy"] === "reassign") {
    const held = Array.from({ length: nodeCount }, (_, node) => chunks.rowsOn(node));
    const blockRows = Math.min(BLOCK_ROWS, (chunks.rows + arriving.rows) / (nodeCount * LEAST_BLOCKS_PER_NODE));
    let [node, room] = [0, -1];
    return (_, rows) => {
      if (rows > room) [node, room] = [indexOfLeast(held), blockRows];
      held[node] += rows;
      room -= rows;
      return node;
    };
  }
  const { dimensions } = chunks.schema;
  if (settings["maintenance.placement"] === "hash") {
    return ({ low }) => {
      const cell = dimensions.map((dimension, axis) =>
        dimension.chunkLength === null ? low[axis] : cellAlong(dimension, low[axis]),
      );
      return (
        (hashRows(
          tableOfRows(
            cell.map(() => "double"),
            [cell],
          ),
        )[0] >>>
          0) %
        nodeCount
      );
    };
  }
  // Equal ranges of the first dimension. An open bound is taken from the rows so far.
  const start = dimensions[0].low ?? Math.min(chunks.bounds?.low[0] ?? Infinity, arriving.bounds?.low[0] ?? Infinity);
  const end =
    dimensions[0].high ?? Math.max(chunks.bounds?.high[0] ?? -Infinity, arriving.bounds?.high[0] ?? -Infinity);
  return ({ low }) =>
    Math.max(0, Math.min(nodeCount - 1, Math.floor(((low[0] - start) / (end - start)) * nodeCount) || 0));
}
