import { note, print } from "../../cli/terminal.ts";
import { type Findings, MACHINE, printFindings } from "./report.ts";

/** Runs the named parts, or all, and prints what each found. A part reports its own missed targets. */
export async function runParts<Options>(
  parts: Record<string, (options: Options) => Promise<Findings>>,
  names: readonly string[],
  options: Options,
): Promise<void> {
  print(MACHINE);
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    note(`running ${name}`);
    printFindings(await parts[name](options));
  }
}
