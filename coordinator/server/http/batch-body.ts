import type { IncomingMessage } from "node:http";
import { readArrow } from "../../../formats/arrow/reader.ts";
import type { ReadOptions } from "../../../formats/common/format.ts";
import { readDelimited } from "../../../formats/csv/reader.ts";
import { readNdjson } from "../../../formats/json/ndjson.ts";
import { BLOCKS_TYPE, readPackedBlocks } from "../../../formats/packed/blocks.ts";
import { fail } from "../../../shared/base/errors.ts";
import { ARROW_TYPE, NDJSON_TYPE, type SourceBlock } from "../../../shared/data/source.ts";
import { bytesOf } from "./body-bytes.ts";

const TEXT_TYPES = ["text/csv", "text/tab-separated-values"];

/** The rows in a request's body. */
export function readBatchBody(request: IncomingMessage, options: ReadOptions): AsyncIterable<SourceBlock> {
  const [type] = (request.headers["content-type"] ?? "").toLowerCase().split(/\s*;/);
  if ((request.headers["content-encoding"] ?? "identity") !== "identity")
    fail("bad_input", "a compressed body is not supported; unpack it first");
  if (type === ARROW_TYPE) return readArrow(bytesOf(request));
  if (type === BLOCKS_TYPE) return readPackedBlocks(bytesOf(request));
  if (type === NDJSON_TYPE) return readNdjson(bytesOf(request), options);
  if (!TEXT_TYPES.includes(type))
    fail(
      "bad_input",
      `the Content-Type must be ${[...TEXT_TYPES, NDJSON_TYPE].join(", ")} or ${ARROW_TYPE}, not ${type || "empty"}`,
    );
  return readDelimited(bytesOf(request), options);
}
