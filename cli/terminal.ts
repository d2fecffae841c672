import type { ArrayViewError } from "../shared/errors.ts";
import type { BatchResult } from "../shared/protocol/api.ts";
import type { JsonValue } from "../shared/values/display.ts";

/** Results go to stdout. */
export function print(text = ""): void {
  process.stdout.write(`${inert(text)}\n`);
}

/** All else goes to stderr. */
export function note(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

export function printError({ code, message }: ArrayViewError): void {
  note(`error (${code}): ${message}`);
}

/** Spells out control characters other than the line feed, so that stored text cannot command the terminal. */
function inert(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? noun : noun + (noun.endsWith("ch") ? "es" : "s")}`;
}

export function duration(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** Aligned columns, with numbers to the right. */
export function formatTable(names: readonly string[], rows: readonly (readonly JsonValue[])[]): string {
  const lines = [names, ...rows].map((row) =>
    row.map((value) => inert(String(value ?? "NULL")).replaceAll("\n", "\\n")),
  );
  const widths = names.map((_, column) => lines.reduce((widest, line) => Math.max(widest, line[column].length), 0));
  const isNumeric = names.map((_, column) => rows.some((row) => typeof row[column] === "number"));
  lines.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  const align = (cell: string, column: number): string =>
    isNumeric[column] ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return lines.map((line) => line.map(align).join("  ").trimEnd()).join("\n");
}

/** One line: what a batch did, how long it took, and each node's processor time. */
export function describeBatch({ version, rows, rejected, duplicate, report }: BatchResult): string {
  const accepted = counted(rows, "row") + (rejected > 0 ? ` (${rejected.toLocaleString("en-US")} rejected)` : "");
  if (duplicate) return `version ${version}: ${accepted}, loaded before`;
  const load = report.nodes.map(({ id, cpuMs }) => `${id} ${duration(cpuMs)}`).join(", ");
  return `version ${version}: ${accepted} in ${duration(report.totalMs)}, ${counted(report.viewRowsUpdated, "view row")} changed; cpu ${load}`;
}
