/** A backup's folder, on the client's machine. */
import { createReadStream } from "node:fs";
import { type FileHandle, open, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { BackupSummary } from "../formats/backup/entries.ts";
import { BACKUP_TYPE, readBackup } from "../formats/backup/records.ts";
import { ArrayViewError, type ErrorCode, fail, messageOf } from "../shared/base/errors.ts";
import { PRIVATE_FILE, syncFolder } from "../shared/base/runtime/disk.ts";
import { makePrivateFolder } from "../shared/base/runtime/private-folder.ts";
import type { Session } from "./session.ts";

export const BACKUP_FILE = "arrayview.backup";
const UNFINISHED_FILE = `${BACKUP_FILE}.unfinished`;

/**
 * Saves the cluster's latest version in a new or empty folder. It is durable on return; a failure leaves the folder
 * empty.
 */
export async function saveBackup(session: Session, folder: string): Promise<BackupSummary> {
  const unfinished = join(folder, UNFINISHED_FILE);
  await makeEmptyFolder(folder).catch(explaining("bad_input", `cannot write a backup to ${folder}`));
  const file = await open(unfinished, "wx", PRIVATE_FILE).catch(explaining("bad_input", `cannot write ${unfinished}`));
  try {
    const summary = await download(session, file).finally(() => file.close());
    await rename(unfinished, join(folder, BACKUP_FILE));
    await syncFolder(folder);
    return summary;
  } catch (error) {
    await rm(unfinished, { force: true });
    return explaining("unavailable", `cannot write ${unfinished}`)(error);
  }
}

/** Reads all of the backup in a folder, and fails unless it is whole and sound. */
export async function checkBackup(folder: string): Promise<BackupSummary> {
  const path = join(folder, BACKUP_FILE);
  const names = await readdir(folder).catch(explaining("not_found", `there is no backup in ${folder}`));
  if (!names.includes(BACKUP_FILE)) {
    if (names.includes(UNFINISHED_FILE)) fail("corrupt", `${path} is missing, as the backup never finished`);
    fail("not_found", `there is no backup in ${folder}: ${path} is missing`);
  }
  return summaryOf(bytesOfFile(path), path, "corrupt");
}

/** Fills an empty cluster. The coordinator checks the bytes too, but only `checkBackup` can name a damaged file. */
export function restoreBackup(session: Session, folder: string): Promise<BackupSummary> {
  const parts = bytesOfFile(join(folder, BACKUP_FILE));
  return session.http.json({ path: "/v1/restore", body: { type: BACKUP_TYPE, parts } });
}

async function makeEmptyFolder(folder: string): Promise<void> {
  await makePrivateFolder(folder);
  if ((await readdir(folder)).length > 0)
    fail("conflict", `${folder} is not empty; a backup needs a new or empty folder`);
}

async function download(session: Session, file: FileHandle): Promise<BackupSummary> {
  const source = `the backup from ${session.url}`;
  const response = await session.http.stream({ path: "/v1/backup", accept: BACKUP_TYPE });
  async function* saved(): AsyncGenerator<Uint8Array> {
    for await (const part of session.http.bytesOf(response)) {
      await file.appendFile(part);
      yield part;
    }
  }
  const summary = await summaryOf(saved(), source, "unavailable");
  await file.sync();
  return summary;
}

async function summaryOf(bytes: AsyncIterable<Uint8Array>, name: string, code: ErrorCode): Promise<BackupSummary> {
  for await (const entry of readBackup(bytes, name, code)) if (entry.kind === "end") return entry.summary;
  return fail("internal", `${name} has no end`);
}

async function* bytesOfFile(path: string): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(path);
  } catch (error) {
    explaining("bad_input", `cannot read ${path}`)(error);
  }
}

/** Makes a `catch` handler that puts `what` before the message of a system error. Our own errors pass unchanged. */
function explaining(code: ErrorCode, what: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof ArrayViewError) throw error;
    return fail(code, `${what}: ${messageOf(error)}`);
  };
}
