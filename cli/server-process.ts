import { setTimeout as sleep } from "node:timers/promises";
import { type ChildMessage, LAST_END } from "../launcher/child.ts";
import { asArrayViewError } from "../shared/base/errors.ts";
import type { Logbook } from "../shared/base/events/logbook.ts";
import { STARTED_AGAIN, STOPPING } from "../shared/base/events/phrases.ts";
import { lockFolder } from "../shared/base/runtime/folder-lock.ts";
import { type Environment, systemEnvironment } from "../shared/wire/environment.ts";
import { HEARTBEAT_INTERVAL_MS } from "../shared/wire/protocol/membership.ts";
import { readKeys } from "../shared/wire/secrets/folder.ts";
import { compileOnlyHotCode } from "./engine-flags.ts";
import { printError } from "./print.ts";

/** A disk that hangs must not keep a process from ending. */
const LOGBOOK_PATIENCE_MS = 1000;

export interface ServerOptions {
  readonly dir: string;
  readonly listen: string;
  readonly advertise?: string;
  readonly secrets?: string;
}

/** Tells the launcher, if one started this process. */
export function tellLauncher(message: ChildMessage): Promise<unknown> {
  return new Promise((resolve) => (process.send ? process.send(message, resolve) : resolve(undefined)));
}

interface Server {
  stop(): Promise<void>;
  /** Resolves when the server has no more to do, and rejects when it cannot go on. */
  readonly ended: Promise<unknown>;
}

/**
 * The life of a coordinator or a node: it locks its folder, starts, and serves until it ends or a signal comes.
 * Nothing is lost by ending at any moment, so a signal during the start ends the process at once.
 */
export async function runServer(
  name: string,
  { dir, secrets, advertise }: ServerOptions,
  start: (environment: Environment) => Promise<Server>,
): Promise<void> {
  compileOnlyHotCode();
  let stop = async (): Promise<void> => undefined;
  let logbook: Logbook | undefined;
  const closeLogbook = (): Promise<unknown> => Promise.race([logbook?.files?.close(), sleep(LOGBOOK_PATIENCE_MS)]);
  const end = (): unknown => stop().finally(() => process.exit(0));
  process.once("SIGTERM", end);
  // Ctrl-C reaches a launcher's children too, but it is the launcher that stops them, in order.
  process.on("SIGINT", process.send ? () => undefined : end);
  process.once("disconnect", () => process.exit(1));
  if (process.send && !process.connected) process.exit(1);
  try {
    const keys = secrets === undefined ? undefined : readKeys(secrets, name);
    await lockFolder(dir);
    const environment = await systemEnvironment(name, dir, { keys, advertise });
    logbook = environment.logbook;
    const lastEnd = process.env[LAST_END];
    logbook.note("info", lastEnd ? `${STARTED_AGAIN}, as ${lastEnd}` : "started");
    const server = await start(environment);
    let stopping: Promise<void> | undefined;
    // With no launcher to tell the doctor that a node did not die, its last heartbeat does.
    const sayFarewell = async (): Promise<void> => {
      if (process.send || name === "coordinator") return;
      logbook?.note("info", STOPPING);
      await sleep(1.5 * HEARTBEAT_INTERVAL_MS);
    };
    stop = () =>
      (stopping ??= sayFarewell()
        .then(() => server.stop())
        .finally(closeLogbook));
    await server.ended;
    process.exit(0);
  } catch (thrown) {
    const error = asArrayViewError(thrown);
    logbook?.note("error", `ended: ${error.message}`, { code: error.code });
    await closeLogbook();
    if (process.send) await tellLauncher({ kind: "failed", code: error.code, message: error.message });
    else printError(error);
    process.exit(1);
  }
}
