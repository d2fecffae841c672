import { KeyTable, NOT_FOUND } from "../../shared/data/columns/key-table.ts";
import { distinctRows } from "../../shared/data/columns/marks.ts";
import { allRows, pickRows, RowList, rowsThat, sharedRows } from "../../shared/data/columns/rows.ts";
import { concatTables, numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import type { RunOrder } from "../../shared/data/schema.ts";
import { type LiveRun, liveRows } from "../storage/index.ts";
import { Points } from "./points.ts";

/** So many rows are hashed in the time that it takes to search for one place. */
const HASHES_PER_SEARCH = 4;

/** Some rows of a run, each with the number of the probe that it equals. */
export interface EqualRows {
  readonly live: LiveRun;
  readonly rows: Int32Array;
  readonly probes: Int32Array;
}

/**
 * Finds a chunk's rows that equal one of the `probes`, no two of which are equal: first those at the probes' places,
 * then by hashing among those few. The probes have the `compared` columns, which begin with the dimensions. A caller
 * that has hashed them gives its `keys`.
 */
export function equalRows(
  chunk: readonly LiveRun[],
  probes: Table,
  compared: readonly number[],
  runOrder: RunOrder,
  keys?: KeyTable,
): EqualRows[] {
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(probes, axis));
  const met = new RowList();
  let points: Points | undefined;
  const candidates = chunk.flatMap((live) => {
    const { length } = live.run.table;
    const rows =
      keys && length <= HASHES_PER_SEARCH * probes.length
        ? (liveRows(live) ?? allRows(length))
        : (points ??= new Points(ys, xs)).rowsIn(live, runOrder, met);
    return rows.length > 0 ? { live, rows } : [];
  });
  if (candidates.length === 0) return [];
  const hashed = keys ? sharedRows(probes.length) : distinctRows([met.rows], probes.length);
  const known = keys ?? new KeyTable();
  const tables = candidates.map(({ live, rows }) => takeRows(pickColumns(live.run.table, compared), rows));
  if (!keys) known.intern(takeRows(probes, hashed));
  const matches = known.find(concatTables(tables));
  let end = 0;
  return candidates.map(({ live, rows }) => {
    const own = matches.subarray(end, (end += rows.length));
    const equal = rowsThat(rows.length, (i) => own[i] !== NOT_FOUND);
    return { live, rows: pickRows(rows, equal), probes: pickRows(hashed, pickRows(own, equal)) };
  });
}
