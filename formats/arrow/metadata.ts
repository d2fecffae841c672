/**
 * Arrow's reader loops and allocates as far as any length in a message's metadata says. These checks come before it.
 * A slot is a field's place in its table, in Arrow's Message.fbs, Schema.fbs and File.fbs.
 */

import { Message, MessageHeader, Type, UnionMode } from "apache-arrow";
import type { RecordBatch } from "apache-arrow/ipc/metadata/message";
import { sumOf } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import { FlatBuffer } from "./flatbuffer.ts";
import { type NodeType, STAND_INS, withStandInBuffers } from "./stand-ins.ts";

const MOST_TYPE_LEVELS = 64;
/** A row takes at least a bit, unless all its columns have the type Null. */
const MOST_ROWS_WITHOUT_BYTES = 65_536;
const BLOCK_BYTES = 24;
const SMALLER_ONES = "; send a stream of smaller ones";

/** A message that has been checked. Arrow's reader must get this `metadata`. */
export interface Admitted {
  readonly kind: MessageHeader;
  readonly metadata: Buffer;
  readonly bodyLength: number;
  readonly isCompressed: boolean;
}

/** What a schema says of the record batches that follow it. */
export class ArrowLayout {
  /** Each column's place among a record batch's nodes, which list nested types' children too. */
  private columnNodes: number[] = [];
  private nodeTypes: NodeType[] = [];

  /** Checks a message's metadata, and describes its body. */
  admit(given: Buffer): Admitted {
    const metadata = Buffer.from(given);
    const flat = new FlatBuffer(metadata);
    const kind = flat.byte(flat.root, 1);
    const header = flat.table(flat.root, 2) ?? refuse("a message has no header");
    walkPairs(flat, flat.root, 4);
    if (kind === MessageHeader.Schema) this.admitSchema(flat, header);
    else if (kind === MessageHeader.RecordBatch) walkBatch(flat, header);
    else if (kind === MessageHeader.DictionaryBatch)
      walkBatch(flat, flat.table(header, 1) ?? refuse("a dictionary has no values"));
    else refuse(`a message is of the unknown kind ${kind}`);

    const message = Message.decode(metadata);
    const { bodyLength } = message;
    checkMessageBytes(bodyLength);
    if (bodyLength < 0 || (message.isSchema() && bodyLength > 0)) refuse("a message has an impossible length");
    let batch: RecordBatch | undefined;
    if (message.isRecordBatch()) checkBatch((batch = message.header()), bodyLength, this.columnNodes);
    if (message.isDictionaryBatch()) checkBatch((batch = message.header().data), bodyLength, [0]);
    const isCompressed = Boolean(batch?.compression);
    if (message.isRecordBatch() && !isCompressed && this.nodeTypes.some((type) => STAND_INS.has(type.kind)))
      return {
        kind,
        metadata: withStandInBuffers(message, message.header(), this.nodeTypes),
        bodyLength,
        isCompressed,
      };
    return { kind, metadata, bodyLength, isCompressed };
  }

  /** Checks a file's footer, writes the stand-ins into it, and returns where its messages begin. */
  admitFooter(footer: Buffer): number[] {
    const flat = new FlatBuffer(footer);
    this.admitSchema(flat, flat.table(flat.root, 1) ?? refuse("its footer has no schema"));
    walkPairs(flat, flat.root, 4);
    return [2, 3].flatMap((slot) => {
      const { start, length } = flat.vector(flat.root, slot, BLOCK_BYTES);
      return Array.from({ length }, (_, i) => Number(footer.readBigInt64LE(start + i * BLOCK_BYTES)));
    });
  }

  private admitSchema(flat: FlatBuffer, schema: number): void {
    const fields = flat.tables(schema, 1);
    checkLimit(fields.length, "sourceColumns", "the number of columns in Arrow data");
    walkPairs(flat, schema, 2);
    this.nodeTypes = [];
    this.columnNodes = fields.map((field) => {
      const first = this.nodeTypes.length;
      walkField(flat, field, 1, this.nodeTypes);
      return first;
    });
  }
}

export function checkMessageBytes(bytes: number): void {
  checkLimit(bytes, "arrowBytes", "the size in bytes of an Arrow record batch or file", SMALLER_ONES);
}

function refuse(why: string): never {
  return fail("bad_input", why);
}

/** Adds to `nodes` those that the field has in a record batch. */
function walkField(flat: FlatBuffer, field: number, level: number, nodes: NodeType[]): void {
  if (level > MOST_TYPE_LEVELS) refuse(`a type is nested more than ${MOST_TYPE_LEVELS} levels deep`);
  flat.vector(field, 0, 1);
  walkPairs(flat, field, 6);
  const kind = flat.byte(field, 2);
  const type = flat.table(field, 3);
  // A time zone, or the ids of a union's members.
  if (type !== undefined && (kind === Type.Timestamp || kind === Type.Union))
    flat.vector(type, 1, kind === Type.Union ? 4 : 1);
  const standIn = STAND_INS.get(kind);
  if (standIn !== undefined) flat.setByte(field, 2, standIn);
  const isDictionary = flat.table(field, 4) !== undefined;
  const isDenseUnion = kind === Type.Union && type !== undefined && flat.byte(type, 0) === UnionMode.Dense;
  nodes.push({ kind: isDictionary ? Type.Int : kind, isDenseUnion });
  for (const child of flat.tables(field, 5)) walkField(flat, child, level + 1, isDictionary ? [] : nodes);
}

function walkPairs(flat: FlatBuffer, table: number, slot: number): void {
  for (const pair of flat.tables(table, slot)) for (const text of [0, 1]) flat.vector(pair, text, 1);
}

function walkBatch(flat: FlatBuffer, batch: number): void {
  flat.vector(batch, 1, 16);
  flat.vector(batch, 2, 16);
  flat.vector(batch, 4, 8);
}

function checkBatch(header: RecordBatch, bodyBytes: number, columnNodes: readonly number[]): void {
  const { length: rows, nodes, buffers, variadicBufferCounts: counts } = header;
  checkLimit(rows, "arrowRows", "the number of rows in an Arrow record batch", SMALLER_ONES);
  // A compressed batch comes here again once it is unpacked.
  if (rows < 0 || (!header.compression && rows > Math.max(8 * bodyBytes, MOST_ROWS_WITHOUT_BYTES)))
    refuse(`a record batch of ${bodyBytes} bytes cannot hold ${rows} rows`);
  if (columnNodes.some((node) => nodes.at(node)?.length !== rows))
    refuse(`a column does not have the ${rows} rows of its record batch`);
  const isOutside = buffers.some(({ offset, length }) => offset < 0 || length < 0 || offset + length > bodyBytes);
  const isListed = counts.every((count) => count >= 0) && sumOf(counts, (count) => count) <= buffers.length;
  if (isOutside || !isListed || sumOf(buffers, ({ length }) => length) > bodyBytes)
    refuse("a record batch's buffers do not fit its body");
}
