/**
 * An aggregate over the frame of each row. It uses the states of `GROUP BY`, so it gives just what that would.
 *
 * Short frames, and those that whole partitions share, have their rows added one by one. Long ones that overlap are put
 * together from the states of 1, 2, 4… rows. The frame of the rows 3 to 12 takes four of those: 3, 4–7, 8–11 and 12.
 */
import { fail } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { type Column, concatColumns, stringColumn, takeColumn, valueAt } from "../../data/columns/column.ts";
import type { Frame } from "../../data/columns/frame.ts";
import { allRows, pickRows, RowList, rowsThat } from "../../data/columns/rows.ts";
import { checkedText } from "../../data/values/text-size.ts";
import { type AggregateCall, Aggregator, functionOf } from "../aggregates/aggregator.ts";
import { emptyStates, type States, takeStates } from "../aggregates/states.ts";
import { evaluate } from "../expressions/evaluate.ts";
import { onlyIf } from "../expressions/expression.ts";
import type { Stretches } from "./ordered.ts";

/** Frames have their rows added one by one if that takes each row at most so many times. */
const MOST_ADDITIONS = 6;
const ROWS_PER_STEP = 2 ** 16;

export function* aggregateFrames(rows: Frame, call: AggregateCall, all: Stretches): Stepwise<Column> {
  const { frames, numbers } = distinctFrames(all);
  const additions = frames.ends.reduce((sum, end, i) => sum + end - frames.starts[i], 0);
  const { keepsValues } = functionOf(call);
  const what = "the number of rows in all the frames of a window's quantile or COUNT(DISTINCT)";
  if (keepsValues) checkLimit(additions, "frameRows", what, "; use a shorter frame, or PARTITION BY more");
  const compute = keepsValues || additions <= MOST_ADDITIONS * rows.length ? byAdding : byHalving;
  return takeColumn(yield* compute(new Aggregator([call]), rows, frames), numbers);
}

/** `STRING_AGG`. Each value but the first of a frame follows the separator of its own row. */
export function* joinFrames(
  rows: Frame,
  { args, filter, isDistinct }: AggregateCall & { readonly isDistinct?: boolean },
  all: Stretches,
  mostBytes: number,
): Stepwise<Column> {
  const { frames, numbers } = distinctFrames(all);
  const [values, separators] = args.map((arg) => evaluate(filter ? onlyIf(filter, arg) : arg, rows));
  const [texts, nulls] = [new Array<string>(frames.starts.length), new Uint8Array(frames.starts.length)];
  let [bytes, steps] = [0, 0];
  for (const [i, start] of frames.starts.entries()) {
    const [parts, seen] = [[] as unknown[], new Set<unknown>()];
    for (let row = start; row < frames.ends[i]; row++) {
      if (++steps % ROWS_PER_STEP === 0) yield;
      const value = valueAt(values, row);
      if (value === null || seen.has(value)) continue;
      if (isDistinct) seen.add(value);
      const part = `${parts.length > 0 ? (valueAt(separators, row) ?? "") : ""}${value}`;
      parts.push(part);
      if ((bytes += part.length) > mostBytes)
        fail("limit", "STRING_AGG makes more text than a node can hold; raise --memory");
    }
    texts[i] = checkedText(parts.join(""), "STRING_AGG");
    nulls[i] = Number(parts.length === 0);
  }
  return takeColumn(stringColumn(texts, nulls), numbers);
}

/** The frames, less those that equal the one before, and the number of each row's among them. */
function distinctFrames({ starts, ends }: Stretches): { frames: Stretches; numbers: Int32Array } {
  const firsts = new RowList();
  const numbers = starts.map((start, row) => {
    if (start !== starts[row - 1] || ends[row] !== ends[row - 1]) firsts.push(row);
    return firsts.length - 1;
  });
  return { frames: { starts: pickRows(starts, firsts.rows), ends: pickRows(ends, firsts.rows) }, numbers };
}

function* byAdding(aggregator: Aggregator, rows: Frame, { starts, ends }: Stretches): Stepwise<Column> {
  const results: Column[] = [];
  for (let from = 0, to = 0; from < starts.length; from = to) {
    const [picks, groups] = [new RowList(), new RowList()];
    for (; to < starts.length && picks.length + to - from < ROWS_PER_STEP; to++) {
      for (let row = starts[to]; row < ends[to]; row++) {
        picks.push(row);
        groups.push(to - from);
      }
    }
    const states = emptyStates(aggregator.width, to - from);
    if (picks.length > 0) aggregator.add(states, rows.subset(picks.rows), groups.rows);
    results.push(aggregator.frame(states, allRows(to - from)).column(0));
    yield;
  }
  return concatColumns(results);
}

function* byHalving(aggregator: Aggregator, rows: Frame, frames: Stretches): Stepwise<Column> {
  const { width } = aggregator;
  const [starts, ends] = [frames.starts.slice(), frames.ends.slice()];
  const sums = emptyStates(width, starts.length);
  let [level, length]: [States, number] = [emptyStates(width, rows.length), rows.length];
  aggregator.add(level, rows, allRows(length));
  for (let open = allRows(starts.length); open.length > 0; length = (length + 1) >> 1) {
    // A state at either end whose sibling is outside the frame is taken alone.
    for (const edges of [starts, ends]) {
      const groups = pickRows(
        open,
        rowsThat(open.length, (i) => starts[open[i]] < ends[open[i]] && edges[open[i]] % 2 === 1),
      );
      const taken = groups.map((frame) => (edges === starts ? starts[frame]++ : --ends[frame]));
      aggregator.merge(sums, { groups, states: takeStates(level, taken), start: 0 });
      yield;
    }
    open = open.filter((frame) => (starts[frame] >>= 1) < (ends[frame] >>= 1));
    const next = emptyStates(width, (length + 1) >> 1);
    aggregator.merge(next, { groups: allRows(length).map((state) => state >> 1), states: level, start: 0 });
    level = next;
  }
  return aggregator.frame(sums, allRows(starts.length)).column(0);
}
