/** Skipping in a run as it lies, by position: by its strips along the dimensions, and by its blocks in any column. */
import { briefly } from "../../shared/base/workspace.ts";
import { rowsWhere } from "../../shared/compute/expressions/evaluate.ts";
import { columnsIn, type Expression } from "../../shared/compute/expressions/expression.ts";
import { canFail } from "../../shared/compute/expressions/registry.ts";
import { Blocks, limitsBlocks } from "../../shared/compute/layouts/blocks.ts";
import { isLight } from "../../shared/compute/plan/pace.ts";
import { type Frame, VECTOR_ROWS, vectorsOf } from "../../shared/data/columns/frame.ts";
import { concatRows, pickRows, rowsThat, rowsWith, shift } from "../../shared/data/columns/rows.ts";
import { lengthOf, overlapOf, placesIn, type Stretch } from "../../shared/data/runs/stretches.ts";
import type { Skipping } from "../../shared/wire/protocol/scans.ts";
import { type LiveRun, liveRows, type Run } from "../storage/index.ts";
import { isInside, stripsWhere } from "./skip-strips.ts";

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

export interface RowsToRead {
  /** Undefined for all the rows. */
  readonly rows: Int32Array | undefined;
  /** How many others were read already, and do not meet the condition. */
  readonly testedRows?: number;
  /** Set if all of them are known to meet the condition. */
  readonly areMatches?: boolean;
}

/** The live rows that skipping cannot rule out. If it `mayTest`, it may also evaluate the condition on the run. */
export function rowsToRead(live: LiveRun, skipping: Skipping | undefined, mayTest = false): RowsToRead {
  const { run, dead } = live;
  if (mayTest && skipping && isInside(run, skipping)) return { rows: liveRows(live), areMatches: true };
  const stretches = stretchesToRead(run, skipping);
  const [left, all] = [lengthOf(stretches), run.table.length];
  if (left === all && !dead) return { rows: undefined };
  const isMost = (rows: number): boolean => 2 * rows > all;
  const isQuick = mayTest && skipping && isMost(left) && isLight([skipping.condition]) && !canFail(skipping.condition);
  const leftLive = isQuick && dead ? left - briefly(() => rowsWith(dead, 1).length) : left;
  // Picking most of a run's rows out takes longer than testing them all where they lie, deleted or not.
  if (isQuick && isMost(leftLive)) {
    const rows = liveRowsWhere(live, skipping.condition);
    return { rows, testedRows: Math.max(0, leftLive - rows.length), areMatches: true };
  }
  return { rows: left === all ? liveRows(live) : placesIn(stretches, dead) };
}

function liveRowsWhere({ run, dead }: LiveRun, condition: Expression): Int32Array {
  const passing = (vector: Frame): Int32Array => briefly(() => rowsWhere(condition, vector).slice());
  const rows = concatRows(Array.from(vectorsOf(run.table), (vector, i) => shift(passing(vector), i * VECTOR_ROWS)));
  return dead
    ? pickRows(
        rows,
        rowsThat(rows.length, (i) => dead[rows[i]] === 0),
      )
    : rows;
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
