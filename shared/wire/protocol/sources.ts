/**
 * How far a stream has come in its source.
 *
 * The coordinator keeps one *place* for each source of an array, for as long as the array. A batch says after how many
 * rows of the source it begins, and commits only if that is where the place is, so no row can load twice. A checksum
 * that runs over the rows lets a later stream tell whether those that it skips are still the ones that were loaded.
 */
import type { BatchResult } from "./api.ts";

/** The point after so many rows of a source, bad ones included, and the checksum of those. */
export interface SourceOffset {
  readonly offset: number;
  readonly checksum: number;
}

export const START: SourceOffset = { offset: 0, checksum: 0 };

/** Where a batch begins, and in which source. */
export interface SourcePosition extends SourceOffset {
  readonly source: string;
}

/** Where a batch ended, and the version that it made. */
export interface SourceMark extends SourceOffset {
  readonly version: number;
}

export interface Place {
  /**
   * Format 4 knew a source only by its batches' ids. So many rows were loaded in that way, and no checksum covers them.
   */
  readonly rowsById: number;
  /** Where a few of the source's batches ended, in order. The last is the latest batch's. */
  readonly checkpoints: readonly SourceMark[];
  /** The result of the latest batch. */
  readonly result: BatchResult;
}

/** What reading some rows again has shown. */
export type Reread = Pick<BatchResult, "rows" | "rejected" | "rejects" | "notices"> & { readonly checksum: number };

/** Where the source's next batch must begin. */
export function endOf(place: Place | undefined): SourceOffset {
  return place?.checkpoints.at(-1) ?? { ...START, offset: place?.rowsById ?? 0 };
}

/** The id that format 4 gave the batch that begins at `offset`. */
export function oldBatchId(source: string, offset: number): string {
  return `stream-${source}-${offset + 1}`;
}

export function parseOldBatchId(id: string): { source: string; offset: number } | undefined {
  const parts = /^stream-([0-9a-f]{24})-([1-9]\d{0,14})$/.exec(id);
  return parts ? { source: parts[1], offset: Number(parts[2]) - 1 } : undefined;
}
