import { sumOf } from "../../shared/collections.ts";
import type { Box } from "../../shared/geometry/box.ts";
import type { BatchResult } from "../../shared/protocol/api.ts";
import type { ChunkRef, RunSummary } from "../../shared/protocol/messages.ts";
import type { ArraySchema } from "../../shared/schema.ts";

/** Stands for the home of what has none yet. */
export const NO_NODE = -1;

/** Never changed in place: a reader that holds one holds that version of the chunk. */
export interface Chunk {
  readonly id: number;
  readonly home: number;
  /** Holds every live row. The bounds of two chunks of an array never overlap. */
  readonly bounds: Box;
  readonly runs: readonly RunSummary[];
}

export interface ViewChunk {
  /** The id of the anchor's chunk, or the number of the bucket. */
  readonly id: number;
  readonly home: number;
  readonly copy: number;
  /** Set while the home's disk holds the current states. */
  readonly checkpoint?: number;
}

export interface ArrayDefinition {
  readonly id: number;
  /** Absent for a key directory, which users do not see. */
  readonly name?: string;
  readonly schema: ArraySchema;
  /** The array that maps this one's keys to positions, if it has a key. */
  readonly directory?: number;
}

export interface ViewDefinition {
  readonly id: number;
  readonly name: string;
  /** Its `SELECT`, as it was written. */
  readonly sql: string;
  /** The left and the right array of its join. */
  readonly arrays: readonly [left: number, right: number];
}

export interface RememberedBatch {
  readonly hash: string;
  readonly result: BatchResult;
}

export interface ArrayEntry extends ArrayDefinition {
  readonly chunks: Map<number, Chunk>;
  /** By batch id, oldest first. */
  readonly batches: Map<string, RememberedBatch>;
}

export interface ViewEntry extends ViewDefinition {
  readonly chunks: Map<number, ViewChunk>;
}

export type SettingValue = string | number;

/** One step of a commit. These are stored, as JSON, so a change to one is a change of the format. */
export type Change =
  | { readonly kind: "cluster"; readonly id: string }
  | { readonly kind: "node"; readonly id: string }
  | { readonly kind: "setting"; readonly name: string; readonly value: SettingValue }
  | { readonly kind: "array"; readonly array: ArrayDefinition }
  | { readonly kind: "view"; readonly view: ViewDefinition }
  | { readonly kind: "drop"; readonly id: number }
  | {
      readonly kind: "chunks";
      readonly array: number;
      readonly put: readonly Chunk[];
      readonly removed: readonly number[];
    }
  | {
      readonly kind: "viewChunks";
      readonly view: number;
      readonly put: readonly ViewChunk[];
      readonly removed: readonly number[];
    }
  | { readonly kind: "batch"; readonly array: number; readonly id: string; readonly batch: RememberedBatch };

export interface Commit {
  readonly version: number;
  /** No id from here up has been used. */
  readonly idFloor: number;
  readonly changes: readonly Change[];
}

export function liveRowsOf(chunk: Chunk): number {
  return sumOf(chunk.runs, (run) => run.rows - run.kills);
}

export function bytesOfChunk(chunk: Chunk): number {
  return sumOf(chunk.runs, (run) => run.bytes);
}

export function refOf({ runs, home }: Chunk): ChunkRef {
  return { runs: runs.map((run) => run.id), home };
}
