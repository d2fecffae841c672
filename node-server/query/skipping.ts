/** Skipping in a run as it lies, by position: by its strips along the dimensions, and by its blocks in any column. */
import { columnsIn } from "../../shared/compute/expressions/expression.ts";
import { Blocks, limitsBlocks } from "../../shared/compute/layouts/blocks.ts";
import { lengthOf, overlapOf, placesIn, type Stretch } from "../../shared/data/runs/stretches.ts";
import type { Skipping } from "../../shared/wire/protocol/scans.ts";
import { type LiveRun, liveRows, type Run } from "../storage/index.ts";
import { stripsWhere } from "./skip-strips.ts";

const BLOCK_ROWS = 512;
/**
 * Rows that the strips leave are tested by their blocks only if they are this share of the run, as finding a column's
 * ends reads all of it.
 */
const LEAST_SHARE = 1 / 16;

const blocksByRun = new WeakMap<Run, Blocks>();

export function stretchesToRead(run: Run, skipping: Skipping | undefined): Stretch[] {
  const all: Stretch[] = [[0, run.table.length]];
  if (!skipping) return all;
  const { condition, runOrder } = skipping;
  const columns = columnsIn(condition);
  const placed = columns.some((column) => runOrder.sortAxes.includes(column)) ? stripsWhere(run, skipping) : all;
  const mayGain = columns.some((column) => !runOrder.sortAxes.includes(column)) && limitsBlocks(condition);
  if (!mayGain || lengthOf(placed) <= LEAST_SHARE * run.table.length) return placed;
  return overlapOf(placed, blocksOf(run).where(condition));
}

/** The live rows that skipping cannot rule out. Undefined if that is all of the run. */
export function rowsToRead(live: LiveRun, skipping: Skipping | undefined): Int32Array | undefined {
  const stretches = stretchesToRead(live.run, skipping);
  return lengthOf(stretches) === live.run.table.length ? liveRows(live) : placesIn(stretches, live.dead);
}

function blocksOf(run: Run): Blocks {
  const known = blocksByRun.get(run);
  // A run's table is replaced when it gains a column.
  if (known?.table === run.table) return known;
  const blocks = Blocks.every(BLOCK_ROWS, run.table);
  blocks.onGrowth = (bytes) => run.onGrowth?.(bytes);
  blocksByRun.set(run, blocks);
  return blocks;
}
