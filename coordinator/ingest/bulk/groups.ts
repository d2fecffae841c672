/** Where a bulk load's chunks are to live, and which are gathered together. */

import { groupBy, inGroups } from "../../../shared/base/collections.ts";
import { boxAround } from "../../../shared/data/geometry/box.ts";
import type { DealPlan } from "../../../shared/wire/protocol/bulk.ts";
import { alongCurve, type ChunkSet, placementFor, type Snapshot, stepBytesIn } from "../../storage/index.ts";

/** A home has a packet for each group and each block, so the number of groups is bounded. */
export const MOST_GROUPS = 128;

/** What is known of the rows for one array before they are dealt. */
export interface Forecast {
  readonly rows: number;
  readonly rowBytes: number;
  readonly sample: readonly Float64Array[];
  /** How many rows each of the sample stands for. */
  readonly weight: number;
  /** The position of a row from each cell of the grid, as the sample may miss some cells. */
  readonly cellRows: readonly (readonly Float64Array[])[];
}

/** All the chunks that rows can be routed to. Each group holds neighbours, and about as many bytes as the others. */
export function groupsOf(snapshot: Snapshot, chunks: ChunkSet, forecast: Forecast): DealPlan["groups"] {
  const { rows, rowBytes, sample, weight, cellRows } = forecast;
  const router = snapshot.routerOf(chunks);
  const around = boxAround(sample);
  const expected = new Map(
    [...router.chunkIds].map((id) => [id, { id, rows: 0, bounds: chunks.find(id)?.bounds ?? around }]),
  );
  for (const coordinates of [...cellRows, sample]) {
    for (const [id, own] of router.route(coordinates))
      expected.set(id, {
        id,
        rows: own.length * (coordinates === sample ? weight : 1),
        bounds: boxAround(coordinates, own),
      });
  }
  const place = placementFor(chunks, snapshot, rows, around);
  const placed = alongCurve([...expected.values()], ({ bounds }) => bounds, chunks.runOrder).map((chunk) => ({
    ...chunk,
    home: chunks.find(chunk.id)?.home ?? place(chunk.bounds, chunk.rows),
  }));
  const groupBytes = Math.max(stepBytesIn(snapshot), (rows * rowBytes) / MOST_GROUPS);
  return [...groupBy(placed, ({ home }) => home)].flatMap(([home, own]) =>
    [...inGroups(own, groupBytes, (chunk) => chunk.rows * rowBytes)].map((group) => ({
      home,
      chunks: group.map(({ id }) => id),
    })),
  );
}
