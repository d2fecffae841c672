import { existsSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import Papa from "papaparse";
import { print } from "../../cli/terminal.ts";
import { upTo } from "../../shared/base/collections.ts";
import { sliceRows, type Table } from "../../shared/data/columns/table.ts";

/**
 * The seed of all generated data. It sets the sizes of GEO's towns, and so its density. With this seed a row has about
 * 33 others within L2(10).
 */
export const SEED = 9;

/** Whether a workload's data file exists, if it needs one. If not, this prints that the workload is skipped. */
export function hasItsFile({ name, file }: { readonly name: string; readonly file?: string }): boolean {
  if (file === undefined || existsSync(file)) return true;
  print(`Skipping ${name}: there is no ${file}; name its folder with --data.`);
  return false;
}

/** The named columns of each row of a CSV file with a header. A `.gz` file is unpacked. */
export function readCsv(file: string, names: readonly string[]): string[][] {
  const bytes = readFileSync(file);
  const text = (file.endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  const [header, ...rows] = Papa.parse<string[]>(text.trim(), { delimiter: "," }).data;
  const places = names.map((name) => header.indexOf(name));
  if (places.includes(-1)) throw new Error(`${file} should have the columns ${names.join(", ")}`);
  return rows.map((row) => places.map((place) => row[place]));
}

/** Cuts a table into consecutive excerpts of `rows` rows. The last may be shorter. */
export function slicesOf(table: Table, rows: number): Table[] {
  return upTo(Math.ceil(table.length / rows)).map((i) => sliceRows(table, i * rows, (i + 1) * rows));
}
