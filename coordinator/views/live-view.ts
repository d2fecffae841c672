import type { ViewSpec } from "../../shared/plan/view-spec.ts";
import type { ChunkSet } from "../chunks/chunk-set.ts";
import type { ViewChunks } from "./view-chunks.ts";

/** A view as a job works on it: a stored one, or one that lasts for a single query. */
export interface LiveView {
  readonly id: number;
  /** For messages: "the view V", or "the join". */
  readonly name: string;
  readonly spec: ViewSpec;
  readonly inputs: readonly [left: ChunkSet, right: ChunkSet];
  readonly chunks: ViewChunks;
}

const BUCKETS = 16;

/** How many view chunks a view with no anchor has. Checkpoints depend on it. */
export function bucketCount(spec: ViewSpec): number {
  if (spec.anchor) return 0;
  return spec.keys.length === 0 ? 1 : BUCKETS;
}
