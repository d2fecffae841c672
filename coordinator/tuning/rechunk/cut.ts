import { groupBy, inGroups } from "../../../shared/base/collections.ts";
import type { Cuts } from "../../../shared/data/geometry/cuts.ts";
import { cellAlong } from "../../../shared/data/geometry/routes.ts";
import type { Dimension } from "../../../shared/data/schema.ts";
import type { Chunk } from "../../catalog/index.ts";
import { type ChunkSet, planMerge, type RewritePlan, rewriteChunks, type Transaction } from "../../storage/index.ts";
import { type Cell, cellsOf } from "./cells.ts";
import { Homes } from "./homes.ts";

/** So many chunks are asked for their cells at a time. */
const SCANS_AT_ONCE = 64;

/** Splits chunks along the lines of a grid. */
export async function cutAlong(
  transaction: Transaction,
  chunks: ChunkSet,
  crossing: readonly Chunk[],
  grid: readonly Dimension[],
): Promise<void> {
  const homes = new Homes(chunks, transaction.job.nodeCount);
  const plans: RewritePlan[] = [];
  for (const some of inGroups(crossing, SCANS_AT_ONCE, () => 1)) {
    const cells = await Promise.all(some.map((chunk) => cellsOf(transaction, grid, [chunk])));
    for (const [i, chunk] of some.entries()) {
      const parts: { id: number; home: number }[] = [];
      const leafFor = ({ rows }: Cell): Cuts => {
        parts.push({ id: transaction.job.nextId(), home: homes.place(rows, chunk.home) });
        return { kind: "leaf", chunk: parts[parts.length - 1].id };
      };
      // A chunk's bounds can cross the grid while its live rows do not, because deleted rows count in the bounds.
      if (cells[i].length <= 1) {
        plans.push(planMerge(chunk, 0));
        continue;
      }
      homes.vacate(chunk);
      plans.push({ chunk, from: 0, cuts: cutsBetween(cells[i], grid, 0, leafFor), parts });
    }
  }
  await rewriteChunks(transaction, chunks, plans);
}

/** Each cut is at the least coordinate above it, so no rounding can put a row on the wrong side. */
function cutsBetween(
  cells: readonly Cell[],
  grid: readonly Dimension[],
  axis: number,
  leafFor: (cell: Cell) => Cuts,
): Cuts {
  if (cells.length === 1) return leafFor(cells[0]);
  const sorted = cells.toSorted((a, b) => a.least[axis] - b.least[axis]);
  const slabs = [...groupBy(sorted, ({ least }) => cellAlong(grid[axis], least[axis])).values()];
  const parts = slabs.map((slab) => cutsBetween(slab, grid, axis + 1, leafFor));
  return slabs.length === 1
    ? parts[0]
    : { kind: "branch", axis, at: slabs.slice(1).map(([first]) => first.least[axis]), parts };
}
