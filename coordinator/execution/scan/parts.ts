/** A source is read in *parts*: the chunks of its leading array, or its buckets. */

import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { Aggregator } from "../../../shared/compute/aggregates/aggregator.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { mayHoldIn } from "../../../shared/compute/expressions/skipping.ts";
import type { AggregationPart } from "../../../shared/wire/protocol/messages.ts";
import { bytesOfChunk, type Chunk, liveRowsOf } from "../../catalog/index.ts";
import { type Aggregation, type Join, leadingArray, type NodeSource } from "../../sql/index.ts";
import {
  alongCurve,
  PROBE_BYTES,
  type Snapshot,
  sizedRefOf,
  stepBytesIn,
  type Transaction,
} from "../../storage/index.ts";
import { gaugeSizes } from "../round/gauges.ts";
import type { Probing } from "../round/pairs.ts";
import { planRound } from "../round/plan-round.ts";
import { Round } from "../round/round.ts";

/** What a chunk adds to a request or a round besides its rows, in rows. */
const CHUNK_OVERHEAD_ROWS = 16;
/** A guess, as the coordinator does not count a bucket's groups. */
export const BUCKET_ROWS = 32_768;
/** The chunks that probe on one node may take as much as this many steps of its work. */
const PROBING_STEPS = 2;

export interface Part {
  readonly id: number;
  readonly home: number;
  readonly rows: number;
}

/** Picks parts by their ids. */
export type PartFilter = (id: number) => boolean;

/** All the parts of a source, with neighbours together. */
export function partsOf(snapshot: Snapshot, source: NodeSource): Part[] {
  const array = leadingArray(source);
  if (array !== undefined) return inOrder(snapshot, array, [...snapshot.chunksOf(array).all()]).map(partOf);
  const buckets = source.kind === "aggregation" ? snapshot.viewChunksOf(source.aggregation.id).buckets() : [];
  return buckets.map(({ id, home }) => ({ id, home, rows: BUCKET_ROWS }));
}

export function partOf(chunk: Chunk): Part {
  return { id: chunk.id, home: chunk.home, rows: sizeOf(chunk) };
}

/** The chunks of a join's leading side that can have a match, with neighbours together. */
export function probingChunks(transaction: Transaction, { spec, arrays, lead }: Join, parts?: PartFilter): Chunk[] {
  const [array, { filter }] = [arrays[lead], spec.inputs[lead]];
  let chunks = chunksWhere(transaction.snapshot, array, filter, parts);
  for (const path of transaction.paths) chunks = (filter && path.prune?.(transaction, array, filter, chunks)) ?? chunks;
  return inOrder(transaction.snapshot, array, chunks);
}

/**
 * An aggregation's chunks by their homes: all, or those with the given ids. Without states, an anchor's chunk matters
 * only to an outer join.
 */
export function aggregationPartsOf(
  snapshot: Snapshot,
  aggregation: Aggregation,
  ids?: Iterable<number>,
): Map<number, (AggregationPart & { readonly rows: number })[]> {
  const viewChunks = snapshot.viewChunksOf(aggregation.id);
  if (aggregation.kind === "grouped") {
    const buckets = viewChunks.buckets().map(({ id, home, copy }) => ({ id, home, copy, rows: BUCKET_ROWS }));
    const wanted = ids && new Set(ids);
    const read = buckets.filter(({ id }) => wanted?.has(id) ?? true);
    return groupBy(read, ({ home }) => home);
  }
  const anchors = snapshot.chunksOf(aggregation.arrays[aggregation.spec.side]);
  const parts = (ids ? [...ids].map((id) => anchors.get(id)) : [...anchors.all()]).flatMap((anchor) => {
    const { home, copy } = viewChunks.find(anchor.id) ?? { home: anchor.home };
    return copy !== undefined || aggregation.spec.outer
      ? [{ id: anchor.id, home, copy, chunk: sizedRefOf(anchor), rows: sizeOf(anchor) }]
      : [];
  });
  return groupBy(parts, ({ home }) => home);
}

export function chunksWhere(snapshot: Snapshot, array: number, condition?: Expression, parts?: PartFilter): Chunk[] {
  const chunks = snapshot.chunksOf(array);
  const found = condition ? chunks.where((bounds) => mayHoldIn(condition, bounds)) : [...chunks.all()];
  return parts ? found.filter(({ id }) => parts(id)) : found;
}

export function sizeOf(chunk: Chunk): number {
  return liveRowsOf(chunk) + CHUNK_OVERHEAD_ROWS;
}

/** Orders chunks along a curve, so that a round mostly searches chunks that the last one has left in memory. */
function inOrder(snapshot: Snapshot, array: number, chunks: readonly Chunk[]): Chunk[] {
  return alongCurve(chunks, ({ bounds }) => bounds, snapshot.chunksOf(array).runOrder);
}

/**
 * Groups the probing chunks into rounds that fit in memory. A node holds its chunks for a whole round, with a window
 * and a state for each of their rows.
 */
function* inRounds(snapshot: Snapshot, chunks: readonly Chunk[], { into, stride = 1 }: Probing): Generator<Chunk[]> {
  const mostBytes = PROBING_STEPS * stepBytesIn(snapshot);
  const stateBytes = into && "aggregation" in into ? 8 * new Aggregator(into.aggregates).width : 0;
  const bytesByHome = new Map<number, number>();
  let [from, rows] = [0, 0];
  for (const [i, chunk] of chunks.entries()) {
    const probingBytes = (liveRowsOf(chunk) * (PROBE_BYTES + stateBytes)) / stride;
    const bytes = (bytesByHome.get(chunk.home) ?? 0) + bytesOfChunk(chunk) + probingBytes;
    bytesByHome.set(chunk.home, bytes);
    rows += sizeOf(chunk);
    if (rows < snapshot.roundRows && bytes < mostBytes && i + 1 < chunks.length) continue;
    yield chunks.slice(from, i + 1);
    [from, rows] = [i + 1, 0];
    bytesByHome.clear();
  }
}

/** Plans, one by one, the rounds of bounded size in which chunks of a join's leading side probe the other. */
export async function* roundsOf(
  transaction: Transaction,
  join: Join,
  how: Probing,
  parts?: PartFilter,
): AsyncGenerator<Round> {
  await gaugeSizes(transaction, join);
  const leading = transaction.snapshot.chunksOf(join.arrays[join.lead]);
  const read = new Set<number>();
  const chunks = probingChunks(transaction, join, parts);
  const total = sumOf(chunks, sizeOf);
  let progress = { startMs: transaction.context.clock.now(), before: 0, during: 0 };
  for (const group of inRounds(transaction.snapshot, chunks, how)) {
    progress = { ...progress, before: progress.before + progress.during, during: sumOf(group, sizeOf) / total };
    transaction.profile.progress = progress;
    const round = new Round(transaction);
    const probes = group.map((chunk) => round.slotOf(leading, chunk));
    round.addJoin(join, how, probes);
    planRound(round);
    const unread = [...round.slots.values()].filter(({ chunk }) => !read.has(chunk.id) && read.add(chunk.id));
    if (!how.stride) transaction.profile.rowsScanned += sumOf(unread, ({ chunk }) => liveRowsOf(chunk));
    yield round;
  }
  transaction.profile.progress = undefined;
}
