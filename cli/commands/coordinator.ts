import { setTimeout as sleep } from "node:timers/promises";
import { Coordinator } from "../../coordinator/coordinator.ts";
import { COORDINATOR_KEY } from "../../shared/secrets/folder.ts";
import { type HttpOptions, httpSettingsOf } from "../http-settings.ts";
import { runServer, type ServerOptions, tellLauncher } from "../server-process.ts";
import { print } from "../terminal.ts";

interface Options extends ServerOptions, HttpOptions {
  readonly nodes: number;
}

/** What a last checkpoint does not save in this time is recomputed at the next start. */
const CHECKPOINT_PATIENCE_MS = 4000;

export function coordinator(options: Options): Promise<void> {
  const { nodes, listen } = options;
  return runServer(COORDINATOR_KEY, options, async (environment) => {
    const { log } = environment;
    const settings = await httpSettingsOf(options);
    const server = await Coordinator.open(listen, environment);
    await tellLauncher({ kind: "listening", address: server.address });
    log.info(`waiting for nodes at ${server.address}`);
    const [{ serveHttp }] = await Promise.all([import("../../coordinator/http/server.ts"), server.start(nodes)]);
    const http = await serveHttp(server, settings, log);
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
