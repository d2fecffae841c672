import type { Command } from "commander";
import { portOption } from "./options.ts";

const EXAMPLES = `
Examples:
  arrayview demo                      load, build a view, stream ten batches, verify
  arrayview demo --serve              watch batches land at http://127.0.0.1:7070
  arrayview demo --serve --port 0     the same, on any free port`;

export function addDemo(program: Command): void {
  program
    .command("demo")
    .description("count the neighbours of the world's towns, on a cluster in a temporary folder")
    .option("--serve", "keep batches streaming under the dashboard, until Ctrl-C")
    .addOption(portOption().implies({ serve: true }))
    .addHelpText("after", EXAMPLES)
    .action(async (options) => (await import("./commands/demo.ts")).demo(options));
}
