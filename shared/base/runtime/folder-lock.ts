import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tryLock } from "fs-native-extensions";
import { fail } from "../errors.ts";
import { PRIVATE_FILE } from "./disk.ts";
import { closeDataFolder, makePrivateFolder, refuseFolder } from "./private-folder.ts";

export type Unlock = () => void;

/** Makes `folder` if need be, closes it to other users and locks it, or returns undefined if another process has it. */
export async function tryLockFolder(folder: string): Promise<Unlock | undefined> {
  const fd = await openLock(folder).catch((error) => refuseFolder(folder, error));
  if (tryLock(fd)) return () => closeSync(fd);
  closeSync(fd);
  return undefined;
}

async function openLock(folder: string): Promise<number> {
  await makePrivateFolder(folder);
  await closeDataFolder(folder);
  return openSync(join(folder, "lock"), "a", PRIVATE_FILE);
}

/** Whether some process holds the folder's lock. This check creates no file, and keeps no lock. */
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
