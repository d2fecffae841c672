import { closeSync, existsSync, openSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "fs-native-extensions";
import { fail } from "../errors.ts";
import { syncFolder } from "./disk.ts";

export type Unlock = () => void;

/** Makes `folder` if need be and locks it, or returns undefined if another process has it. */
export async function tryLockFolder(folder: string): Promise<Unlock | undefined> {
  if (await mkdir(folder, { recursive: true })) await syncFolder(dirname(resolve(folder)));
  const fd = openSync(join(folder, "lock"), "a");
  if (tryLock(fd)) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}

/** Whether some process has the folder. It makes nothing, and lets go at once. */
export function isLocked(folder: string): boolean {
  const path = join(folder, "lock");
  if (!existsSync(path)) return false;
  const fd = openSync(path, "r");
  try {
    return !tryLock(fd, { shared: true });
  } finally {
    closeSync(fd);
  }
}

/** Long enough for a process that is on its way out to let go. */
const PATIENCE_MS = 5000;
const RETRY_MS = 50;

export async function lockFolder(folder: string): Promise<Unlock> {
  for (let waitedMs = 0; waitedMs < PATIENCE_MS; waitedMs += RETRY_MS) {
    const unlock = await tryLockFolder(folder);
    if (unlock) return unlock;
    await sleep(RETRY_MS);
  }
  return fail("conflict", `another arrayview process is using the folder ${folder}`);
}
