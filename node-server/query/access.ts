/**
 * Which rows of a run a scan reads.
 *
 * By itself a node skips the strips and blocks whose bounds rule them out. An index or a layout may do better, and is
 * passed in as an access path. The scan's filters still run on what a path finds, so it may find too much, but never
 * too little.
 */

import type { Table } from "../../shared/data/columns/table.ts";
import type { ScanSource } from "../../shared/wire/protocol/scans.ts";
import type { LiveRun } from "../storage/index.ts";
import { type RowsToRead, rowsToRead } from "./skipping.ts";

/** What the coordinator has asked to narrow a scan by. */
export type Narrowing = Pick<ScanSource & { kind: "array" }, "skipping" | "seeking" | "arranged">;

export interface Found extends RowsToRead {
  /** The run's own, or a layout's copy of it. */
  readonly table: Table;
  /** In a copy: the run's row for each. */
  readonly origins?: Int32Array;
}

/** What a path may ask of the scan that it serves. */
export interface Asker {
  /** How many rows the scan's steps would keep of these. */
  countOutput(rows: Int32Array): number;
  /** Lists the runs whose copies in a layout turn out to be gone. */
  readonly unarranged: number[];
  /** Whether the condition may be tested on the whole run. It may not if it reads a view's states, or for a sample. */
  readonly mayTest?: boolean;
}

/** Gives undefined if the scan does not name this path for this run, or it would gain nothing. */
export type AccessPath = (live: LiveRun, narrowing: Narrowing, asker: Asker) => Found | undefined;

export function findRows(paths: readonly AccessPath[], live: LiveRun, narrowing: Narrowing, asker: Asker): Found {
  for (const path of paths) {
    const found = path(live, narrowing, asker);
    if (found) return found;
  }
  return { table: live.run.table, ...rowsToRead(live, narrowing.skipping, asker.mayTest) };
}
