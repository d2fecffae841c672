import { KeyTable, NOT_FOUND } from "../../shared/data/columns/key-table.ts";
import { allRows, pickRows, RowList } from "../../shared/data/columns/rows.ts";
import { numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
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
export function* equalRows(
  chunk: readonly LiveRun[],
  probes: Table,
  compared: readonly number[],
  runOrder: RunOrder,
  keys?: KeyTable,
): Generator<EqualRows> {
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(probes, axis));
  let points: Points | undefined;
  for (const live of chunk) {
    const { table } = live.run;
    const candidates =
      keys && table.length <= HASHES_PER_SEARCH * probes.length
        ? (liveRows(live) ?? allRows(table.length))
        : (points ??= new Points(ys, xs)).rowsIn(live, runOrder);
    if (candidates.length === 0) continue;
    if (!keys) {
      keys = new KeyTable();
      keys.intern(probes);
    }
    const matches = keys.find(takeRows(pickColumns(table, compared), candidates));
    const equal = new RowList();
    for (let i = 0; i < matches.length; i++) if (matches[i] !== NOT_FOUND) equal.push(i);
    yield { live, rows: pickRows(candidates, equal.rows), probes: pickRows(matches, equal.rows) };
  }
}
