import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { ArrayViewError, fail } from "../shared/base/errors.ts";
import type { BatchResult } from "../shared/wire/protocol/api.ts";
import { Destination } from "./create/destination.ts";
import { type Arrival, Inbox } from "./folder.ts";
import { KeptBlocks } from "./kept-blocks.ts";
import { whileUnavailable } from "./retry.ts";
import type { Session } from "./session.ts";
import { FileSource } from "./sources.ts";
import { type StreamOptions, streamFile } from "./stream-files.ts";

export interface FollowOptions extends StreamOptions {
  /**
   * Called with a file that could not be loaded, and whether later files now wait for it. The file is tried again if it
   * changes.
   */
  readonly onBadFile?: (path: string, error: ArrayViewError, holdsUpOthers: boolean) => void;
}

const LOOK_MS = 500;

/**
 * Streams a folder's files as they land, until `options.signal` aborts. The array remembers how far each is loaded, so
 * no row loads twice.
 */
export async function* followFolder(
  session: Session,
  array: string,
  folder: string,
  options: FollowOptions,
): AsyncGenerator<BatchResult> {
  const { mode = "insert", signal } = options;
  if (!(await stat(folder).catch(() => undefined))?.isDirectory())
    fail("bad_input", `--follow needs a folder, and ${folder} is none`);
  const destination = await whileUnavailable(() => Destination.find(session, array, options), options.onRetry);
  const inbox = new Inbox(folder, options.onNotice);
  // In any other mode the result depends on the order of the files.
  const isOrdered = mode !== "insert";

  async function* loadAll(whole: readonly Arrival[]): AsyncGenerator<BatchResult> {
    const store = new KeptBlocks();
    try {
      const sources = await FileSource.all(whole, options, { store });
      // A new array is made from all the files. If one is bad, the loop below makes it from the first good one.
      if (whole.length > 1) await destination.make(sources, true).catch(faultOfFile);
      for (const [i, file] of whole.entries()) {
        if (await inbox.isUnchanged(file)) yield* loadOne(file, sources[i]);
        if (isOrdered && file.state !== "loaded") break;
      }
    } finally {
      await store.close();
    }
  }

  async function* loadOne(file: Arrival, source: FileSource): AsyncGenerator<BatchResult> {
    try {
      await destination.make([source], true);
      if (destination.exists) yield* streamFile(destination, source, options);
      file.state = "loaded";
    } catch (error) {
      const fault = faultOfFile(error);
      options.onBadFile?.(file.path, fault, isOrdered);
      file.state = "refused";
    }
  }

  try {
    for (;;) {
      const waiting = await inbox.look();
      const obstacle = isOrdered ? waiting.findIndex(({ state }) => state !== "whole") : -1;
      const whole = waiting.slice(0, obstacle < 0 ? undefined : obstacle).filter(({ state }) => state === "whole");
      if (whole.length > 0) yield* loadAll(whole);
      await sleep(LOOK_MS, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  } finally {
    await destination.dropIfUnused();
  }
}

/** Returns an error that is the fault of one file. Any other would recur with the next file, so it is thrown. */
function faultOfFile(error: unknown): ArrayViewError {
  if (error instanceof ArrayViewError && ["bad_input", "conflict", "limit"].includes(error.code)) return error;
  throw error;
}
