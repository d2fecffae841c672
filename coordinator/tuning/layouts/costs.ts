/**
 * What a query would cost in a layout, as the share of the array that it would read, going by a sample in that layout.
 */
import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import { atOnce } from "../../../shared/base/runtime/stepwise.ts";
import { columnsIn, conjunctsOf, type Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Blocks } from "../../../shared/compute/layouts/blocks.ts";
import { arrange, BY_POSITION, type Layout } from "../../../shared/compute/layouts/layout.ts";
import { lengthOf } from "../../../shared/data/runs/stretches.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import type { StoredScan } from "../../storage/index.ts";
import { type Sample, shareMeeting } from "../workload/samples.ts";

/** A query, as far as layouts matter to it. */
export interface Query {
  readonly condition: Expression;
  /** Shares of the array: in the chunks that the query reads, read without a layout, and meeting the condition. */
  readonly inChunks: number;
  readonly byPosition: number;
  readonly wanted: number;
}

const arranged = new WeakMap<Sample, WeakMap<Layout, Blocks>>();
const costs = new WeakMap<Query, WeakMap<Layout, number>>();

export function queryOf(
  { source, chunks }: StoredScan,
  condition: Expression,
  sample: Sample,
  arrayRows: number,
): Query {
  const parts = conjunctsOf(condition);
  const sortAxes: readonly number[] = source.kind === "array" ? source.runOrder.sortAxes : [];
  const onSortAxes = parts.filter((part) => columnsIn(part).every((column) => sortAxes.includes(column)));
  const inStrips = shareMeeting(sample, onSortAxes);
  const inChunks = sumOf(chunks, liveRowsOf) / Math.max(1, arrayRows);
  const byPosition = Math.min(inChunks, inStrips, shareOfBlocks(sample, BY_POSITION, condition));
  return { condition, inChunks, byPosition, wanted: Math.min(byPosition, shareMeeting(sample, parts)) };
}

/** The share of the array that a query would read. The stored runs remain, so no layout costs more than they do. */
export function costOf(query: Query, layout: Layout, sample: Sample): number {
  const { condition, inChunks, byPosition, wanted } = query;
  if (layout.kind === "position") return byPosition;
  const known = entryOf(costs, query, () => new WeakMap<Layout, number>());
  const estimate = (): number => Math.max(wanted, inChunks * shareOfBlocks(sample, layout, condition));
  return Math.min(byPosition, entryOf(known, layout, estimate));
}

export function shareOfBlocks(sample: Sample, layout: Layout, condition: Expression): number {
  const own = entryOf(arranged, sample, () => new WeakMap<Layout, Blocks>());
  const blocks = entryOf(own, layout, () => atOnce(arrange(sample.table, layout)).blocks);
  return sample.table.length === 0 ? 1 : lengthOf(blocks.where(condition)) / sample.table.length;
}
