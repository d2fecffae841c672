/** What chunks take in a node's memory, and how much of that a node can work on at a time. */

import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { Aggregator } from "../../shared/compute/aggregates/aggregator.ts";
import { callsKeptBy } from "../../shared/compute/plan/aggregation-spec.ts";
import type { Box } from "../../shared/data/geometry/box.ts";
import { inMegabytes, RAISE_MEMORY, stepBytesOf, wholeBytesOf } from "../../shared/wire/protocol/memory.ts";
import type { SizedChunk } from "../../shared/wire/protocol/messages.ts";
import { bytesOfChunk, type Chunk, refOf } from "../catalog/index.ts";
import type { Aggregation } from "../sql/index.ts";
import type { Snapshot } from "./transaction/snapshot.ts";

/** What a join keeps for each row that probes, besides its state: where it must look. */
export const PROBE_BYTES = 40;

export function sizedRefOf(chunk: Chunk): SizedChunk {
  const { home, columns } = chunk;
  return { runs: refOf(chunk).runs, home, bytes: bytesOfChunk(chunk), ...(columns && { columns }) };
}

/** The smallest of the nodes' budgets, as any node may be given any work. */
export function cacheBytesIn({ context: { catalog, cacheBytes } }: Snapshot): number {
  return Math.min(...catalog.nodes.map((id) => cacheBytes.get(id) ?? Infinity));
}

export function stepBytesIn(snapshot: Snapshot): number {
  return stepBytesOf(cacheBytesIn(snapshot));
}

export function wholeBytesIn(snapshot: Snapshot): number {
  return wholeBytesOf(cacheBytesIn(snapshot));
}

/** How many numbers make up the state of one of an aggregation's groups. */
export function lanesOf({ spec }: Aggregation): number {
  return new Aggregator(callsKeptBy(spec)).width;
}

/** What the states of all the aggregations that are anchored to an array take, for each of its rows. */
export function stateBytesOf(snapshot: Snapshot, array: number): number {
  return 8 * sumOf(snapshot.aggregationsAnchoredTo(array), lanesOf);
}

/** The mean size of a chunk's stored rows. */
export function rowBytesOf(chunk: Chunk): number {
  const rows = sumOf(chunk.runs, (run) => run.rows);
  return bytesOfChunk(chunk) / Math.max(1, rows);
}

/** For a chunk of the array `name` that would be larger than `wholeBytesIn` allows. */
export function refuseChunk(name: string, bounds: Box, mostBytes: number): never {
  return fail(
    "limit",
    `a chunk of ${name}, at (${bounds.low.join(", ")}), would pass the ${inMegabytes(mostBytes)} that a node can work on; ` +
      `declare shorter chunks or none, put fewer rows at one position, or ${RAISE_MEMORY}`,
  );
}
