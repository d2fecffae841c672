import { accessSync, constants, existsSync, type Stats } from "node:fs";
import { chmod, lstat, mkdir, readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fail } from "../errors.ts";
import { syncFolder } from "./disk.ts";

const PRIVATE_FOLDER = 0o700;
const GROUP_AND_OTHERS = 0o077;
/** Marks a folder that is meant for all users, such as /tmp. */
const STICKY = 0o1000;
const ROOT = 0;

/** The files of a data folder. Any others that it holds are not ours to change. */
const DATA_FILE = /^(?:lock|identity|witness|catalog|schema|(?:runs|views|spill|spool|events\d+)-.+)(?:-next)?$/;

/** Makes a folder and any above it that are missing, durably. One that exists is left as it is. */
export async function makePrivateFolder(folder: string): Promise<void> {
  const path = resolve(folder);
  const firstMade = await mkdir(path, { recursive: true, mode: PRIVATE_FOLDER });
  // A new folder lasts only once its parent is synced.
  for (let made = path; firstMade !== undefined && made.length >= firstMade.length; made = dirname(made))
    await syncFolder(dirname(made));
}

/**
 * Closes a data folder to other users.
 *
 * A mounted volume belongs to root and may be sticky, so such a folder keeps its mode and only its files are closed.
 */
export async function closeDataFolder(folder: string): Promise<void> {
  const stats = await stat(folder);
  if (!(stats.mode & STICKY) || stats.uid !== ROOT)
    await closeToOthers(folder, stats).catch((error) => {
      if (stats.uid !== ROOT) throw error;
    });
  for (const name of await readdir(folder)) {
    if (!DATA_FILE.test(name)) continue;
    // The folder's process may be running, and remove a file at any moment.
    const file = await lstat(join(folder, name)).catch(() => undefined);
    if (file?.isFile())
      await closeToOthers(join(folder, name), file).catch((error) => {
        if (error.code !== "ENOENT") throw error;
      });
  }
}

async function closeToOthers(path: string, { mode }: Stats): Promise<void> {
  if (mode & GROUP_AND_OTHERS) await chmod(path, mode & ~GROUP_AND_OTHERS);
}

/** For `catch`: puts the system's refusal to open a data folder into words. */
export function refuseFolder(folder: string, error: unknown): never {
  if (!(error instanceof Error && "code" in error && (error.code === "EACCES" || error.code === "EPERM"))) throw error;
  return fail(
    "unauthorized",
    `a data folder must belong to its user alone, and ${folder} is not yours (${error.message}); ` +
      "give a folder of your own, or reach another user's cluster with --url and a token",
  );
}

/** Refuses a folder that this user cannot read, which would otherwise seem to hold no cluster. */
export function requireReadable(folder: string): void {
  try {
    if (existsSync(folder)) accessSync(folder, constants.R_OK | constants.X_OK);
  } catch (error) {
    refuseFolder(folder, error);
  }
}
