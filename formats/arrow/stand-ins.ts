/**
 * Arrow's reader for JavaScript throws on a schema that has a list view or a run-end encoded column. We could not store
 * either, but they must not cost the other columns. So each is relabelled as a type that the reader knows and that we
 * skip, and its buffers are changed to fit: a list view loses that of its sizes, and a run-end column gains an empty
 * one.
 */
import { Message, Type } from "apache-arrow";
import { BufferRegion, RecordBatch } from "apache-arrow/ipc/metadata/message";

/** By their numbers in Arrow's Schema.fbs. */
const RUN_END_ENCODED = 22;
const LIST_VIEW = 25;
const LARGE_LIST_VIEW = 26;

export const STAND_INS = new Map<number, number>([
  [RUN_END_ENCODED, Type.Struct],
  [LIST_VIEW, Type.List],
  [LARGE_LIST_VIEW, Type.LargeList],
]);

/** A column, or a child of one, as it lies in a record batch. */
export interface NodeType {
  readonly kind: number;
  readonly isDenseUnion: boolean;
}

function bufferCountOf({ kind, isDenseUnion }: NodeType): number {
  if (kind === Type.Null || kind === RUN_END_ENCODED) return 0;
  if (kind === Type.Struct || kind === Type.FixedSizeList || (kind === Type.Union && !isDenseUnion)) return 1;
  return [Type.Binary, Type.Utf8, Type.LargeBinary, Type.LargeUtf8, LIST_VIEW, LARGE_LIST_VIEW].includes(kind) ? 3 : 2;
}

/** The metadata of a record batch that is not compressed, with the buffers that the stand-ins have. */
export function withStandInBuffers(message: Message, batch: RecordBatch, types: readonly NodeType[]): Buffer {
  let [at, views] = [0, 0];
  const buffers = types.flatMap((type) => {
    const isView = type.kind === Type.BinaryView || type.kind === Type.Utf8View;
    const own = batch.buffers.slice(
      at,
      (at += bufferCountOf(type) + (isView ? batch.variadicBufferCounts[views++] : 0)),
    );
    if (type.kind === RUN_END_ENCODED) return [new BufferRegion(0, 0)];
    return STAND_INS.has(type.kind) ? own.slice(0, 2) : own;
  });
  const header = new RecordBatch(batch.length, batch.nodes, buffers, null, batch.variadicBufferCounts);
  return Buffer.from(Message.encode(new Message(message.bodyLength, message.version, message.headerType, header)));
}
