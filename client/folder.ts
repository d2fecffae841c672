/**
 * Tells when a file that lands in a folder is whole, and so can be loaded.
 *
 *     writing ──▶ whole ──▶ loaded or refused
 *
 * A file is `writing` until it has stayed unchanged for two seconds, or for ten if it is text that ends within a line,
 * and no process has it open for writing. Any change makes it `writing` again.
 */
import type { Stats } from "node:fs";
import { open, stat } from "node:fs/promises";
import { type FoundFile, filesToStream, tellLeftOut } from "./folder-tree.ts";
import { openForWriting } from "./open-files.ts";

const TEXT = /\.(?:[ct]sv|txt|dat|ndjson|jsonl)$/i;

/** How long a file must stay unchanged to count as whole. */
const QUIET_MS = 2000;
/** The same for a text file that ends in the middle of a line. */
const UNENDED_QUIET_MS = 10_000;

export interface Arrival extends FoundFile {
  /** `refused` until a file that could not be loaded is changed or removed. */
  state: "writing" | "whole" | "loaded" | "refused";
  /** Changes whenever the file does. */
  readonly stamp: string;
  readonly sinceMs: number;
  toldOpen?: boolean;
}

/** A folder in which files land. It polls, as network file systems send no events. */
export class Inbox {
  private files = new Map<string, Arrival>();
  private readonly toldOf = new Set<string>();

  constructor(
    private readonly folder: string,
    private readonly onNotice?: (notice: string) => void,
  ) {}

  /**
   * The files that are yet to be loaded, in order. The caller sets `state` to say what became of each. A file that
   * changes goes back to `writing`.
   */
  async look(): Promise<Arrival[]> {
    const files = new Map<string, Arrival>();
    const quiet: Arrival[] = [];
    const { paths, subfolders } = await filesToStream(this.folder);
    const untold = subfolders.filter((each) => !this.toldOf.has(each));
    tellLeftOut({ subfolders: untold, unfinished: [] }, this.onNotice);
    for (const each of untold) this.toldOf.add(each);
    for (const path of paths) {
      const found = await stat(path).catch(() => undefined);
      if (!found?.isFile() || found.size === 0) continue;
      const stamp = stampOf(found);
      const before = this.files.get(path);
      // Quiet time is measured by our own clock, as the file's times may be another machine's, or copied with it.
      const file: Arrival =
        before?.stamp === stamp
          ? before
          : { path, folder: this.folder, stamp, sinceMs: performance.now(), state: "writing" };
      files.set(path, file);
      const quietMs = performance.now() - file.sinceMs;
      if (file.state !== "writing" || quietMs < QUIET_MS) continue;
      if (quietMs >= UNENDED_QUIET_MS || !TEXT.test(path) || (await endsLine(path, found.size))) quiet.push(file);
    }
    this.files = files;
    const stillOpen = await openForWriting(quiet.map(({ path }) => path));
    for (const file of quiet) {
      if (!stillOpen.has(file.path)) file.state = "whole";
      else if (!file.toldOpen) this.onNotice?.(`${file.path} is still open for writing, and waits until it is closed`);
      file.toldOpen = true;
    }
    return [...files.values()].filter(({ state }) => state !== "loaded");
  }

  /** Whether the file is still as it was at the last look. Earlier files may have taken long to load. */
  async isUnchanged({ path, stamp }: Arrival): Promise<boolean> {
    const found = await stat(path).catch(() => undefined);
    return found !== undefined && stampOf(found) === stamp;
  }
}

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Whether the file ends with a line end. One that cannot be opened passes, so that loading it reports the error. */
async function endsLine(path: string, size: number): Promise<boolean> {
  const file = await open(path).catch(() => undefined);
  if (!file) return true;
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, Math.max(0, size - 2)).finally(() => file.close());
  // In UTF-16 a line feed has a zero beside it.
  return /[\r\n]\0?$/.test(buffer.toString("latin1"));
}
