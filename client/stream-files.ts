/**
 * Cuts files into batches, in such a way that a second run loads no row twice.
 *
 * A batch's id names its file and its first row's number there. A run first asks whether the array knows that id, and
 * if so sends exactly the rows that it had then, which the coordinator checks and skips. So the file may have grown
 * since, and the batch size may differ. The ids also make it safe to send any request again while the cluster is
 * unavailable.
 */
import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { sumOf } from "../shared/collections.ts";
import { isNull, valueAt } from "../shared/columns/column.ts";
import { firstColumns, sliceRows } from "../shared/columns/table.ts";
import { ArrayViewError, fail } from "../shared/errors.ts";
import { writeArrow } from "../shared/formats/arrow-source.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, RESERVED_PREFIX, type SourceBlock } from "../shared/formats/source.ts";
import type { BatchResult } from "../shared/protocol/api.ts";
import { foldName, indexOfName } from "../shared/schema.ts";
import { showValue, toJson } from "../shared/values/display.ts";
import { withNulls } from "../shared/values/null-texts.ts";
import { learnFromBlock, type Spelling } from "../shared/values/spelling.ts";
import type { Value } from "../shared/values/types.ts";
import { computedColumns, optionsOf } from "./computed-columns.ts";
import { Destination } from "./create/destination.ts";
import { STDIN } from "./files.ts";
import { filesIn } from "./folder.ts";
import { gathered } from "./numeric-blocks.ts";
import { whileUnavailable } from "./retry.ts";
import { RowCutter } from "./row-cutter.ts";
import type { Session } from "./session.ts";
import { type FileLoadOptions, FileSource } from "./sources.ts";

export interface StreamOptions extends FileLoadOptions {
  readonly batchRows?: number;
  /** Cuts wherever this column's value changes. It may be one that `set` computes. */
  readonly batchBy?: string;
  /** Hears why a request is about to be sent again. */
  readonly onRetry?: (why: string) => void;
}

const DEFAULT_BATCH_ROWS = 10_000;
/** The last column of a block, until it is sent: the values of a `batchBy` that is computed. */
const CUT_COLUMN = `${RESERVED_PREFIX}cut`;

/** Streams a file, each file of a folder in the order of their names, or stdin. */
export async function* streamFiles(
  session: Session,
  array: string,
  source: string,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  const destination = await whileUnavailable(() => Destination.find(session, array, options), options.onRetry);
  const isFolder = source !== STDIN && (await stat(source).catch(() => undefined))?.isDirectory();
  const sources = await FileSource.all(isFolder ? await filesIn(source) : [source], options, true);
  if (!destination.exists && sources.length === 0) fail("bad_input", `${source} holds no file to make ${array} from`);
  try {
    await destination.make(sources);
    for (const each of sources) yield* streamFile(destination, each, options);
  } catch (error) {
    await destination.dropIfUnused();
    throw error;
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
      // The block itself stays as the file has it, so that --null cannot change its batch's id.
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
  const send = (taken: readonly SourceBlock[], id: string): Promise<BatchResult> => {
    const parts = taken.map((block) => writeArrow(cut < 0 ? block : withoutLastColumn(block)));
    return session.batch(array, parts, { ...options, ...optionsOf(spelling), id, set });
  };
  try {
    yield* sendBatches(cutter, send, (id) => session.earlierBatch(array, id), source.path, options);
  } finally {
    await cutter.close();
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

function withoutLastColumn(block: SourceBlock): SourceBlock {
  return { ...block, fields: block.fields.slice(0, -1), table: firstColumns(block.table, block.fields.length - 1) };
}

async function* sendBatches(
  cutter: RowCutter,
  send: (taken: readonly SourceBlock[], id: string) => Promise<BatchResult>,
  findEarlier: (id: string) => Promise<BatchResult | undefined>,
  path: string,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  const first = await cutter.peek();
  if (!first) return;
  const name = fingerprint(first, path, options);
  const seen: Value[] = [];
  let resuming = true;
  for (let row = 0, next = await cutter.peek(); next; next = await cutter.peek()) {
    const id = `stream-${name}-${row + 1}`;
    const earlier: BatchResult | undefined = resuming
      ? await whileUnavailable(() => findEarlier(id), options.onRetry)
      : undefined;
    resuming = earlier !== undefined;
    const group =
      options.batchBy === undefined ? undefined : whileUnchanged(next, options.batchBy, earlier ? undefined : seen);
    const taken = earlier
      ? await cutter.take(earlier.rows + earlier.rejected)
      : await cutter.take(group ? Infinity : (options.batchRows ?? DEFAULT_BATCH_ROWS), group);
    if (options.batchBy !== undefined) seen.push(valueAt(next.table.columns[cutColumnOf(next, options.batchBy)], 0));
    row += sumOf(taken, ({ table }) => table.length);
    const attempt = async (isRepeat: boolean): Promise<BatchResult> => {
      const result = await send(taken, id);
      // The attempt whose answer was lost is what loaded it.
      return isRepeat && !earlier ? { ...result, duplicate: false } : result;
    };
    yield await whileUnavailable(attempt, options.onRetry).catch((error) => {
      if (!(earlier && error instanceof ArrayViewError && error.code === "conflict")) throw error;
      return fail(
        "conflict",
        `${first.file} has changed since it was last streamed, or is read with other options; to load it anew, give this run a --batch-id of its own`,
      );
    });
  }
}

/** Tells sources apart by name and first row, which stay the same when a file grows. */
function fingerprint(
  { fields, table, typing }: SourceBlock,
  path: string,
  { mode = "insert", id = "" }: StreamOptions,
): string {
  const cells = fields.flatMap(({ name, type }, i) => {
    if (name.startsWith(RESERVED_PREFIX)) return [];
    const value = valueAt(table.columns[i], 0);
    if (typing !== "json") return [String(value)];
    // Later rows of JSON can add a column to the first block, or change the type of one.
    return value === null ? [] : [String(toJson(value, type))];
  });
  return createHash("sha256")
    .update(JSON.stringify([basename(path), mode, id, cells]))
    .digest("hex")
    .slice(0, 24);
}

function cutColumnOf({ fields, file }: SourceBlock, column: string): number {
  const index = fields.at(-1)?.name === CUT_COLUMN ? fields.length - 1 : indexOfName(fields, column);
  return index >= 0 ? index : fail("bad_input", `${file} has no column ${column} to cut batches by`);
}

/** Measures how many rows of a block share the value that `column` has in the first row of `start`. */
function whileUnchanged(
  start: SourceBlock,
  column: string,
  seen: readonly Value[] = [],
): (block: SourceBlock) => number {
  const index = cutColumnOf(start, column);
  const { name, type } = start.fields[index];
  const value = valueAt(start.table.columns[index], 0);
  // The latest value may go on, in a file that has grown since it was last streamed.
  if (seen.includes(value) && seen.at(-1) !== value) {
    const line = start.table.columns[indexOfName(start.fields, LINE_COLUMN)]?.values[0];
    fail(
      "bad_input",
      `${start.file}${line ? `, line ${line}` : ""}, column ${column}: ${showValue(value, type)} comes back after another value; sort the file by ${column}`,
    );
  }
  return (block) => {
    const { fields, table } = block;
    const problems = table.columns[indexOfName(fields, PROBLEM_COLUMN)];
    const values = table.columns[cutColumnOf(block, column)];
    // A row that cannot be read, or for which nothing could be computed, stays with those before it.
    const isBad = (row: number): boolean =>
      (problems && !isNull(problems, row)) || (name === CUT_COLUMN && isNull(values, row));
    let row = 0;
    while (row < table.length && (Object.is(valueAt(values, row), value) || isBad(row))) row++;
    return row;
  };
}
