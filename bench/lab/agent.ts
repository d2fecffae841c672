/**
 * Loaded into each process of the lab, before arrayview. It brings about the faults that would otherwise take root, or
 * a broken machine, at the lowest layer there is: Node.js's file handles, and a link's frames.
 */

import { existsSync, readFileSync } from "node:fs";
import fs from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { systemClock } from "../../shared/base/runtime/clock.ts";
import { Links } from "../../shared/wire/transport/links.ts";
import { Rpc } from "../../shared/wire/transport/rpc.ts";

/** What is wrong with one process. It is read from a file beside the process's folder. */
export interface Ailment {
  readonly writeError?: string;
  readonly freeBytes?: number;
  readonly syncDelayMs?: number;
  readonly sendDelayMs?: number;
  readonly isCutOff?: boolean;
  /** Imitates a CPU quota: the process is stopped for this many times the processor time that it has used. */
  readonly throttling?: number;
}

const LOOK_MS = 100;

const optionOf = (name: string): string => process.argv[process.argv.indexOf(name) + 1];
const path = `${optionOf("--dir")}.ailment`;
let ailment: Ailment = {};

function wrap(owner: object, method: string, around: (call: () => unknown, args: unknown[]) => unknown): void {
  const plain = Reflect.get(owner, method);
  Reflect.set(owner, method, function (this: unknown, ...args: unknown[]) {
    return around(() => plain.apply(this, args), args);
  });
}

const handle = await fs.open(process.execPath);
wrap(Object.getPrototypeOf(handle), "writev", (call) =>
  ailment.writeError ? Promise.reject(new Error(ailment.writeError)) : call(),
);
wrap(Object.getPrototypeOf(handle), "datasync", (call) =>
  ailment.syncDelayMs ? sleep(ailment.syncDelayMs).then(call) : call(),
);
await handle.close();
wrap(fs, "statfs", (call) =>
  ailment.freeBytes === undefined ? call() : Promise.resolve({ bavail: ailment.freeBytes, blocks: 2 ** 36, bsize: 1 }),
);
syncBuiltinESMExports();

let usedMs = 0;
wrap(Rpc.prototype, "send", (call) => {
  const nowMs = systemClock.cpuMs();
  if (ailment.throttling && usedMs > 0)
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ailment.throttling * Math.min(30, nowMs - usedMs));
  usedMs = systemClock.cpuMs();
  return call();
});
const listen = Links.prototype.onMessage;
Links.prototype.onMessage = function (deliver) {
  wrap(Reflect.get(this, "endpoint"), "send", (call, [to]) => {
    if (ailment.isCutOff && to !== optionOf("--coordinator")) return undefined;
    return ailment.sendDelayMs ? void setTimeout(call, ailment.sendDelayMs) : call();
  });
  listen.call(this, deliver);
};

setInterval(() => (ailment = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {}), LOOK_MS).unref();
