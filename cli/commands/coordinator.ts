import { setTimeout as sleep } from "node:timers/promises";
import { Coordinator } from "../../coordinator/coordinator.ts";
import { runServer, tellLauncher } from "../server-process.ts";
import { print } from "../terminal.ts";

interface Options {
  readonly dir: string;
  readonly nodes: number;
  readonly listen: string;
  readonly host: string;
  readonly port: number;
}

/** What a last checkpoint does not save in this time is recomputed at the next start. */
const CHECKPOINT_PATIENCE_MS = 4000;

export function coordinator({ dir, nodes, listen, host, port }: Options): Promise<void> {
  return runServer("coordinator", dir, async (environment) => {
    const { log } = environment;
    const server = await Coordinator.open(listen, environment);
    await tellLauncher({ kind: "listening", address: server.address });
    log.info(`waiting for nodes at ${server.address}`);
    const [{ serveHttp }] = await Promise.all([import("../../coordinator/http/server.ts"), server.start(nodes)]);
    const http = await serveHttp(server, host, port, log);
    print(`ready ${http.url}`);
    await tellLauncher({ kind: "ready", address: http.url });
    return async () => {
      await http.close();
      const saving = server.checkpoint().catch((error) => log.warn({ err: error }, "the views were not checkpointed"));
      await Promise.race([saving, sleep(CHECKPOINT_PATIENCE_MS)]);
      await server.stop();
    };
  });
}
