import type { FileHandle } from "node:fs/promises";
import { tmpdir } from "node:os";
import { openNameless } from "../formats/common/input.ts";
import { fail, messageOf } from "../shared/base/errors.ts";

const BYTES_IN_MEMORY = 32 * 2 ** 20;

/**
 * Reads all of `parts`, and only then has `send` read them: the first from memory, and the rest from a temporary file.
 * A batch that arrives holds up all other writers, and neither the coordinator nor a proxy waits long for its next
 * bytes. So one whose producer may pause is not begun until it is whole.
 */
export async function whenWhole<T>(
  parts: AsyncIterable<Uint8Array>,
  send: (parts: AsyncIterable<Uint8Array>) => Promise<T>,
): Promise<T> {
  const refuse = (error: unknown): never =>
    fail(
      "unavailable",
      `a pipe's rows wait in ${tmpdir()} until it ends; TMPDIR names another folder: ${messageOf(error)}`,
    );
  const held: Uint8Array[] = [];
  let file: FileHandle | undefined;
  async function* again(): AsyncGenerator<Uint8Array> {
    yield* held;
    if (file) yield* file.createReadStream({ start: 0, autoClose: false, highWaterMark: 2 ** 20 });
  }
  try {
    let bytes = 0;
    for await (const part of parts) {
      if ((bytes += part.length) > BYTES_IN_MEMORY) file ??= await openNameless().catch(refuse);
      if (file) await file.appendFile(part).catch(refuse);
      else held.push(part);
    }
    return await send(again());
  } finally {
    await file?.close();
  }
}
