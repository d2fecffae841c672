import type { Storage } from "./model.ts";

/** An array chunk that could change its home. */
export interface Movable extends Pick<Storage, "rows" | "room"> {
  /** The load that the chunk puts on its home. */
  readonly load: number;
  readonly home: number;
  /** Set if its home is so full that the chunk may move whatever the other node's budget. */
  readonly isUrgent?: boolean;
  /** The nodes that will have all of it anyway. */
  readonly holders: readonly number[];
}

/** An array chunk and a view chunk that it feeds. */
export interface Meeting<Chunk extends Movable> {
  readonly chunk: Chunk;
  /** The view chunk's home. */
  readonly node: number;
  /** How often they met in the window, older batches fading, times the chunk's size. */
  readonly score: number;
}

/**
 * Stage 3, array chunk reassignment: moves array chunks to the view chunks that they meet most.
 *
 * A chunk moves only onto a replica that the earlier stages paid for, so a move sends nothing extra, and only
 * while the node's budget covers its load and it has room. Returns the homes of the chunks that found one, and spends
 * `budgets`.
 */
export function assignArrayChunks<Chunk extends Movable>(
  meetings: readonly Meeting<Chunk>[],
  budgets: number[],
): Map<Chunk, number> {
  const homes = new Map<Chunk, number>();
  for (const { chunk, node } of meetings.toSorted((a, b) => b.score - a.score)) {
    if (homes.has(chunk) || !chunk.holders.includes(node) || (budgets[node] < chunk.load && !chunk.isUrgent)) continue;
    if (node !== chunk.home && chunk.room[node] < chunk.rows) continue;
    if (node !== chunk.home) chunk.room[node] -= chunk.rows;
    homes.set(chunk, node);
    budgets[node] -= chunk.load;
  }
  return homes;
}
