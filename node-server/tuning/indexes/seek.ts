import { type HashedSought, isNothing } from "../../../shared/compute/indexes/sought.ts";
import { concatRows, NO_ROWS } from "../../../shared/data/columns/rows.ts";
import { lengthOf, type Stretch } from "../../../shared/data/runs/stretches.ts";
import type { FirstRows, Seeking, Skipping } from "../../../shared/wire/protocol/scans.ts";
import { type AccessPath, stretchesToRead } from "../../query/index.ts";
import type { LiveRun } from "../../storage/index.ts";
import { indexOf, type RunIndex } from "./run-index.ts";

/** If the index finds no more rows than this, they are read without checking whether skipping would give fewer. */
const FEW_ROWS = 256;
/** The search for the first rows gives up, and scans, once it would try this share of a run. */
const MOST_TRIED_SHARE = 1 / 8;

export const INDEX_PATH: AccessPath = (live, { skipping, seeking }, { countOutput }) => {
  const sought = seeking?.runs.get(live.run.id);
  if (!seeking || !sought) return undefined;
  const rows = rowsWanted(live, seeking, sought, skipping, countOutput);
  return rows && { table: live.run.table, rows };
};

/** The live rows that the index finds. Undefined if skipping is less work. */
function rowsWanted(
  live: LiveRun,
  seeking: Seeking,
  sought: HashedSought,
  skipping: Skipping | undefined,
  countOutput: (rows: Int32Array) => number,
): Int32Array | undefined {
  if (isNothing(sought)) return NO_ROWS;

  const index = indexOf(live.run, seeking.column);
  const stretches = stretchesOf(index, sought);
  const firsts = seeking.first && firstRows(live, index, stretches, seeking.first, countOutput);
  if (firsts) return firsts;
  const found = lengthOf(stretches);
  if (found <= FEW_ROWS && found < index.length) return rowsIn(stretches, index, live);
  return 2 * found < lengthOf(stretchesToRead(live.run, skipping)) ? rowsIn(stretches, index, live) : undefined;
}

/**
 * The places in the index that hold the sought values, in order and without overlaps. NULLs are a stretch of their own.
 */
function stretchesOf(index: RunIndex, { hashes, ranges, nulls }: HashedSought): Stretch[] {
  const found = index.stretchesOf(hashes);
  for (const { low, high } of ranges)
    found.push([
      low ? index.placeOf(low.key, low.isOpen) : 0,
      high ? index.placeOf(high.key, !high.isOpen) : index.known,
    ]);
  if (ranges.length > 0) found.sort((a, b) => a[0] - b[0]);
  const apart: Stretch[] = [];
  for (const [from, to] of found) {
    const start = Math.max(from, apart.at(-1)?.[1] ?? 0);
    if (start < to) apart.push([start, to]);
  }
  return nulls && index.known < index.length ? [...apart, [index.known, index.length]] : apart;
}

function rowsIn(stretches: readonly Stretch[], index: RunIndex, { dead }: LiveRun): Int32Array {
  const rows = new Int32Array(lengthOf(stretches));
  let count = 0;
  for (const [from, to] of stretches) {
    for (let place = from; place < to; place++) {
      const row = index.rowAt(place);
      if (dead === null || dead[row] === 0) rows[count++] = row;
    }
  }
  return rows.subarray(0, count);
}

/**
 * Takes ever more rows from each end, until enough of them are live and pass the steps. Undefined if that takes too
 * many.
 */
function firstRows(
  live: LiveRun,
  index: RunIndex,
  stretches: readonly Stretch[],
  { count, ends, withTies }: FirstRows,
  countOutput: (rows: Int32Array) => number,
): Int32Array | undefined {
  const most = Math.min(lengthOf(stretches), Math.max(FEW_ROWS, MOST_TRIED_SHARE * index.length));
  const fromEnd = ({ descending, nullsFirst }: FirstRows["ends"][number]): Int32Array | undefined => {
    const known = stretches.filter(([from]) => from < index.known);
    const nulls = stretches.slice(known.length);
    if (descending) known.reverse();
    const inTurn = nullsFirst ? [...nulls, ...known] : [...known, ...nulls];
    for (let tried = Math.max(1, count); tried < most; tried *= 4) {
      const rows = rowsIn(leading(inTurn, tried, descending, withTies ? index : undefined), index, live);
      if (countOutput(rows) >= count) return rows;
    }
    return undefined;
  };
  const found = ends.map(fromEnd);
  return found.every((rows) => rows !== undefined) ? concatRows(found) : undefined;
}

/** The first `count` places of the stretches, and with `ties` all whose key is that of the last. */
function leading(stretches: readonly Stretch[], count: number, descending: boolean, ties?: RunIndex): Stretch[] {
  const taken: Stretch[] = [];
  for (let left = count; left > 0; left -= lengthOf(taken.slice(-1))) {
    const [from, to] = stretches[taken.length];
    const last = descending ? Math.max(from, to - left) : Math.min(to, from + left) - 1;
    const [tiesFrom, tiesTo] = ties?.tiesAt(last) ?? [last, last + 1];
    taken.push(descending ? [tiesFrom, to] : [from, tiesTo]);
  }
  return taken;
}
