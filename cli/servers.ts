import { type Command, Option } from "commander";
import { LIMITS } from "../shared/base/limits.ts";
import { DEFAULT_FOLDER, memoryOption, portOption, wholeNumber, withTarget } from "./options.ts";

/** The commands that run a cluster's processes. */
export function addServers(program: Command): void {
  withHttpOptions(program.command("up"))
    .description("run a coordinator and its nodes on this machine")
    .option("--dir <folder>", "the data folder", DEFAULT_FOLDER)
    .option("--nodes <count>", "node processes (default: as many as the folder has, or 2)", wholeNumber(1))
    .addOption(replicasOption())
    .addOption(memoryOption())
    .addOption(secretsOption())
    .action(async (options) => (await import("./commands/up.ts")).up(options));
  withHttpOptions(program.command("coordinator"))
    .description("run the coordinator of a cluster")
    .requiredOption("--dir <folder>", "its own folder")
    .option("--nodes <count>", "how many nodes to wait for before serving", wholeNumber(1), 1)
    .addOption(replicasOption())
    .addOption(
      new Option("--catalog <url>", "keep the catalog in PostgreSQL; a second coordinator there is a standby").env(
        "ARRAYVIEW_CATALOG",
      ),
    )
    .option("--listen <address>", "where nodes reach it", "tcp://127.0.0.1:7071")
    .addOption(advertiseOption())
    .addOption(secretsOption())
    .addOption(memoryOption())
    .action(async (options) => (await import("./commands/coordinator.ts")).coordinator(options));
  // With positional options, a `--dir` after `node drain` belongs to `drain` and not to `node`.
  const node = program
    .enablePositionalOptions()
    .command("node")
    .description("run one node of a cluster")
    .option("--id <name>", "its name, which stays with its folder (required)")
    .option("--dir <folder>", "its own folder (required)")
    .option(
      "--coordinator <addresses>",
      "the coordinator's --listen address, and after commas any standby's",
      "tcp://127.0.0.1:7071",
    )
    .option("--listen <address>", "where the others reach it; * picks a free port", "tcp://127.0.0.1:*")
    .addOption(advertiseOption())
    .addOption(secretsOption())
    .addOption(memoryOption())
    .action(async (options, command) => {
      // Commander would demand a required option of the subcommand too.
      for (const name of ["id", "dir"])
        if (options[name] === undefined) command.error(`error: required option '--${name}' not specified`);
      await (await import("./commands/node.ts")).node(options);
    });
  withTarget(node.command("drain"))
    .description("move all that a node holds to the others, and retire it")
    .argument("<id>")
    .action(async (id, options) => (await import("./commands/drain.ts")).drain(id, options));
  program
    .command("secrets")
    .description("make the tokens and keys that a folder lacks; a cluster needs them for other users, and off loopback")
    .argument("<folder>")
    .argument("[nodes...]", "the ids of the nodes", ["n1", "n2"])
    .action(async (folder, nodes) => (await import("./commands/secrets.ts")).secrets(folder, nodes));
}

function withHttpOptions(command: Command): Command {
  return command
    .option("--host <address>", "where clients reach it", "127.0.0.1")
    .addOption(portOption())
    .option(
      "--pg-port <port>",
      "the port for PostgreSQL's protocol; 0 picks a free one (default: 7432 or a free one on loopback, else none)",
      wholeNumber(0, 65_535),
    )
    .option("--tls-cert <file>", "serve both protocols over TLS, with this PEM certificate chain")
    .option("--tls-key <file>", "the certificate's PEM key")
    .option("--no-tls", "serve in the clear off loopback, where a proxy or the network provides the encryption");
}

function replicasOption(): Option {
  return new Option("--replicas <count>", "durable copies of each chunk (default: as before, or 1)").argParser(
    wholeNumber(1, LIMITS.replicas),
  );
}

function secretsOption(): Option {
  return new Option(
    "--secrets <folder>",
    'tokens and keys from "arrayview secrets"; needed for other users, and off loopback',
  );
}

function advertiseOption(): Option {
  return new Option("--advertise <address>", "where the others reach it, if --listen is a wildcard or behind NAT");
}
