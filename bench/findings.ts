import { formatTable, note, print } from "../cli/terminal.ts";
import { MACHINE } from "./harness.ts";

export interface Findings {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly (string | number)[])[];
}

/** Runs the named parts, or all, and prints what each found. A part reports its own missed targets. */
export async function runParts<Options>(
  parts: Record<string, (options: Options) => Promise<Findings>>,
  names: readonly string[],
  options: Options,
): Promise<void> {
  print(MACHINE);
  for (const name of names.length > 0 ? names : Object.keys(parts)) {
    note(`running ${name}`);
    const { title, columns, rows } = await parts[name](options);
    print(`\n${title}\n\n${formatTable(columns, rows)}\n`);
  }
}
