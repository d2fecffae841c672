import { availableParallelism, hostname } from "node:os";
import { Logbook } from "../base/events/logbook.ts";
import { createLogger, type Logger } from "../base/log.ts";
import { type Clock, systemClock } from "../base/runtime/clock.ts";
import { type Disk, folderDisk } from "../base/runtime/disk.ts";
import type { Random } from "../base/runtime/random.ts";
import type { Host } from "./protocol/membership.ts";
import type { Transport } from "./transport/transport.ts";
import { type NetworkOptions, zeromqTransport } from "./transport/zeromq.ts";

/** All that a coordinator or a node takes from the world. Tests pass their own, and run a cluster in one process. */
export interface Environment {
  readonly transport: Transport;
  readonly disk: Disk;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Logger;
  readonly logbook: Logbook;
  readonly pid: number;
  readonly host?: Host;
}

export async function systemEnvironment(name: string, folder: string, network?: NetworkOptions): Promise<Environment> {
  const disk = folderDisk(folder);
  const logbook = new Logbook(name, systemClock, disk);
  const log = await createLogger(name, logbook);
  const transport = zeromqTransport(log, network);
  const host = { name: hostname(), cores: availableParallelism() };
  return { transport, disk, clock: systemClock, random: Math.random, log, logbook, pid: process.pid, host };
}
