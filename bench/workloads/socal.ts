/**
 * The Southern California Earthquake Data Center's catalogue (SCEDC 2013, doi:10.7909/C3WD3xH1), from files outside the
 * repository.
 */

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { groupBy } from "../../shared/base/collections.ts";
import { readCsv } from "../harness/data.ts";
import { skip } from "../harness/report.ts";
import { QUAKE_COLUMNS, type Quake } from "./quake-model.ts";

const CHANGES = "socal_2024_changes.csv.gz";

export type Revision = readonly { readonly op: string; readonly quake: Quake }[];

export interface DataOptions {
  readonly data: string;
  readonly revisions: number;
}

export function withDataOptions(command: Command): Command {
  return command
    .option("--data <folder>", "where the socal_*.csv.gz files are", "../shared/data/geo")
    .option("--revisions <count>", "repeat just the first so many", wholeNumber(1), 435);
}

/** The published revisions of 2024, in order. */
export function readRevisions({ data, revisions }: DataOptions): Revision[] {
  const batches = groupBy(rowsOf(join(data, CHANGES), `batch,op,${QUAKE_COLUMNS}`), ([batch]) => batch);
  const all = [...batches.values()].map((rows) => rows.map(([, op, ...fields]) => ({ op, quake: quakeOf(fields) })));
  return all.slice(0, revisions);
}

/** When each revision was published. */
export function readRevisionDates(data: string): number[] {
  const rows = rowsOf(join(data, CHANGES), "batch,committed");
  return [...new Map(rows.map(([batch, committed]) => [batch, Date.parse(committed)])).values()];
}

/** All 802,780 events. */
export function readCatalogue(data: string): Quake[] {
  return rowsOf(join(data, "socal_quakes.csv.gz"), QUAKE_COLUMNS).map(quakeOf);
}

function quakeOf(fields: string[]): Quake {
  const [evid, lon, lat, mag] = fields.map(Number);
  return { evid, lon, lat, mag };
}

function rowsOf(path: string, columns: string): string[][] {
  if (!existsSync(path)) skip(`there is no ${path}`);
  return readCsv(path, columns.split(","));
}
