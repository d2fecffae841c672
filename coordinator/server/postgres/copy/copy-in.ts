import { checkLimit } from "../../../../shared/base/limits.ts";
import type { SourceBlock } from "../../../../shared/data/source.ts";
import type { Field } from "../../../../shared/data/types.ts";
import { hangUp, refuse } from "../errors.ts";
import type { Channel } from "../wire/handshake.ts";
import { announceCopy } from "./copy-out.ts";
import type { CopyFormat } from "./format.ts";
import { BinarySplitter } from "./read-binary.ts";
import { TextSplitter } from "./read-text.ts";

const BLOCK_BYTES = 2 ** 20;
/** A part of the data may be a single byte, and takes far more as an object. */
const MOST_PARTS = 2 ** 14;

/** Asks the client for the rows of a `COPY … FROM STDIN`, and has `take` read them. */
export async function receiveRows<T>(
  channel: Channel,
  fields: readonly Field[],
  format: CopyFormat,
  stop: AbortSignal,
  take: (blocks: AsyncIterable<SourceBlock>) => Promise<T>,
): Promise<T> {
  announceCopy(channel.outbox, "G", fields, format);
  await channel.outbox.flush();
  const ended = new AbortController();
  return take(blocksOf(dataFrom(channel, stop, ended.signal), fields, format)).finally(() => ended.abort());
}

/** A batch that has failed may still be waiting for its next rows, and must not take the message that comes instead. */
async function* dataFrom({ inbox }: Channel, stop: AbortSignal, ended: AbortSignal): AsyncGenerator<Buffer> {
  for (;;) {
    const { kind, body } = await inbox.whileAwaited(ended);
    stop.throwIfAborted();
    if (kind === "c") return;
    if (kind === "d") yield body.whole;
    else if (kind === "f") refuse("cancelled", `the client gave up the COPY: ${body.text().slice(0, 200)}`);
    else if (kind !== "S" && kind !== "H") hangUp("protocol", `a message ${JSON.stringify(kind)} came during a COPY`);
  }
}

async function* blocksOf(
  data: AsyncIterable<Buffer>,
  fields: readonly Field[],
  format: CopyFormat,
): AsyncGenerator<SourceBlock> {
  const splitter =
    format.kind === "binary"
      ? new BinarySplitter(fields)
      : new TextSplitter(
          format,
          fields.map(({ name }) => name),
        );
  let parts: Buffer[] = [];
  let [size, wanted] = [0, BLOCK_BYTES];
  for await (const part of data) {
    for (let at = 0; at < part.length && !splitter.isOver; at += BLOCK_BYTES) {
      const own = part.subarray(at, at + BLOCK_BYTES);
      if (parts.push(own) > MOST_PARTS) parts = [Buffer.concat(parts)];
      if ((size += own.length) < wanted) continue;
      const bytes = Buffer.concat(parts);
      const { block, taken } = splitter.split(bytes, false);
      [parts, size] = [[bytes.subarray(taken)], bytes.length - taken];
      checkLimit(size, "textRowCharacters", "the length of a row", "; is a quote left open?");
      // A long row is split again from its start, so the wait grows with it.
      wanted = Math.max(BLOCK_BYTES, 1.25 * size);
      yield block;
    }
  }
  if (!splitter.isOver) yield splitter.split(Buffer.concat(parts), true).block;
}
