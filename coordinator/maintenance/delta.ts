import { groupBy } from "../../shared/collections.ts";
import { bytesOf, coordinatesOf, type Table } from "../../shared/columns/table.ts";
import { type Box, boxAround, union } from "../../shared/geometry/box.ts";
import type { RunSummary } from "../../shared/protocol/messages.ts";
import type { HistoryRun } from "../catalog/model.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { Transaction } from "../transaction.ts";

/** Rows that are stored, with where each lies. */
export interface StoredRows {
  readonly table: Table;
  readonly chunks: Float64Array;
  readonly places: Int32Array;
}

/** A slice's net effect on one array: rows of weight +1, and rows of weight −1. */
export interface Delta {
  readonly chunks: ChunkSet;
  readonly inserted: Table;
  readonly removed?: StoredRows;
  /** If set, the homes also keep its rows as history, in runs that are listed here. */
  readonly history?: HistoryRun[];
}

/** One chunk's share of a delta. It becomes the chunk's newest run. */
export interface Piece {
  readonly delta: Delta;
  readonly chunk: number;
  readonly run: RunSummary;
  /** Its rows among the delta's. */
  readonly inserted: Int32Array;
  readonly removed: Int32Array;
  /** Around both. */
  readonly bounds: Box;
}

const NO_ROWS = new Int32Array(0);

export function piecesOf(delta: Delta, transaction: Transaction): Piece[] {
  const { chunks, inserted, removed } = delta;
  const coordinates = coordinatesOf(inserted, chunks.layout.rank);
  const removedCoordinates = removed ? coordinatesOf(removed.table, chunks.layout.rank) : coordinates;
  const insertedByChunk = transaction.routerOf(chunks).route(coordinates);
  const removedByChunk = removed
    ? groupBy(removed.chunks.keys(), (row) => removed.chunks[row])
    : new Map<number, number[]>();
  const rowBytes = bytesOf(inserted) / Math.max(1, inserted.length);
  return [...new Set([...insertedByChunk.keys(), ...removedByChunk.keys()])].map((chunk) => {
    const own = insertedByChunk.get(chunk) ?? NO_ROWS;
    const gone = removedByChunk.has(chunk) ? Int32Array.from(removedByChunk.get(chunk) ?? []) : NO_ROWS;
    const run = {
      id: transaction.job.nextId(),
      rows: own.length,
      kills: gone.length,
      bytes: Math.round(own.length * rowBytes) + gone.byteLength,
    };
    const bounds = union(boxAround(coordinates, own), boxAround(removedCoordinates, gone));
    return { delta, chunk, run, inserted: own, removed: gone, bounds };
  });
}
