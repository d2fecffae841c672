import { Readable } from "node:stream";
import { readArrow } from "../formats/arrow/reader.ts";
import { BLOCKS_TYPE, writePackedBlock } from "../formats/packed/blocks.ts";
import { withNulls } from "../shared/data/null-texts.ts";
import { foldName } from "../shared/data/schema.ts";
import type { SourceBlock, Typing } from "../shared/data/source.ts";
import type { BatchResult } from "../shared/wire/protocol/api.ts";
import { Destination } from "./create/destination.ts";
import { filesBelow } from "./folder-tree.ts";
import { KeptBlocks } from "./kept-blocks.ts";
import { gathered, withNumbers } from "./numeric-blocks.ts";
import type { Session } from "./session.ts";
import { type FileLoadOptions, FileSource, type Sample } from "./sources.ts";
import { whenWhole } from "./spool.ts";

/**
 * Loads all the files and folders as one batch. They are split into fields here, and the coordinator checks the values.
 */
export async function loadFiles(
  session: Session,
  array: string,
  paths: readonly string[],
  options: FileLoadOptions,
): Promise<BatchResult> {
  const store = new KeptBlocks();
  const sources = await FileSource.all(await filesBelow(paths, options.onNotice), options, { store });
  return into(await Destination.find(session, array, options), sources, (destination) => {
    const { fields, expected, assignments, skipped } = destination;
    // An expression must see its columns as the file has them.
    const used = new Set(assignments.flatMap(({ name, reads }) => [name, ...reads].map(foldName)));
    const taken = fields.filter(({ name }) => !used.has(foldName(name)));
    async function* blocksOf(source: FileSource): AsyncGenerator<SourceBlock> {
      for await (const block of source.blocks(expected, skipped)) yield withNulls(block, options.null);
    }
    async function* parts(): AsyncGenerator<Uint8Array> {
      for (const source of sources)
        for await (const block of gathered(withNumbers(blocksOf(source), taken, options.decimal)))
          yield* writePackedBlock(block);
    }
    const send = (body: AsyncIterable<Uint8Array>): Promise<BatchResult> =>
      session.batch(array, body, { ...options, null: undefined, type: BLOCKS_TYPE });
    return sources.every(({ isRegular }) => isRegular) ? send(parts()) : whenWhole(parts(), send);
  }).finally(() => store.close());
}

/** Loads an Arrow stream. `typing` matters only for a new array. */
export async function loadArrow(
  session: Session,
  array: string,
  stream: Uint8Array,
  typing: Typing,
  options: FileLoadOptions,
): Promise<BatchResult> {
  const send = (): Promise<BatchResult> => session.batch(array, [stream], options);
  if (!options.create && !options.dims && !options.key) return send();
  async function* sample(): AsyncGenerator<SourceBlock> {
    for await (const block of readArrow(Readable.from([stream]))) yield { ...block, typing };
  }
  return into(await Destination.find(session, array, options), [{ sample }], send);
}

async function into(
  destination: Destination,
  samples: readonly Sample[],
  send: (destination: Destination) => Promise<BatchResult>,
): Promise<BatchResult> {
  try {
    await destination.make(samples);
    return await send(destination);
  } catch (error) {
    await destination.dropIfUnused();
    throw error;
  }
}
