/** The Southern California Earthquake Data Center's catalogue (SCEDC 2013, doi:10.7909/C3WD3xH1), from files outside the repository. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { groupBy } from "../../shared/collections.ts";
import { skip } from "../harness/report.ts";
import type { Quake } from "./quake-model.ts";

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
  const changes = linesOf(join(data, "socal_2024_changes.csv.gz")).map((line) => {
    const [batch, , op, evid, , lat, lon, , mag] = line.split(",");
    return { batch, op, quake: quakeOf(evid, lon, lat, mag) };
  });
  return [...groupBy(changes, ({ batch }) => batch).values()].slice(0, revisions);
}

/** When each was published. */
export function readRevisionDates(data: string): number[] {
  const lines = linesOf(join(data, "socal_2024_changes.csv.gz")).map((line) => line.split(","));
  return [...new Map(lines.map(([batch, committed]) => [batch, Date.parse(committed)])).values()];
}

/** All 802,780 events. */
export function readCatalogue(folder: string): Quake[] {
  return linesOf(join(folder, "socal_quakes.csv.gz")).map((line) => {
    const [, lat, lon, , mag, , evid] = line.split(",");
    return quakeOf(evid, lon, lat, mag);
  });
}

function quakeOf(...fields: string[]): Quake {
  const [evid, lon, lat, mag] = fields.map(Number);
  return { evid, lon, lat, mag };
}

function linesOf(path: string): string[] {
  if (!existsSync(path)) skip(`there is no ${path}`);
  return gunzipSync(readFileSync(path)).toString().trim().split("\n").slice(1);
}
