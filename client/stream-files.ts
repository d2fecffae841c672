/**
 * Cuts files into batches, in such a way that a second run loads no row twice.
 *
 * A batch's id names its file and its first row's number there. A run first asks whether the array knows that id, and
 * if so sends exactly the rows that it had then, which the coordinator checks and skips. So the file may have grown
 * since, and the batch size may differ. The ids also make it safe to send any request again while the cluster is
 * unavailable.
 */
import { createHash } from "node:crypto";
import { readdir, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { sumOf } from "../shared/collections.ts";
import { isNull, valueAt } from "../shared/columns/column.ts";
import { ArrayViewError, fail } from "../shared/errors.ts";
import { writeArrow } from "../shared/formats/arrow-source.ts";
import { LINE_COLUMN, PROBLEM_COLUMN, type SourceBlock } from "../shared/formats/source.ts";
import type { BatchResult } from "../shared/protocol/api.ts";
import { indexOfName } from "../shared/schema.ts";
import { learnSpelling, type Spelling } from "../shared/values/spelling.ts";
import type { Field, Value } from "../shared/values/types.ts";
import { readFile, STDIN } from "./files.ts";
import { whileUnavailable } from "./retry.ts";
import { RowCutter } from "./row-cutter.ts";
import type { LoadOptions, Session } from "./session.ts";

export interface StreamOptions extends LoadOptions {
  readonly batchRows?: number;
  /** Cuts wherever this column's value changes. */
  readonly batchBy?: string;
  /** Hears why a request is about to be sent again. */
  readonly onRetry?: (why: string) => void;
}

const DEFAULT_BATCH_ROWS = 10_000;

/** Streams a file, each file of a folder in the order of their names, or stdin. */
export async function* streamFiles(
  session: Session,
  array: string,
  source: string,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  const fields = await whileUnavailable(() => session.fieldsOf(array), options.onRetry);
  for (const path of await filesIn(source)) yield* streamFile(session, array, fields, path, options);
}

async function filesIn(source: string): Promise<string[]> {
  const found = source === STDIN ? undefined : await stat(source).catch(() => undefined);
  if (!found?.isDirectory()) return [source];
  const names = (await readdir(source, { withFileTypes: true })).filter(
    (entry) => !entry.isDirectory() && !entry.name.startsWith("."),
  );
  return names.map(({ name }) => join(source, name)).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

async function* streamFile(
  session: Session,
  array: string,
  fields: readonly Field[],
  path: string,
  options: StreamOptions,
): AsyncGenerator<BatchResult> {
  let spelling: Spelling = options;
  async function* blocks(): AsyncGenerator<SourceBlock> {
    for await (const block of readFile(path, {
      ...options,
      expected: fields.map(({ name }) => name),
      eager: path === STDIN,
    })) {
      // One small batch may not show how the file spells its numbers and dates.
      const columns = fields.map(({ name, type }) => ({
        column: block.table.columns[indexOfName(block.fields, name)],
        type,
      }));
      spelling = learnSpelling(
        spelling,
        columns.filter(({ column }) => column),
      );
      yield block;
    }
  }
  const cutter = new RowCutter(blocks());
  const first = await cutter.peek();
  if (!first) return;
  const name = fingerprint(first, path, options);
  const seen: Value[] = [];
  let resuming = true;
  for (let row = 0, next = await cutter.peek(); next; next = await cutter.peek()) {
    const id = `stream-${name}-${row + 1}`;
    const earlier: BatchResult | undefined = resuming
      ? await whileUnavailable(() => session.earlierBatch(array, id), options.onRetry)
      : undefined;
    resuming = earlier !== undefined;
    const group =
      options.batchBy === undefined ? undefined : whileUnchanged(next, options.batchBy, earlier ? undefined : seen);
    const taken = earlier
      ? await cutter.take(earlier.rows + earlier.rejected)
      : await cutter.take(group ? Infinity : (options.batchRows ?? DEFAULT_BATCH_ROWS), group);
    if (options.batchBy !== undefined)
      seen.push(valueAt(next.table.columns[indexOfName(next.fields, options.batchBy)], 0));
    row += sumOf(taken, ({ table }) => table.length);
    const dates = spelling.dates === "year-first" ? undefined : spelling.dates;
    const parts = taken.map(writeArrow);
    const send = async (isRepeat: boolean): Promise<BatchResult> => {
      const result = await session.batch(array, parts, { ...options, id, decimal: spelling.decimal, dates });
      // The attempt whose answer was lost is what loaded it.
      return isRepeat && !earlier ? { ...result, duplicate: false } : result;
    };
    yield await whileUnavailable(send, options.onRetry).catch((error) => {
      if (!(earlier && error instanceof ArrayViewError && error.code === "conflict")) throw error;
      return fail(
        "conflict",
        `${first.file} has changed since it was last streamed; to load it anew, give this run a --batch-id of its own`,
      );
    });
  }
}

/** Tells sources apart by name and first row, which stay the same when a file grows. */
function fingerprint(
  { fields, table }: SourceBlock,
  path: string,
  { mode = "insert", id = "" }: StreamOptions,
): string {
  const cells = table.columns.flatMap((column, i) =>
    fields[i].name.startsWith("arrayview:") ? [] : [String(valueAt(column, 0))],
  );
  return createHash("sha256")
    .update(JSON.stringify([basename(path), mode, id, cells]))
    .digest("hex")
    .slice(0, 24);
}

/** Measures how many rows of a block share the value that `column` has in the first row of `start`. */
function whileUnchanged(
  start: SourceBlock,
  column: string,
  seen: readonly Value[] = [],
): (block: SourceBlock) => number {
  const index = indexOfName(start.fields, column);
  if (index < 0) fail("bad_input", `${start.file} has no column ${column} to cut batches by`);
  const value = valueAt(start.table.columns[index], 0);
  // The latest value may go on, in a file that has grown since it was last streamed.
  if (seen.includes(value) && seen.at(-1) !== value) {
    const line = start.table.columns[indexOfName(start.fields, LINE_COLUMN)]?.values[0];
    fail(
      "bad_input",
      `${start.file}${line ? `, line ${line}` : ""}, column ${column}: ${value} comes back after another value; sort the file by ${column}`,
    );
  }
  return ({ fields, table }) => {
    const problems = table.columns[indexOfName(fields, PROBLEM_COLUMN)];
    let row = 0;
    while (
      row < table.length &&
      (Object.is(valueAt(table.columns[index], row), value) || (problems && !isNull(problems, row)))
    )
      row++;
    return row;
  };
}
