/**
 * A file's blocks as `load` sends them. The columns come as nodes pack them, so the coordinator only checks them, and in
 * a bulk load hands the same bytes on. Each block is two parts: its outline as JSON, and its table.
 */
import { z } from "zod";
import { fail, messageOf } from "../../shared/base/errors.ts";
import { checkLimit, LIMITS } from "../../shared/base/limits.ts";
import { briefly } from "../../shared/base/workspace.ts";
import { type Column, kindOf } from "../../shared/data/columns/column.ts";
import { deferredColumn } from "../../shared/data/columns/deferred.ts";
import { encodeTable, packedColumnsOf, viewable } from "../../shared/data/columns/encoding.ts";
import { PACKING_VERSION, unpackColumn } from "../../shared/data/columns/packing.ts";
import { bytesOf, sliceRows } from "../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../shared/data/source.ts";
import { DATA_TYPES, type Field } from "../../shared/data/types.ts";
import { ByteReader } from "../common/byte-reader.ts";
import { checkTextLengths } from "../common/utf8-texts.ts";
import { nextPart, sized } from "./parts.ts";
import { isSound } from "./sound-columns.ts";

export const BLOCKS_TYPE = `application/vnd.arrayview.blocks-${PACKING_VERSION}`;

/** Few bytes can stand for many rows, so a block may unpack to only this much more than its size. */
const MOST_GAINED_BYTES = 64 * 2 ** 20;
/** The flags, bases and padding of a packed column take no more than this. */
const MOST_HEADING_BYTES = 128;

const OUTLINE = z.object({
  fields: z
    .array(z.object({ name: z.string(), type: z.enum(DATA_TYPES), unit: z.string().optional() }))
    .max(2 * LIMITS.sourceColumns),
  file: z.string().optional(),
});

/** A block that would unpack to too much is sent in halves. */
export function* writePackedBlock({ fields, table, file }: Omit<SourceBlock, "spelling">): Generator<Uint8Array> {
  if (table.length > 1 && bytesOf(table) + table.length > MOST_GAINED_BYTES) {
    const middle = table.length >> 1;
    yield* writePackedBlock({ fields, table: sliceRows(table, 0, middle), file });
    yield* writePackedBlock({ fields, table: sliceRows(table, middle, table.length), file });
    return;
  }
  const outline = { fields: fields.map(({ name, type, unit }) => ({ name, type, unit })), file };
  yield* sized(Buffer.from(JSON.stringify(outline)));
  yield* sized(encodeTable(table));
}

export async function* readPackedBlocks(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<SourceBlock> {
  const reader = new ByteReader(bytes);
  const cutShort = (): never => refuse("it is cut short");
  const next = (limit: keyof typeof LIMITS): Promise<Buffer | undefined> =>
    nextPart(reader, (size) => checkLimit(size, limit, "the size in bytes of a part of a block"), cutShort);
  try {
    for (let outline = await next("arrowMetadataBytes"); outline; outline = await next("arrowMetadataBytes"))
      yield blockOf(outline, (await next("arrowBytes")) ?? cutShort());
  } finally {
    await reader.close();
  }
}

function blockOf(outline: Buffer, packed: Buffer): SourceBlock {
  const { fields, file } = unlessDamaged(() => OUTLINE.parse(JSON.parse(String(outline))));
  if (unlessDamaged(() => packed.readUInt32LE(4)) !== fields.length) refuse("its columns are not those of its outline");
  const { length, columns: given } = unlessDamaged(() => packedColumnsOf(viewable(packed)));
  if (given.some(({ byteOffset }) => byteOffset % 8 !== 0)) refuse("a column is not padded");
  let room = MOST_GAINED_BYTES + packed.length - length;
  const columns = fields.map((field, i) => {
    if (8 * length > room) refuse("it unpacks to too much");
    const { column, bytes } = briefly(() => checked(given[i], length, field));
    room -= bytes;
    return column;
  });
  if (room < 0) refuse("it unpacks to too much");
  return { fields, file, table: { columns, length } };
}

/** The column, still packed, and what it takes unpacked. */
function checked(packed: Uint8Array, length: number, { name, type }: Field): { column: Column; bytes: number } {
  const whole = unlessDamaged(() => unpackColumn(viewable(packed), length));
  if (whole.kind !== kindOf(type) || !isSound(whole, type)) refuse(`the column ${name} is not of the type ${type}`);
  if (whole.kind === "string") checkTextLengths(whole, `column ${name}`);
  const bytes = bytesOf({ columns: [whole], length });
  // Its bytes are passed on as they are, and only those of its rows are counted.
  if (packed.length > bytes + length + MOST_HEADING_BYTES) refuse(`the column ${name} has bytes that no row uses`);
  return { column: deferredColumn(packed, whole, bytes), bytes };
}

function unlessDamaged<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    return refuse(messageOf(error));
  }
}

function refuse(reason: string): never {
  return fail("bad_input", `a block of packed rows cannot be read: ${reason}`);
}
