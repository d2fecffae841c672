import { constants } from "node:fs";
import * as fs from "node:fs/promises";
import { join } from "node:path";
import { fail } from "../errors.ts";

/** The mode of every file that holds rows or secrets. */
export const PRIVATE_FILE = 0o600;

/**
 * One flat folder. Making and renaming a file are durable on return, and writing after `sync`. A removed file may come
 * back.
 */
export interface Disk {
  /** The file's path, for messages. */
  pathOf(name: string): string;
  list(): Promise<string[]>;
  /** Makes the file if it is not there. */
  open(name: string): Promise<DiskFile>;
  rename(from: string, to: string): Promise<void>;
  remove(name: string): Promise<void>;
  /** The free and total space of the file system that holds the folder. */
  space?(): Promise<Space>;
}

export interface Space {
  readonly freeBytes: number;
  readonly totalBytes: number;
}

export interface DiskFile {
  size(): Promise<number>;
  /** Returns fewer bytes where the file ends. */
  read(offset: number, length: number): Promise<Uint8Array>;
  write(offset: number, parts: readonly Uint8Array[]): Promise<void>;
  truncate(size: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export function folderDisk(folder: string): Disk {
  const pathOf = (name: string): string => join(folder, name);
  return {
    pathOf,
    list: () => fs.readdir(folder),
    async open(name) {
      const handle = await fs.open(pathOf(name), constants.O_RDWR | constants.O_CREAT, PRIVATE_FILE);
      try {
        if ((await handle.stat()).size === 0) await syncFolder(folder);
      } catch (error) {
        await handle.close();
        throw error;
      }
      return fileOf(handle, pathOf(name));
    },
    async rename(from, to) {
      await fs.rename(pathOf(from), pathOf(to));
      await syncFolder(folder);
    },
    remove: (name) => fs.rm(pathOf(name), { force: true }),
    async space() {
      const { bavail, blocks, bsize } = await fs.statfs(folder);
      // Some file systems report no size at all.
      return blocks > 0 ? { freeBytes: bavail * bsize, totalBytes: blocks * bsize } : fail("unavailable", "no size");
    },
  };
}

/** For looking at the folder of another process. No file is made, and what would be written is dropped. */
export function readOnlyDisk(folder: string): Disk {
  const disk = folderDisk(folder);
  const skip = async (): Promise<void> => undefined;
  const open = async (name: string): Promise<DiskFile> => {
    const path = disk.pathOf(name);
    return { ...fileOf(await fs.open(path, "r"), path), write: skip, truncate: skip, sync: skip };
  };
  return { ...disk, open, rename: skip, remove: skip };
}

/** For files that need not outlive their process. */
export function unsynced(disk: Disk): Disk {
  return { ...disk, open: async (name) => ({ ...(await disk.open(name)), sync: async () => undefined }) };
}

export async function syncFolder(folder: string): Promise<void> {
  const handle = await fs.open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

function fileOf(handle: fs.FileHandle, path: string): DiskFile {
  return {
    size: async () => (await handle.stat()).size,
    async read(offset, length) {
      const bytes = new Uint8Array(Buffer.allocUnsafeSlow(length).buffer);
      return bytes.subarray(0, (await handle.read(bytes, 0, length, offset)).bytesRead);
    },
    async write(offset, parts) {
      const { bytesWritten } = await handle.writev([...parts], offset);
      const length = parts.reduce((sum, part) => sum + part.length, 0);
      if (bytesWritten < length)
        fail("unavailable", `${path} took only ${bytesWritten} of ${length} bytes; is the disk full?`);
    },
    truncate: (size) => handle.truncate(size),
    sync: () => handle.datasync(),
    close: () => handle.close(),
  };
}
