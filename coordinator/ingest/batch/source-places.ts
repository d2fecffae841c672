/** Moves a source's place on with each of its batches. `shared/wire/protocol/sources.ts` says what a place is for. */
import { crc32 } from "@node-rs/crc32";
import { fail } from "../../../shared/base/errors.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { Op } from "../../../shared/data/net-effect.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import { endOf, type Place, type SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import type { Slice } from "../convert/slice.ts";

/**
 * The checksum of a source's rows up to the end of `slice`, given that of the rows before it. It covers the rows as
 * converted, so neither a file's format nor the cuts between batches count, and it leaves out NULLs, so neither do
 * columns that the array gains. The catalog stores it, so it is part of the format.
 */
export function checksumAfter(checksum: number, { table, ops }: Slice): number {
  const hashes = new Int32Array(ops);
  for (const [index, column] of table.columns.entries()) {
    const { nulls } = column;
    const own = hashRows({ columns: [column], length: table.length });
    for (let row = 0; row < own.length; row++)
      if (ops[row] !== Op.SKIP && !nulls?.[row]) hashes[row] += Math.imul(own[row], 2 * index + 1);
  }
  return crc32(new Uint8Array(hashes.buffer), checksum);
}

/** Reads all the slices, and returns their row count and the checksum that follows `before`. */
export async function checksumOf(
  slices: AsyncIterable<Slice>,
  before: number,
): Promise<{ checksum: number; rows: number }> {
  let [checksum, rows] = [before, 0];
  for await (const slice of slices) [checksum, rows] = [checksumAfter(checksum, slice), rows + slice.table.length];
  return { checksum, rows };
}

export function isAtPlace({ sources }: ArrayEntry, { source, offset, checksum }: SourcePosition): boolean {
  const end = endOf(sources.get(source));
  return offset === end.offset && checksum === end.checksum;
}

/** For a batch that does not begin at its source's place. It is answered if it is the latest one, sent again. */
export function answerOutOfPlace(array: ArrayEntry, from: SourcePosition, rows: number, checksum: number): BatchResult {
  const place = array.sources.get(from.source);
  const end = endOf(place);
  const isLatest = place && rows === place.result.rows + place.result.rejected && from.offset + rows === end.offset;
  if (isLatest && checksum === end.checksum) return { ...place.result, duplicate: true };
  return fail(
    "conflict",
    `this batch does not follow the ${end.offset} rows that ${array.name} has of the source ${from.source}`,
  );
}

/**
 * The place after one more batch. Checkpoints are kept at offsets that double, so they stay few, and a source that has
 * changed is still found out soon after the change. One is also kept wherever a column has changed its type, so that
 * the rows between two checkpoints can be read again as they were then.
 */
export function placeAfter(
  { sources, schema }: ArrayEntry,
  { source, offset }: SourcePosition,
  result: BatchResult,
): Place {
  const { rows, rejected, checksum = 0, version } = result;
  const end = { offset: offset + rows + rejected, checksum, version };
  const { rowsById = 0, checkpoints = [] } = sources.get(source) ?? {};
  const [last, before] = [checkpoints.at(-1), checkpoints.at(-2)];
  const stays =
    !last ||
    last.offset >= 2 * (before?.offset ?? 0) ||
    schema.typeChanges?.some((change) => change.version >= last.version);
  return { rowsById, checkpoints: [...(stays ? checkpoints : checkpoints.slice(0, -1)), end], result };
}
