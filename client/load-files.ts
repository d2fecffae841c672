import { writeArrow } from "../shared/formats/arrow-source.ts";
import type { BatchResult } from "../shared/protocol/api.ts";
import { readFile } from "./files.ts";
import { gathered, withNumbers } from "./numeric-blocks.ts";
import type { LoadOptions, Session } from "./session.ts";

/** Loads all the files as one batch. They are split into fields here, and the coordinator checks the values. */
export async function loadFiles(
  session: Session,
  array: string,
  paths: readonly string[],
  options: LoadOptions,
): Promise<BatchResult> {
  const fields = await session.fieldsOf(array);
  const expected = fields.map((field) => field.name);
  async function* parts(): AsyncGenerator<Uint8Array> {
    for (const path of paths) {
      const blocks = withNumbers(readFile(path, { ...options, expected }), fields, options.decimal);
      for await (const block of gathered(blocks)) yield writeArrow(block);
    }
  }
  return session.batch(array, parts(), options);
}
