import { KeyTable, NOT_FOUND } from "../../shared/data/columns/key-table.ts";
import { numbersOf, pickColumns, type Table, takeRows } from "../../shared/data/columns/table.ts";
import type { RunOrder } from "../../shared/data/schema.ts";
import type { LiveRun } from "../storage/index.ts";
import { Points } from "./points.ts";

/** Some rows of a run, each with the number of the probe that it equals. */
export interface EqualRows {
  readonly live: LiveRun;
  readonly rows: Int32Array;
  readonly probes: Int32Array;
}

/**
 * Finds a chunk's rows that equal one of the `probes`, no two of which are equal: first those at the probes' places,
 * then by hashing among those few. The probes have the `compared` columns, which begin with the dimensions.
 */
export function* equalRows(
  chunk: readonly LiveRun[],
  probes: Table,
  compared: readonly number[],
  runOrder: RunOrder,
): Generator<EqualRows> {
  const [ys, xs] = runOrder.sortAxes.map((axis) => numbersOf(probes, axis));
  const points = new Points(ys, xs);
  let keys: KeyTable | undefined;
  for (const live of chunk) {
    const candidates = points.rowsIn(live, runOrder);
    if (candidates.length === 0) continue;
    if (!keys) {
      keys = new KeyTable();
      keys.intern(probes);
    }
    const matches = keys.find(takeRows(pickColumns(live.run.table, compared), candidates));
    const isEqual = (_: number, i: number): boolean => matches[i] !== NOT_FOUND;
    yield { live, rows: candidates.filter(isEqual), probes: matches.filter(isEqual) };
  }
}
