import { groupBy, upTo } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import type { AggregateCall } from "../../../shared/compute/aggregates/aggregator.ts";
import { Aggregator, COUNT_ALL } from "../../../shared/compute/aggregates/aggregator.ts";
import { Groups } from "../../../shared/compute/aggregates/groups.ts";
import { call, columnAt, literal } from "../../../shared/compute/expressions/expression.ts";
import type { Grouping } from "../../../shared/compute/plan/aggregation-spec.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { materialize } from "../../../shared/data/columns/frame.ts";
import { numbersOf } from "../../../shared/data/columns/table.ts";
import { cellAlong, UNCUT } from "../../../shared/data/geometry/routes.ts";
import type { Dimension } from "../../../shared/data/schema.ts";
import { type Chunk, liveRowsOf } from "../../catalog/index.ts";
import { inPasses, scanPasses, sizeOf } from "../../execution/index.ts";
import { sizedRefOf, type Transaction } from "../../storage/index.ts";

/** A cell of a grid that holds rows. */
export interface Cell {
  /** The least coordinate of its rows, along each axis. */
  readonly least: readonly number[];
  readonly rows: number;
}

export function crossesGrid({ bounds: { low, high } }: Chunk, grid: readonly Dimension[]): boolean {
  return grid.some((dimension, axis) => cellAlong(dimension, low[axis]) !== cellAlong(dimension, high[axis]));
}

/** The most cells of the grid in which a chunk can have rows, and so the most chunks that cutting it can make. */
export function mostCellsIn(chunk: Chunk, grid: readonly Dimension[]): number {
  const { low, high } = chunk.bounds;
  const counts = grid.map((each, axis) => cellAlong(each, high[axis]) - cellAlong(each, low[axis]) + 1);
  const cells = counts.reduce((product, count) => product * count, 1);
  return Math.min(cells, liveRowsOf(chunk));
}

/**
 * The cells in which some chunks have rows, each divided by the lines of `oldGrid` too. Fails as soon as they are too
 * many.
 */
export async function cellsOf(
  transaction: Transaction,
  grid: readonly Dimension[],
  chunks: readonly Chunk[],
  oldGrid: readonly Dimension[] = [],
): Promise<Cell[]> {
  const { keys, aggregates } = groupingOf(grid, oldGrid);
  const groups = new Groups(new Aggregator(aggregates));
  const byHome = groupBy(chunks, ({ home }) => home);
  const passes = inPasses(byHome, sizeOf, (group) => ({ kind: "array", chunks: group.map(sizedRefOf) }));
  for await (const { rows, states } of scanPasses(transaction.job, passes, [], { kind: "groups", keys, aggregates })) {
    if (rows && states) groups.merge(decodeTable(rows), states);
    checkLimit(
      groups.size,
      "chunksPerArray",
      "the number of chunks in an array, even on the way to a new grid,",
      "; choose longer ones, or first let them adapt with *",
    );
  }
  if (groups.size === 0) return [];
  const table = materialize(groups.frame(), keys.length + aggregates.length);
  const [counts, ...leasts] = aggregates.map((_, i) => numbersOf(table, keys.length + i));
  return upTo(table.length).map((cell) => ({ least: leasts.map((least) => least[cell]), rows: counts[cell] }));
}

/** Groups rows by cell. The keys repeat `cellAlong` operation for operation, so that both round alike. */
function groupingOf(grid: readonly Dimension[], oldGrid: readonly Dimension[]): Grouping {
  const keys = [...grid.entries(), ...oldGrid.entries()].flatMap(([axis, { low, chunkLength }]) => {
    if (chunkLength === null || chunkLength >= UNCUT) return [];
    const offset = call("-", [columnAt(axis, "double"), literal(low ?? 0, "double")], "double");
    return call("FLOOR", [call("/", [offset, literal(chunkLength, "double")], "double")], "double");
  });
  const leasts = grid.map(
    (_, axis): AggregateCall => ({ name: "MIN", args: [columnAt(axis, "double")], type: "double" }),
  );
  return { keys, aggregates: [COUNT_ALL, ...leasts] };
}
