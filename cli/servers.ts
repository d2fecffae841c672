import { type Command, Option } from "commander";
import { DEFAULT_FOLDER, memoryOption, portOption, wholeNumber } from "./options.ts";

/** The commands that run a cluster's processes. */
export function addServers(program: Command): void {
  program
    .command("up")
    .description("run a coordinator and its nodes on this machine")
    .option("--dir <folder>", "the data folder", DEFAULT_FOLDER)
    .option("--nodes <count>", "node processes (default: as many as the folder has, or 2)", wholeNumber(1))
    .addOption(portOption())
    .addOption(new Option("--replicas <count>", "durable copies of each chunk").choices(["1"]))
    .addOption(memoryOption())
    .action(async (options) => (await import("./commands/up.ts")).up(options));
  program
    .command("coordinator")
    .description("run the coordinator of a cluster")
    .requiredOption("--dir <folder>", "its own folder")
    .option("--nodes <count>", "how many nodes to wait for before serving", wholeNumber(1), 1)
    .option("--listen <address>", "where nodes reach it", "tcp://127.0.0.1:7071")
    .option("--host <address>", "where HTTP listens", "127.0.0.1")
    .addOption(portOption())
    .action(async (options) => (await import("./commands/coordinator.ts")).coordinator(options));
  program
    .command("node")
    .description("run one node of a cluster")
    .requiredOption("--id <name>", "its name, which stays with its folder")
    .requiredOption("--dir <folder>", "its own folder")
    .option("--coordinator <address>", "the coordinator's --listen address", "tcp://127.0.0.1:7071")
    .option("--listen <address>", "where the others reach it; * picks a free port", "tcp://127.0.0.1:*")
    .addOption(memoryOption())
    .action(async (options) => (await import("./commands/node.ts")).node(options));
}
