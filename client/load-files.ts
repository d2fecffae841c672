import { writeArrow } from "../shared/formats/arrow-source.ts";
import type { BatchResult } from "../shared/protocol/api.ts";
import { readFile } from "./files.ts";
import type { LoadOptions, Session } from "./session.ts";

/** Loads all the files as one batch. They are split into fields here, and the coordinator checks the values. */
export async function loadFiles(
  session: Session,
  array: string,
  paths: readonly string[],
  options: LoadOptions,
): Promise<BatchResult> {
  const expected = (await session.fieldsOf(array)).map((field) => field.name);
  async function* parts(): AsyncGenerator<Uint8Array> {
    for (const path of paths)
      for await (const block of readFile(path, { ...options, expected })) yield writeArrow(block);
  }
  return session.batch(array, parts(), options);
}
