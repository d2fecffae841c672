import { entryOf, sumOf, upTo } from "../../../shared/base/collections.ts";
import { NO_NODE } from "../../catalog/index.ts";
import type { Storage } from "../../planner/index.ts";
import { type ChunkSet, MOST_SHARES } from "../../storage/index.ts";
import type { Slot } from "./pairs.ts";
import type { Round } from "./round.ts";

/** A node that has grown to this many times its share of an array gives up some of the chunks that a batch joins. */
const OVERFULL_SHARES = 1.4;

/** A chunk's live rows once the round has stored its chunk delta. */
export function rowsOf({ rows, chunkDelta }: Slot): number {
  return rows + (chunkDelta ? chunkDelta.run.rows - chunkDelta.run.tombstones : 0);
}

/** The space that the nodes have for each array, as it would be if the round moved nothing. */
export function storageIn({ slots, transaction }: Round): (slot: Slot) => Storage {
  const { nodeCount } = transaction.job;
  const spaces = new Map<ChunkSet, Omit<Storage, "rows">>();
  const spaceOf = (chunks: ChunkSet): Omit<Storage, "rows"> => {
    const own = [...slots.values()].filter((slot) => slot.chunks === chunks);
    const growthOf = (slot: Slot): number => rowsOf(slot) - slot.rows;
    const share = (chunks.rows + sumOf(own, growthOf)) / nodeCount;
    const room = upTo(nodeCount).map((node) => MOST_SHARES * share - chunks.rowsOn(node));
    for (const slot of own) if (slot.chunk.home !== NO_NODE) room[slot.chunk.home] -= growthOf(slot);
    return { room, slack: (OVERFULL_SHARES - MOST_SHARES) * share };
  };
  return (slot) => ({ rows: rowsOf(slot), ...entryOf(spaces, slot.chunks, () => spaceOf(slot.chunks)) });
}
