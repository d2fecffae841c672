import { type Command, Option } from "commander";
import { DEFAULT_FOLDER, memoryOption, portOption, wholeNumber } from "./options.ts";

/** The commands that run a cluster's processes. */
export function addServers(program: Command): void {
  withHttpOptions(program.command("up"))
    .description("run a coordinator and its nodes on this machine")
    .option("--dir <folder>", "the data folder", DEFAULT_FOLDER)
    .option("--nodes <count>", "node processes (default: as many as the folder has, or 2)", wholeNumber(1))
    .addOption(new Option("--replicas <count>", "durable copies of each chunk").choices(["1"]))
    .addOption(memoryOption())
    .addOption(secretsOption())
    .action(async (options) => (await import("./commands/up.ts")).up(options));
  withHttpOptions(program.command("coordinator"))
    .description("run the coordinator of a cluster")
    .requiredOption("--dir <folder>", "its own folder")
    .option("--nodes <count>", "how many nodes to wait for before serving", wholeNumber(1), 1)
    .option("--listen <address>", "where nodes reach it", "tcp://127.0.0.1:7071")
    .addOption(advertiseOption())
    .addOption(secretsOption())
    .action(async (options) => (await import("./commands/coordinator.ts")).coordinator(options));
  program
    .command("node")
    .description("run one node of a cluster")
    .requiredOption("--id <name>", "its name, which stays with its folder")
    .requiredOption("--dir <folder>", "its own folder")
    .option("--coordinator <address>", "the coordinator's --listen address", "tcp://127.0.0.1:7071")
    .option("--listen <address>", "where the others reach it; * picks a free port", "tcp://127.0.0.1:*")
    .addOption(advertiseOption())
    .addOption(secretsOption())
    .addOption(memoryOption())
    .action(async (options) => (await import("./commands/node.ts")).node(options));
  program
    .command("secrets")
    .description("make the tokens and keys that a folder lacks; a cluster needs them off loopback")
    .argument("<folder>")
    .argument("[nodes...]", "the ids of the nodes", ["n1", "n2"])
    .action(async (folder, nodes) => (await import("./commands/secrets.ts")).secrets(folder, nodes));
}

function withHttpOptions(command: Command): Command {
  return command
    .option("--host <address>", "where HTTP listens", "127.0.0.1")
    .addOption(portOption())
    .option("--tls-cert <file>", "serve HTTPS with this PEM certificate chain")
    .option("--tls-key <file>", "the certificate's PEM key");
}

function secretsOption(): Option {
  return new Option("--secrets <folder>", 'tokens and keys from "arrayview secrets"; needed off loopback');
}

function advertiseOption(): Option {
  return new Option("--advertise <address>", "where the others reach it, if --listen is a wildcard or behind NAT");
}
