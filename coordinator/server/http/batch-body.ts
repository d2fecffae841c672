import type { IncomingMessage } from "node:http";
import { readArrow } from "../../../formats/arrow/reader.ts";
import type { ReadOptions } from "../../../formats/common/format.ts";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { readNdjson } from "../../../formats/json/ndjson.ts";
import { BLOCKS_TYPE, readPackedBlocks } from "../../../formats/packed/blocks.ts";
import { fail } from "../../../shared/base/errors.ts";
import { ARROW_TYPE, NDJSON_TYPE, type SourceBlock } from "../../../shared/data/source.ts";
import type { MemoryShare } from "../../storage/index.ts";
import { chargedBytesOf } from "./body-memory.ts";

const TEXT_TYPES = ["text/csv", "text/tab-separated-values"];

/** A block is held as the parts that came, and in one piece. */
const BLOCK_COPIES = 2;
/** Readers take about this much before they give a block, which `Intake` allows for. */
const USUAL_BLOCK_BYTES = 2 ** 23;

/** The rows in a request's body. A large block, such as a record batch of Arrow, must fit `share` whole. */
export async function* readBatchBody(
  request: IncomingMessage,
  options: ReadOptions,
  share: MemoryShare,
): AsyncGenerator<SourceBlock> {
  let held = 0;
  const hold = (bytes: number): void => {
    held += bytes;
    share.require(
      BLOCK_COPIES * (held - USUAL_BLOCK_BYTES),
      "a record batch of the body, which is held twice,",
      "write smaller ones",
    );
  };
  for await (const block of readerFor(request, options, hold)(chargedBytesOf(request, hold))) {
    yield block;
    held = 0;
  }
}

function readerFor(
  request: IncomingMessage,
  options: ReadOptions,
  willUnpack: (bytes: number) => void,
): (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<SourceBlock> {
  const [type] = (request.headers["content-type"] ?? "").toLowerCase().split(/\s*;/);
  if ((request.headers["content-encoding"] ?? "identity") !== "identity")
    fail("bad_input", "a compressed body is not supported; unpack it first");
  if (type === ARROW_TYPE) return (bytes) => readArrow(bytes, willUnpack);
  if (type === BLOCKS_TYPE) return readPackedBlocks;
  if (type === NDJSON_TYPE) return (bytes) => readNdjson(bytes, options);
  if (!TEXT_TYPES.includes(type))
    fail(
      "bad_input",
      `the Content-Type must be ${[...TEXT_TYPES, NDJSON_TYPE].join(", ")} or ${ARROW_TYPE}, not ${type || "empty"}`,
    );
  return (bytes) => readDelimited(bytes, options);
}
