/** Cuts files and pipes into batches. `source-stream.ts` sees to it that none of their rows loads twice. */

import { stat } from "node:fs/promises";
import { writeArrow } from "../formats/arrow/reader.ts";
import { withColumns } from "../formats/common/blocks.ts";
import { fail } from "../shared/base/errors.ts";
import { sliceRows } from "../shared/data/columns/table.ts";
import { withNulls } from "../shared/data/null-texts.ts";
import { foldName, indexOfName } from "../shared/data/schema.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import { counted } from "../shared/data/values/amounts.ts";
import type { Spelling } from "../shared/data/values/spelling.ts";
import type { BatchResult } from "../shared/wire/protocol/api.ts";
import { learnFromBlock } from "../shared/wire/protocol/batches.ts";
import { computedColumns } from "./computed-columns.ts";
import { Destination } from "./create/destination.ts";
import { STDIN } from "./files.ts";
import { filesToStream, tellLeftOut } from "./folder-tree.ts";
import { BatchGroups, CUT_COLUMN } from "./groups.ts";
import { KeptBlocks } from "./kept-blocks.ts";
import { gathered } from "./numeric-blocks.ts";
import { whileUnavailable } from "./retry.ts";
import { RowCutter } from "./row-cutter.ts";
import type { Session } from "./session.ts";
import { sourceNames } from "./source-name.ts";
import { SourceStream, type StreamTarget } from "./source-stream.ts";
import { type FileLoadOptions, FileSource } from "./sources.ts";

export interface StreamOptions extends FileLoadOptions {
  readonly batchRows?: number;
  /** Cuts wherever this column's value changes. It may be one that `set` computes. */
  readonly batchBy?: string;
  /** How long a pipe's rows wait for their batch to fill, unless `batchBy` cuts it. */
  readonly batchWaitMs?: number;
  /** Called with the reason when a request is about to be sent again. */
  readonly onRetry?: (why: string) => void;
}

const DEFAULT_BATCH_ROWS = 10_000;
const DEFAULT_BATCH_WAIT_MS = 1000;

/** Streams a file, each file of a folder in the order of their names, or stdin. */
export async function* streamFiles(
  session: Session,
  array: string,
  source: string,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  const destination = await whileUnavailable(() => Destination.find(session, array, options), options.onRetry);
  const isFolder = source !== STDIN && (await stat(source).catch(() => undefined))?.isDirectory();
  // A read of a quiet pipe would otherwise outlive a stream that has failed.
  const ended = new AbortController();
  const signal = AbortSignal.any([ended.signal, ...(options.signal ? [options.signal] : [])]);
  const listing = isFolder ? await filesToStream(source) : undefined;
  if (listing) tellLeftOut(listing, options.onNotice);
  const files = listing?.paths.map((path) => ({ path, folder: source })) ?? [source];
  const store = new KeptBlocks();
  const pipeWaitMs = options.batchWaitMs ?? DEFAULT_BATCH_WAIT_MS;
  const sources = await FileSource.all(files, { ...options, signal }, { pipeWaitMs, store });
  if (!destination.exists && sources.length === 0) fail("bad_input", `${source} holds no file to make ${array} from`);
  try {
    await destination.make(sources);
    for (const each of sources) yield* streamFile(destination, each, options);
  } catch (error) {
    await destination.dropIfUnused();
    throw error;
  } finally {
    ended.abort();
    await store.close();
  }
}

export async function* streamFile(
  destination: Destination,
  source: FileSource,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  const { session, array, fields, assignments } = destination;
  const cut = options.batchBy === undefined ? -1 : indexOfName(assignments, options.batchBy);
  const set = options.set?.filter((_, i) => i !== cut || isUsed(assignments[i].name, destination));
  let spelling: Spelling = options;
  async function* blocks(): AsyncGenerator<SourceBlock> {
    const read = source.blocks(destination.expected, destination.skipped);
    // Each block that needs computing costs a request, but a live source must not be held back.
    for await (const block of cut < 0 || !source.isRegular ? read : gathered(read)) {
      // The block stays as the file has it, so that --null cannot change the source's name.
      const known = withNulls(block, options.null);
      // One small batch may not show how the file spells its numbers and dates.
      spelling = learnFromBlock(spelling, known, fields, assignments);
      if (cut < 0) yield block;
      else yield* withCutColumn(block, await whileUnavailable(() => computed(known), options.onRetry), cut);
    }
  }
  async function computed(block: SourceBlock): Promise<SourceBlock[]> {
    const pieces: SourceBlock[] = [];
    for await (const piece of computedColumns(session, block, assignments, options, spelling)) pieces.push(piece);
    return pieces;
  }
  const cutter = new RowCutter(blocks());
  const uncut = (block: SourceBlock): SourceBlock => (cut < 0 ? block : withColumns(block, (all) => all.slice(0, -1)));
  const encode: StreamTarget["encode"] = (taken) => taken.map((block) => writeArrow({ ...uncut(block), spelling }));
  const { batchBy, batchRows = DEFAULT_BATCH_ROWS } = options;
  const batching = batchBy === undefined ? { rows: batchRows, waitMs: source.waitMs } : new BatchGroups(batchBy);
  const target = { session, array, options: { ...options, id: undefined, set }, batching, encode };
  try {
    const first = await cutter.peek();
    if (!first) return;
    const file = first.file ?? source.path;
    const stream = await SourceStream.open(cutter, target, file, sourceNames(first, source.path, options));
    if (!source.isRegular && stream.loadedRows > 0)
      options.onNotice?.(
        `${file} begins as an earlier stream did, so that stream's ${counted(stream.loadedRows, "row")} must come first, and will be skipped`,
      );
    yield* stream.results();
  } finally {
    cutter.close();
  }
}

/** Whether a computed column serves for more than cutting batches. */
function isUsed(name: string, { fields, assignments }: Destination): boolean {
  const others = assignments.filter((each) => each.name !== name).flatMap(({ reads }) => reads);
  return [...fields.map((field) => field.name), ...others].some((each) => foldName(each) === foldName(name));
}

function* withCutColumn(block: SourceBlock, pieces: readonly SourceBlock[], cut: number): Generator<SourceBlock> {
  let from = 0;
  for (const piece of pieces) {
    const { columns, length } = sliceRows(block.table, from, (from += piece.table.length));
    const fields = [...block.fields, { ...piece.fields[cut], name: CUT_COLUMN }];
    yield { ...block, fields, table: { columns: [...columns, piece.table.columns[cut]], length } };
  }
}
