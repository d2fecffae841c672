import { setTimeout as sleep } from "node:timers/promises";
import type { OpenLog } from "../../coordinator/catalog/log.ts";
import { ledSchemaOf } from "../../coordinator/catalog/postgres/led-schema.ts";
import { Coordinator } from "../../coordinator/server/coordinator.ts";
import { limitProcess } from "../../shared/base/runtime/process-memory.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import { COORDINATOR_KEY } from "../../shared/wire/secrets/folder.ts";
import { isLoopback } from "../../shared/wire/transport/address.ts";
import { type HttpOptions, httpSettingsOf } from "../http-settings.ts";
import { bytesIn } from "../options.ts";
import { print } from "../print.ts";
import { runServer, type ServerOptions, tellLauncher } from "../server-process.ts";

interface Options extends ServerOptions, HttpOptions {
  readonly nodes: number;
  readonly replicas?: number;
  readonly catalog?: string;
  readonly memory: string;
}

/**
 * How long a stop waits for the last checkpoint. Views that it has not saved by then are recomputed at the next start.
 */
const CHECKPOINT_PATIENCE_MS = 4000;
/** `up` gives all its processes one size, which may suit a node and not a coordinator. */
const LEAST_MEMORY_BYTES = 2 ** 30;
/** So often the process is weighed, and its garbage collected if that nears its limit. */
const WEIGHING_MS = 25;

export function coordinator(options: Options): Promise<void> {
  const { nodes, replicas, catalog, listen, pgPort } = options;
  return runServer(COORDINATOR_KEY, options, async (environment) => {
    const { log } = environment;
    const settings = await httpSettingsOf(options);
    const openLog = catalog === undefined ? undefined : await postgresCatalog(catalog, environment);
    const memoryBytes = Math.max(LEAST_MEMORY_BYTES, bytesIn(options.memory));
    setInterval(limitProcess(memoryBytes).spareBytes, WEIGHING_MS).unref();
    const server = await Coordinator.open(listen, environment, { openLog, memoryBytes });
    await tellLauncher({ kind: "listening", address: server.address });
    log.info(`waiting for nodes at ${server.address}`);
    const [{ serveHttp }, { PostgresServer }] = await Promise.all([
      import("../../coordinator/server/http/server.ts"),
      import("../../coordinator/server/postgres/server.ts"),
      server.start(nodes, replicas),
    ]);
    const hasPostgres = pgPort !== undefined || isLoopback(settings.host);
    const postgres = hasPostgres ? await PostgresServer.start(server, { ...settings, port: pgPort }, log) : undefined;
    if (postgres) log.info(`serving PostgreSQL's protocol at ${postgres.url}`);
    const http = await serveHttp(server, settings, log);
    print(`ready ${http.url}`);
    await tellLauncher({ kind: "ready", address: http.url, postgres: postgres?.url });
    const stop = async (): Promise<void> => {
      await Promise.all([http.close(), postgres?.close()]);
      const saving = server.checkpoint().catch((error) => log.warn({ err: error }, "the views were not checkpointed"));
      await Promise.race([saving, sleep(CHECKPOINT_PATIENCE_MS)]);
      await server.stop();
    };
    return { stop, ended: server.failed.then((error) => Promise.reject(error)) };
  });
}

async function postgresCatalog(url: string, { disk, log }: Environment): Promise<OpenLog> {
  const { postgresLog } = await import("../../coordinator/catalog/postgres-log.ts");
  return postgresLog(url, log, undefined, await ledSchemaOf(disk));
}
