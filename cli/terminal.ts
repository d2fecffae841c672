import stringWidth from "string-width";
import { counted, duration } from "../shared/data/values/amounts.ts";
import type { JsonValue } from "../shared/data/values/display.ts";
import type { BatchResult } from "../shared/wire/protocol/api.ts";
import { inert } from "./print.ts";

export { counted, duration, size } from "../shared/data/values/amounts.ts";
export { note, print, printError } from "./print.ts";

export function oneLine(text: string): string {
  return inert(text).replaceAll("\n", "\\n");
}

/** At most `width` columns of the terminal, with an ellipsis if some were left out. */
export function cutTo(width: number, text: string): string {
  if (2 * text.length <= width) return text;
  let [kept, used] = ["", 0];
  for (const character of text) {
    used += Math.max(1, stringWidth(character));
    if (used > width) return `${kept}…`;
    if (used < width) kept += character;
  }
  return text;
}

/** Aligned columns, with numbers to the right. `isNumeric` says which those are, where the values cannot. */
export function formatTable(
  names: readonly string[],
  rows: readonly (readonly JsonValue[])[],
  isNumeric = names.map((_, column) => rows.some((row) => typeof row[column] === "number")),
): string {
  const [header, ...body] = [names, ...rows].map((row) => row.map((value) => oneLine(String(value ?? "NULL"))));
  const widths = header.map((name, column) =>
    body.reduce((widest, line) => Math.max(widest, stringWidth(line[column])), stringWidth(name)),
  );
  const align = (cell: string, column: number): string => {
    const padding = " ".repeat(widths[column] - stringWidth(cell));
    return isNumeric[column] ? padding + cell : cell + padding;
  };
  const rule = widths.map((width) => "-".repeat(width));
  return [header, rule, ...body].map((line) => line.map(align).join("  ").trimEnd()).join("\n");
}

/** One line: what a batch did, how long it took, and each node's processor time. */
export function describeBatch({ version, rows, rejected, passedOver, duplicate, report }: BatchResult): string {
  const aside = (count: number, how: string): string => (count > 0 ? ` (${count.toLocaleString("en-US")} ${how})` : "");
  const accepted = counted(rows, "row") + aside(passedOver ?? 0, "of them passed over") + aside(rejected, "rejected");
  if (duplicate) return `version ${version}: ${accepted}, loaded before`;
  const load = report.nodes.map(({ id, cpuMs }) => `${id} ${duration(cpuMs)}`).join(", ");
  return `version ${version}: ${accepted} in ${duration(report.totalMs)}, ${counted(report.viewRowsUpdated, "view row")} changed; cpu ${load}`;
}
