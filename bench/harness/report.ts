/** How a benchmark prints its figures, and says that it has missed a target. */

import { cpus } from "node:os";
import { formatTable, print } from "../../cli/terminal.ts";

export const MACHINE = `${cpus().length} × ${cpus()[0].model}, Node.js ${process.version}`;

export type Line = readonly (string | number)[];

export interface Findings {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: readonly Line[];
}

export function printFindings({ title, columns, rows }: Findings): void {
  const shown = rows.map((row) => row.map((cell) => (typeof cell === "number" ? readable(cell) : cell)));
  print(`\n${title}\n\n${formatTable(columns, shown)}\n`);
}

/** Rounds to three significant digits, but never beyond a whole number: 1.55, 34.8, 2858. */
export function readable(figure: number): number {
  return Math.abs(figure) >= 100 ? Math.round(figure) : Number(figure.toPrecision(3));
}

export function rounded(figure: number, digits: number): number {
  return Number(figure.toFixed(digits));
}

export function inPercent(share: number): number {
  return readable(100 * share);
}

export function seconds(ms: number): number {
  return rounded(ms / 1000, 1);
}

/** Unless `isMet`, prints the miss and makes the command exit with 1. The benchmark goes on. */
export function target(isMet: boolean, otherwise: string): void {
  if (isMet) return;
  print(`MISSED: ${otherwise}`);
  process.exitCode = 1;
}

export function expectAtMost(figure: number, most: number, what: string): void {
  target(figure <= most, `${what}: ${readable(figure)}, which is over ${most}`);
}

/** An undefined `ratio` was not measured, and is not judged. */
export function expectSpeedUp(ratio: number | undefined, least: number, what: string): void {
  if (ratio !== undefined) target(ratio >= least, `${what}: ${readable(ratio)}× as fast, not ${least}×`);
}

/** Ends the command without failing it, because this machine lacks something that it needs. */
export function skip(why: string): never {
  print(`skipped: ${why}`);
  process.exit();
}
