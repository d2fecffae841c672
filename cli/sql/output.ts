import { randomBytes } from "node:crypto";
import { access, constants, open, realpath, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import { fail } from "../../shared/base/errors.ts";
import { inert, writeOut } from "../print.ts";

export type Parts = AsyncIterable<string | Uint8Array> | Iterable<string>;

/** Writes one whole result somewhere. */
export type Output = (parts: Parts) => Promise<void>;

/** Stops early if the reader has had enough, as `head` does. */
export async function toStdout(parts: Parts): Promise<void> {
  const decoder = new StringDecoder();
  for await (const part of parts) {
    const safe = process.stdout.isTTY ? inert(typeof part === "string" ? part : decoder.write(part)) : part;
    if (await new Promise((resolve) => writeOut(safe, resolve))) return;
  }
}

/** Paths of files that are open already, perhaps for appending. They are written in place, and never replaced. */
const DESCRIPTOR = /^\/dev\/(stdout|stderr|fd\/\d+)$/;

/**
 * Gives `work` an output that becomes the file at `path` only once it is complete. Until then the bytes go to a
 * hidden file beside it, which is made first, so that a bad path is found before any statement runs.
 */
export async function withOutputFile(path: string, work: (output: Output) => Promise<void>): Promise<void> {
  const refuse = (error: unknown): never => {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    // The rest of the message would name the hidden file.
    return fail("bad_input", `cannot write ${path}: ${error.message.split(",")[0]}`);
  };
  const old = await stat(path).catch(() => undefined);
  if (old?.isDirectory() || path.endsWith("/")) fail("bad_input", `cannot write ${path}: it is a folder`);
  if (old && (!old.isFile() || DESCRIPTOR.test(path))) {
    const device = await open(path, "a").catch(refuse);
    return work((parts) => pipeline(parts, device.createWriteStream()).catch(refuse)).finally(() => device.close());
  }
  if (old) await access(path, constants.W_OK).catch(refuse);
  const target = old ? await realpath(path) : path;
  const draft = join(dirname(target), `.arrayview-${randomBytes(6).toString("hex")}.part`);
  // The draft has the old file's mode from the start, or another user could open it early and read all that follows.
  const file = await open(draft, "wx", old?.mode).catch(refuse);
  const complete = async (parts: Parts): Promise<void> => {
    if (old) await file.chmod(old.mode);
    await pipeline(parts, file.createWriteStream({ flush: true }));
    await rename(draft, target);
  };
  try {
    await work((parts) => complete(parts).catch(refuse));
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}
