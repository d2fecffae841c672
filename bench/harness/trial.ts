/** What all trials share: waits that have a deadline and that throw on Ctrl-C, so that every `finally` runs. */

import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { messageOf } from "../../shared/base/errors.ts";
import type { Status } from "../../shared/wire/protocol/api.ts";
import { seconds, target } from "./report.ts";

/** Far longer than any recovery should take. Whatever outlasts it counts as hung. */
export const PATIENCE_MS = 180_000;

const interruption = new AbortController();
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interruption.abort(new Error(`got ${signal}`)));
// Each client that pauses listens to it.
setMaxListeners(0, interruption.signal);
export const interrupted: AbortSignal = interruption.signal;

/** Runs one part of a trial. If it breaks off, that is a miss, and the next part still runs. */
export async function part(title: string, work: () => Promise<void>): Promise<void> {
  if (interrupted.aborted) return;
  print(`\n${title}`);
  await work().catch((error) => target(false, `it broke off: ${messageOf(error)}`));
}

export async function pause(ms: number): Promise<void> {
  await sleep(ms, undefined, { signal: interrupted }).catch(() => interrupted.throwIfAborted());
}

export async function until(what: string, holds: () => boolean | Promise<boolean>, everyMs = 100): Promise<void> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (performance.now() > deadlineMs) throw new Error(`waited ${seconds(PATIENCE_MS)} s in vain until ${what}`);
    await pause(everyMs);
  }
}

/** Waits until `count` nodes are up, each run has its copies, and no view chunk is lost. */
export async function untilWhole(session: Session, count: number): Promise<void> {
  let seen = "no answer";
  const isWhole = ({ nodes, runsToCopy, viewChunksToRecompute }: Status): boolean => {
    const up = nodes.filter(({ state }) => state === "up").length;
    seen = `${up} nodes up, ${runsToCopy} runs to copy, ${viewChunksToRecompute} view chunks to recompute`;
    return up === count && runsToCopy + viewChunksToRecompute === 0;
  };
  await until("the cluster is whole", () => session.status().then(isWhole, () => false)).catch((error) => {
    throw new Error(`${messageOf(error)}; last seen: ${seen}`);
  });
}
