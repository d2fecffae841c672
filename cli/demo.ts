import type { Command } from "commander";

export function addDemo(program: Command): void {
  program
    .command("demo")
    .description("count the neighbours of the world's towns, on a cluster in a temporary folder")
    .action(async () => (await import("./commands/demo.ts")).demo());
}
