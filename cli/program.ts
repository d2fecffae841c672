import { readFileSync } from "node:fs";
import { Argument, Command, Option } from "commander";
import { SEQUENCES } from "../datasets/sequences.ts";
import { wholeNumber, withLoadOptions, withTarget } from "./options.ts";
import { addServers } from "./servers.ts";

/** Each command's code is imported only when it runs, so that `--help` is instant. */
export function createProgram(): Command {
  const { version }: { version: string } = JSON.parse(
    readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
  );
  const program = new Command("arrayview")
    .description("An array database that keeps similarity-join views current as batches arrive.")
    .version(version)
    .exitOverride();
  addServers(program);
  addClients(program);

  program
    .command("demo")
    .description("count the neighbours of the world's towns, on a cluster in a temporary folder")
    .action(async () => (await import("./commands/demo.ts")).demo());
  program
    .command("generate")
    .description("write a made-up array, its SQL and a sequence of batches")
    .addArgument(new Argument("<dataset>").choices(["geo", "ptf", "sky"]))
    .requiredOption("-o, --out <folder>", "where to write; it must be empty or new")
    .option("--rows <count>", "rows in the first load", wholeNumber(0), 100_000)
    .option("--batches <count>", "batches after it", wholeNumber(0), 10)
    .option("--batch-rows <count>", "rows in each batch", wholeNumber(1), 1000)
    .addOption(
      new Option("--sequence <kind>", "where the batches land").choices(Object.keys(SEQUENCES)).default("random"),
    )
    .option("--seed <number>", "the same seed gives the same files", wholeNumber(0, 2 ** 32 - 1), 1)
    .action(async (dataset, options) => (await import("./commands/generate.ts")).generate(dataset, options));
  return program;
}

function addClients(program: Command): void {
  withTarget(program.command("sql"))
    .description("run SQL: from the argument, a file, stdin, or a prompt")
    .argument("[statements]")
    .option("-f, --file <file>", "read the statements from a file")
    .addOption(
      new Option("--format <format>", "(default: table, or as -o's extension says)").choices([
        "table",
        "csv",
        "json",
        "ndjson",
        "arrow",
      ]),
    )
    .option("-o, --output <file>", "write the result to a file")
    .action(async (statements, options, command) =>
      (await import("./commands/sql.ts")).sql(statements, options, command),
    );
  withLoadOptions(program.command("load"))
    .description("apply files to an array as one atomic batch")
    .argument("<array>")
    .argument("<files...>", "CSV, TSV or Arrow, gzipped or not; - is stdin")
    .option("--batch-id <id>", "a batch sent again under the same id changes nothing")
    .action(async (array, files, options) => (await import("./commands/load.ts")).load(array, files, options));
  withLoadOptions(program.command("stream"))
    .description("cut a source into batches; run again, it carries on where it stopped")
    .argument("<array>")
    .argument("<source>", "a file, a folder, or - for stdin")
    .addOption(
      new Option("--batch-rows <count>", "rows in each batch (default: 10000)")
        .argParser(wholeNumber(1))
        .conflicts("batchBy"),
    )
    .option("--batch-by <column>", "cut wherever this column's value changes")
    .option("--batch-id <id>", "names this run; under a new name a source is loaded anew")
    .action(async (array, source, options) => (await import("./commands/load.ts")).stream(array, source, options));
  withTarget(program.command("verify"))
    .description("recompute views from scratch, and compare")
    .argument("[view]")
    .action(async (view, options) => (await import("./commands/verify.ts")).verify(view, options));
  withTarget(program.command("status"))
    .description("show nodes, arrays, views and recent batches")
    .option("--json", "as JSON")
    .action(async (options) => (await import("./commands/status.ts")).status(options));
  withTarget(program.command("backup"))
    .description("save one consistent version of the cluster, while batches go on")
    .argument("<folder>", "where to write; it must be empty or new")
    .action(async (folder, options) => (await import("./commands/backup.ts")).backup(folder, options));
  withTarget(program.command("restore"))
    .description("load a backup into an empty cluster of any size")
    .argument("<folder>", "what backup wrote")
    .action(async (folder, options) => (await import("./commands/backup.ts")).restore(folder, options));
}
