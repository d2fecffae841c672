/** Where a bulk load's chunks are to live, and which are gathered together. */

import { groupBy, inGroups, sumOf } from "../../../shared/base/collections.ts";
import { type Box, boxAround } from "../../../shared/data/geometry/box.ts";
import type { DealPlan } from "../../../shared/wire/protocol/bulk.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import { alongCurve, type ChunkSet, placementFor, type Snapshot, stepBytesIn } from "../../storage/index.ts";

/** A block makes a packet for each group that it has rows for, so the number of those is bounded. */
const MOST_GROUPS = 128;

/** What is known of the rows for one array before they are dealt. */
export interface Forecast {
  readonly rows: number;
  /** So many of them are deletes, which are taken to be spread as the stored rows are. */
  readonly deletes: number;
  readonly rowBytes: number;
  /** Of the others, in the order of the batch. */
  readonly sample: readonly Float64Array[];
  /** How many rows each of the sample stands for. */
  readonly weight: number;
  /** The position of a row from each cell of the grid, as the sample may miss some cells. */
  readonly cellRows: readonly (readonly Float64Array[])[];
}

/** What a chunk is likely to get. */
interface Expected {
  readonly id: number;
  readonly rows: number;
  readonly bounds: Box;
  /** When its first and its last row came, as shares of the batch. */
  readonly first: number;
  readonly last: number;
}

/**
 * All the chunks that rows can be routed to. Each group has about as many bytes as the others, and holds chunks whose
 * rows came at about the same time. So if the rows came in some order, a block has rows for few groups.
 */
export function groupsOf(snapshot: Snapshot, chunks: ChunkSet, forecast: Forecast): DealPlan["groups"] {
  const { rows, deletes, rowBytes, sample, weight, cellRows } = forecast;
  const router = snapshot.routerOf(chunks);
  const around = boxAround(sample);
  const expected = new Map<number, Expected>();
  for (const id of router.chunkIds)
    expected.set(id, { id, rows: 0, bounds: chunks.find(id)?.bounds ?? around, first: 0, last: 1 });
  for (const coordinates of cellRows)
    for (const [id, own] of router.route(coordinates))
      expected.set(id, { id, rows: own.length, bounds: boxAround(coordinates, own), first: 0, last: 1 });
  for (const [id, own] of router.route(sample)) {
    // A few rows say little of when the others came.
    const margin = (own[own.length - 1] - own[0]) / own.length + sample[0].length / own.length ** 2;
    const [first, last] = [own[0] - margin, own[own.length - 1] + margin].map((place) => place / sample[0].length);
    expected.set(id, { id, rows: own.length * weight, bounds: boxAround(sample, own), first, last });
  }

  const place = placementFor(chunks, snapshot, rows - deletes, around);
  const placed = alongCurve([...expected.values()], ({ bounds }) => bounds, chunks.runOrder)
    .map((chunk) => {
      const stored = chunks.find(chunk.id);
      if (!stored) return { ...chunk, home: place(chunk.bounds, chunk.rows) };
      return {
        ...chunk,
        home: stored.home,
        rows: chunk.rows + (deletes * liveRowsOf(stored)) / Math.max(1, chunks.rows),
      };
    })
    .sort((a, b) => a.first + a.last - b.first - b.last);
  const bytesAtOnce = rowBytes * sumOf(placed, (chunk) => chunk.rows * Math.min(1, chunk.last - chunk.first));
  const groupBytes = Math.max(stepBytesIn(snapshot), bytesAtOnce / MOST_GROUPS);
  return [...groupBy(placed, ({ home }) => home)].flatMap(([home, own]) =>
    [...inGroups(own, groupBytes, (chunk) => chunk.rows * rowBytes)].map((group) => ({
      home,
      chunks: group.map(({ id }) => id),
    })),
  );
}
