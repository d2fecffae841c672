import { groupBy, indexOfLeast, sumOf, upTo } from "../../../shared/base/collections.ts";
import { union } from "../../../shared/data/geometry/box.ts";
import { cellAlong } from "../../../shared/data/geometry/routes.ts";
import { bytesOfChunk, type Chunk, liveRowsOf } from "../../catalog/index.ts";
import {
  type ChunkSet,
  rewriteChunks,
  rowsOfNewChunk,
  type Snapshot,
  slabsAlong,
  stateBytesOf,
  stepBytesIn,
  type Transaction,
} from "../../storage/index.ts";
import { Homes } from "./homes.ts";

/** Groups of chunks that should each be one: all of a cell, or as much of it as makes a chunk of the right size. */
export function* groupsToUnite(snapshot: Snapshot, chunks: ChunkSet): Generator<Chunk[]> {
  const { dimensions } = chunks.schema;
  const adapts = dimensions.some(({ chunkLength }) => chunkLength === null);
  const mostRows = adapts ? rowsOfNewChunk(snapshot, chunks.rows) : Infinity;
  const [mostBytes, stateBytes] = [stepBytesIn(snapshot), stateBytesOf(snapshot, chunks.array)];
  const fits = (group: readonly Chunk[]): boolean => {
    const rows = sumOf(group, liveRowsOf);
    return rows <= mostRows && Math.max(sumOf(group, bytesOfChunk), rows * stateBytes) <= mostBytes;
  };
  function* divide(group: Chunk[]): Generator<Chunk[]> {
    if (group.length === 1) return;
    if (fits(group)) yield group;
    else for (const half of halvesOf(group, chunks)) yield* divide(half);
  }
  const cellOf = ({ bounds }: Chunk): string =>
    dimensions.map((each, axis) => cellAlong(each, bounds.low[axis])).join();
  for (const cell of groupBy(chunks.all(), cellOf).values()) yield* divide(cell);
}

/**
 * Divides chunks into two halves on either side of a plane, so that no united chunk can overlap another. The plane
 * crosses the axis along which the group is longest, relative to the whole array.
 */
function halvesOf(group: readonly Chunk[], { bounds: all, runOrder }: ChunkSet): Chunk[][] {
  const { low, high } = group.map(({ bounds }) => bounds).reduce(union);
  const shareAlong = (axis: number): number =>
    (high[axis] - low[axis]) / ((all?.high[axis] ?? 0) - (all?.low[axis] ?? 0));
  const [{ slabs }] = upTo(runOrder.rank)
    .map((axis) => ({ axis, slabs: slabsAlong(group, axis) }))
    .filter(({ slabs }) => slabs.length > 1)
    .sort((a, b) => shareAlong(b.axis) - shareAlong(a.axis));
  let leftRows = sumOf(group, liveRowsOf) / 2;
  const border = 1 + indexOfLeast(slabs.slice(0, -1).map((slab) => Math.abs((leftRows -= sumOf(slab, liveRowsOf)))));
  return [slabs.slice(0, border).flat(), slabs.slice(border).flat()];
}

export function unite(transaction: Transaction, chunks: ChunkSet, groups: readonly Chunk[][]): Promise<void> {
  const homes = new Homes(chunks, transaction.job.nodeCount);
  const plans = groups.map((group) => {
    const [chunk, ...others] = group.toSorted((a, b) => liveRowsOf(b) - liveRowsOf(a));
    for (const member of group) homes.vacate(member);
    const part = { id: transaction.job.nextId(), home: homes.place(sumOf(group, liveRowsOf), chunk.home) };
    return { chunk, others, from: 0, cuts: { kind: "leaf", chunk: part.id }, parts: [part] } as const;
  });
  return rewriteChunks(transaction, chunks, plans);
}
