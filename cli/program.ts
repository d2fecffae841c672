import { readFileSync } from "node:fs";
import { Argument, Command, Option } from "commander";
import { SEQUENCES } from "../datasets/sequences.ts";
import { SHEET_NAMES } from "../shared/wire/protocol/doctor.ts";
import { addExamples } from "./examples.ts";
import { addLoading } from "./loading.ts";
import { portOption, twoNames, wholeNumber, withTarget } from "./options.ts";
import { writeOut } from "./print.ts";
import { addServers } from "./servers.ts";
import { FORMATS } from "./sql/formats.ts";

/** Each command's code is imported only when it runs, so that `--help` is instant. */
export function createProgram(): Command {
  const { version }: { version: string } = JSON.parse(
    readFileSync(new URL("../../package.json", import.meta.url), "utf8"),
  );
  const program = new Command("arrayview")
    .description("An array database that keeps similarity-join views current as batches arrive.")
    .configureOutput({ writeOut })
    .version(version)
    .exitOverride();
  addServers(program);
  addClients(program);

  program
    .command("demo")
    .description("count the neighbours of the world's towns, on a cluster in a temporary folder")
    .option("--serve", "keep batches streaming under the dashboard, until Ctrl-C")
    .addOption(portOption().implies({ serve: true }))
    .action(async (options) => (await import("./commands/demo.ts")).demo(options));
  program
    .command("generate")
    .description("write a made-up array, its SQL and a sequence of batches")
    .addArgument(
      new Argument("<dataset>", "map points, detections on a grid of pixels, or detections in degrees").choices([
        "geo",
        "ptf",
        "sky",
      ]),
    )
    .requiredOption("-o, --out <folder>", "where to write; it must be empty or new")
    .option("--rows <count>", "rows in the first load", wholeNumber(0), 100_000)
    .option("--batches <count>", "batches after it", wholeNumber(0), 10)
    .option("--batch-rows <count>", "rows in each batch", wholeNumber(1), 1000)
    .addOption(
      new Option("--sequence <kind>", "where the batches land").choices(Object.keys(SEQUENCES)).default("random"),
    )
    .option("--seed <number>", "the same seed gives the same files", wholeNumber(0, 2 ** 32 - 1), 1)
    .action(async (dataset, options) => (await import("./commands/generate.ts")).generate(dataset, options));
  addExamples(program);
  return program;
}

function addClients(program: Command): void {
  withTarget(program.command("sql"))
    .description("run SQL: from the argument, a file, stdin, or a prompt")
    .argument("[statements]")
    .option("-f, --file <file>", "read the statements from a file")
    .addOption(new Option("--format <format>", "(default: table, or as -o's extension says)").choices(FORMATS))
    .option("-o, --output <file>", "write the result to a file, which appears only once it is complete")
    .option(
      "--geometry <lon,lat>",
      "for geojson and geoparquet: the position's columns (default: lon,lat, ra,dec or the like)",
      twoNames,
    )
    .option("--escape-formulas", "for csv: put an apostrophe before text that a spreadsheet would run")
    .action(async (statements, options, command) =>
      (await import("./commands/sql.ts")).sql(statements, options, command),
    );
  addLoading(program);
  withTarget(program.command("watch"))
    .description("print a view's changes as NDJSON, as batches land")
    .argument("<view>")
    .option(
      "--since <version>",
      "the last version that is not wanted; 0 begins with a snapshot (default: the latest)",
      wholeNumber(0),
    )
    .option("--no-follow", "end at the latest version")
    .action(async (view, options) => (await import("./commands/watch.ts")).watch(view, options));
  withTarget(program.command("verify"))
    .description("recompute views from scratch, and compare")
    .argument("[view]")
    .action(async (view, options) => (await import("./commands/verify.ts")).verify(view, options));
  withTarget(program.command("status"))
    .description("show nodes, arrays, views and recent batches")
    .option("--json", "as JSON")
    .action(async (options) => (await import("./commands/status.ts")).status(options));
  withTarget(program.command("doctor"), "if no cluster answers there, its files are examined")
    .description("say what is wrong, why, and how to fix it")
    .addArgument(new Argument("[topic]", "what to show").choices([...SHEET_NAMES, "why"]).default("findings"))
    .argument("[request]", "for why: a request's number, a batch's id, or a version as in v12")
    .option("--json", "as JSON")
    .action(async (topic, request, options, command) => {
      if (request !== undefined && topic !== "why") command.error("error: only why takes a request");
      await (await import("./commands/doctor.ts")).doctor(topic, request, options);
    });
  withTarget(program.command("advise").description("answer a question from the recorded workload").command("nodes"))
    .description("how many nodes to rent for the batches, queries and view builds of late")
    .option("--json", "as JSON")
    .action(async (options) => (await import("./commands/advise.ts")).adviseNodes(options));

  withTarget(program.command("backup"))
    .description("save one consistent version of the cluster, while batches go on")
    .argument("<folder>", "where to write; it must be empty or new")
    .action(async (folder, options) => (await import("./commands/backup.ts")).backup(folder, options));
  withTarget(program.command("restore"))
    .description("load a backup into an empty cluster of any size")
    .argument("<folder>", "what backup wrote")
    .action(async (folder, options) => (await import("./commands/backup.ts")).restore(folder, options));
}
