import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { ArrayViewError, fail, messageOf } from "../../shared/errors.ts";
import { readArrow } from "../../shared/formats/arrow-source.ts";
import { readDelimited } from "../../shared/formats/delimited.ts";
import { ARROW_TYPE, type SourceBlock } from "../../shared/formats/source.ts";
import { BATCH_MODES } from "../../shared/protocol/api.ts";

export const BATCH_QUERY = z.strictObject({
  mode: z.enum(BATCH_MODES).optional(),
  id: z.string().optional(),
  on_error: z.enum(["abort", "skip"]).optional(),
  columns: z.string().optional(),
  delimiter: z.string().length(1, "must be one character").optional(),
  encoding: z.string().optional(),
  decimal: z.enum([".", ","]).optional(),
  dates: z.enum(["day-first", "month-first"]).optional(),
});

const TEXT_TYPES = ["text/csv", "text/tab-separated-values"];

/** A large batch is the only writer while it arrives, so a sender that falls silent this long is given up. */
const STALL_MS = 120_000;

/** The rows in a request's body. `expected` names the array's columns. */
export function readBatchBody(
  request: IncomingMessage,
  query: z.infer<typeof BATCH_QUERY>,
  expected: readonly string[],
): AsyncIterable<SourceBlock> {
  const [type] = (request.headers["content-type"] ?? "").toLowerCase().split(/\s*;/);
  if ((request.headers["content-encoding"] ?? "identity") !== "identity")
    fail("bad_input", "a compressed body is not supported; unpack it first");
  if (type === ARROW_TYPE) return readArrow(bytesOf(request));
  if (!TEXT_TYPES.includes(type))
    fail("bad_input", `the Content-Type must be ${[...TEXT_TYPES, ARROW_TYPE].join(" or ")}, not ${type || "empty"}`);
  const { delimiter, encoding, columns } = query;
  return readDelimited(bytesOf(request), {
    expected,
    delimiter,
    encoding,
    columns: columns?.split(",").map((name) => name.trim()),
  });
}

/** Leaves the connection open if the batch fails early, so that the sender can be told why. */
async function* bytesOf(request: IncomingMessage): AsyncGenerator<Uint8Array> {
  const stalled = (): unknown =>
    request.destroy(new ArrayViewError("bad_input", `the body stalled for ${STALL_MS / 1000} seconds`));
  let timer = setTimeout(stalled, STALL_MS);
  try {
    for await (const bytes of request.iterator({ destroyOnReturn: false })) {
      clearTimeout(timer);
      yield bytes;
      timer = setTimeout(stalled, STALL_MS);
    }
  } catch (error) {
    fail("bad_input", `the body was cut off: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}
