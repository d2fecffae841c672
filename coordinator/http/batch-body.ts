import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { fail } from "../../shared/errors.ts";
import { readArrow } from "../../shared/formats/arrow-source.ts";
import { readDelimited } from "../../shared/formats/delimited.ts";
import { ARROW_TYPE, type SourceBlock } from "../../shared/formats/source.ts";
import { BATCH_MODES } from "../../shared/protocol/api.ts";
import { bytesOf } from "./body-bytes.ts";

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
