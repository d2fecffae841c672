import { indexOfLeast } from "../../shared/collections.ts";
import { hashRows } from "../../shared/columns/hash.ts";
import { tableOfRows } from "../../shared/columns/table.ts";
import type { Box } from "../../shared/geometry/box.ts";
import type { Settings } from "../catalog/settings.ts";
import type { ChunkSet } from "./chunk-set.ts";
import { cellAlong } from "./router.ts";

/** Picks a home for a new chunk. */
export type Placement = (bounds: Box, rows: number) => number;

/** The rule for new chunks that no join places. Under `reassign` they go to the node that holds least of the array. */
export function placementFor(chunks: ChunkSet, settings: Settings, nodeCount: number, arriving?: Box): Placement {
  if (settings["maintenance.strategy"] === "reassign") {
    const held = Array.from({ length: nodeCount }, (_, node) => chunks.rowsOn(node));
    return (_, rows) => {
      const node = indexOfLeast(held);
      held[node] += rows;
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
  const start = dimensions[0].low ?? Math.min(chunks.bounds?.low[0] ?? Infinity, arriving?.low[0] ?? Infinity);
  const end = dimensions[0].high ?? Math.max(chunks.bounds?.high[0] ?? -Infinity, arriving?.high[0] ?? -Infinity);
  return ({ low }) =>
    Math.max(0, Math.min(nodeCount - 1, Math.floor(((low[0] - start) / (end - start)) * nodeCount) || 0));
}
