/** The arguments and options that several benchmarks take. */

import { Argument, Command, Option } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { note, print } from "../../cli/terminal.ts";
import { type Findings, MACHINE, printFindings } from "./report.ts";

/** `[what...]`: any of `names`, and by default all. */
export function someOf(what: string, names: readonly string[]): Argument {
  return new Argument(`[${what}...]`, "which to run").choices(names).default(names, "all");
}

/** Like `someOf`, but as an option, such as `--peers <names...>`. */
export function someOfOption(flags: string, description: string, names: readonly string[]): Option {
  return new Option(flags, description).choices(names).default(names, "all");
}

export function dataOption(description = "where geo/socal_quakes.csv.gz and astro/tycho2.csv.gz are"): Option {
  return new Option("--data <folder>", description).default("../shared/data");
}

/** A command with the options that make a workload's `Size`. */
export function sizedCommand(): Command {
  return new Command()
    .option("--rows <count>", "rows before the batches", wholeNumber(1), 2_000_000)
    .option("--batches <count>", "batches", wholeNumber(1), 40)
    .option("--batch-rows <count>", "rows in each", wholeNumber(1), 20_000);
}

/** Makes `command` run the parts that its arguments name, and print what each found. A part checks its own targets. */
export function withParts<Options>(
  command: Command,
  parts: Record<string, (options: Options) => Promise<Findings>>,
): Command {
  return command.addArgument(someOf("parts", Object.keys(parts))).action(async (names: string[], options: Options) => {
    print(MACHINE);
    for (const name of names) {
      note(`running ${name}`);
      printFindings(await parts[name](options));
    }
  });
}
