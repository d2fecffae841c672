import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { readArrow, writeArrow } from "../../../formats/arrow/reader.ts";
import { fail } from "../../../shared/base/errors.ts";
import { namedFieldsOf } from "../../../shared/data/schema.ts";
import { ARROW_TYPE, type SourceBlock } from "../../../shared/data/source.ts";
import { BATCH_MODES } from "../../../shared/wire/protocol/api.ts";
import { expectedNames } from "../../../shared/wire/protocol/batches.ts";
import { Assignments, type BatchOptions, Cancellations } from "../../ingest/index.ts";
import type { Coordinator } from "../coordinator.ts";
import { readBatchBody } from "./batch-body.ts";
import { bytesOf } from "./body-bytes.ts";
import { shareFor } from "./body-memory.ts";
import { checkedQuery } from "./checked.ts";
import { clientOf } from "./client-name.ts";
import { sendStream } from "./streaming.ts";

const REPEATABLE = z.union([z.string(), z.array(z.string())]).optional();

const WHOLE = z
  .string()
  .regex(/^\d{1,15}$/, "must be a whole number")
  .transform(Number);
const CHECKSUM = WHOLE.refine((checksum) => checksum < 2 ** 32, "must be below 2^32");

export const BATCH_QUERY = z.strictObject({
  mode: z.enum(BATCH_MODES).optional(),
  id: z.string().optional(),
  on_error: z.enum(["abort", "skip"]).optional(),
  columns: z.string().optional(),
  delimiter: z.string().length(1, "must be one character").optional(),
  quote: z.string().optional(),
  encoding: z.string().optional(),
  decimal: z.enum([".", ","]).optional(),
  dates: z.enum(["day-first", "month-first"]).optional(),
  set: REPEATABLE,
  null: REPEATABLE,
  handle: z.string().max(64).optional(),
  source: z.string().min(1).max(64).optional(),
  offset: WHOLE.default(0),
  checksum: CHECKSUM.default(0),
});

export const CHECKSUM_QUERY = BATCH_QUERY.omit({ id: true, on_error: true, handle: true, source: true });

export const ASSIGNMENTS_QUERY = BATCH_QUERY.pick({ set: true, decimal: true, dates: true });

const TINY_BYTES = 2 ** 17;
/** A preview is answered whole, so that its sender need not read while it writes. */
const PREVIEW_BYTES = 256 * 2 ** 20;

/** `app` must leave bodies unread. */
export function batchRoutes(app: FastifyInstance, coordinator: Coordinator): void {
  const { context } = coordinator.database;
  const cancellations = new Cancellations();
  /** The rows of a request's body, and how they are to be read. */
  const rowsOf = (
    request: FastifyRequest<{ Params: { name: string } }>,
    reply: FastifyReply,
    query: z.infer<typeof CHECKSUM_QUERY>,
  ): { blocks: AsyncIterable<SourceBlock>; options: BatchOptions } => {
    const { mode, decimal, dates, delimiter, quote, encoding } = query;
    const set = listOf(query.set);
    // A generator fails only once it is read, so that the batch's record has the failure.
    async function* blocks(): AsyncGenerator<SourceBlock> {
      const fields = namedFieldsOf(coordinator.catalog.writable(request.params.name).schema);
      const expected = expectedNames(fields, new Assignments(set, context).outlines);
      const columns = query.columns?.split(",").map((column) => column.trim());
      yield* readBatchBody(
        request.raw,
        { expected, delimiter, quote, encoding, columns },
        shareFor(reply, coordinator),
      );
    }
    return { blocks: blocks(), options: { mode, spelling: { decimal, dates }, set, null: listOf(query.null) } };
  };
  app.post<{ Params: { name: string } }>("/v1/arrays/:name/batches", (request, reply) => {
    const query = checkedQuery(BATCH_QUERY, request);
    const { id, on_error: onError, source, offset, checksum } = query;
    if (source === undefined && offset + checksum > 0) fail("bad_input", "offset and checksum need a source");
    const from = source === undefined ? undefined : { source, offset, checksum };
    const { blocks, options } = rowsOf(request, reply, query);
    const [client, isTiny] = [clientOf(request), Number(request.headers["content-length"]) <= TINY_BYTES];
    return cancellations.during(query.handle, (signal) =>
      coordinator.batch(request.params.name, blocks, { ...options, id, onError, from, isTiny, client, signal }),
    );
  });
  app.get<{ Params: { name: string; source: string } }>("/v1/arrays/:name/sources/:source", ({ params }) => {
    const { sources } = coordinator.catalog.writable(params.name);
    return sources.get(params.source) ?? fail("not_found", `${params.name} has no rows of the source ${params.source}`);
  });
  app.post<{ Params: { name: string; source: string } }>(
    "/v1/arrays/:name/sources/:source/checksum",
    (request, reply) => {
      const { name, source } = request.params;
      const query = checkedQuery(CHECKSUM_QUERY, request);
      const { blocks, options } = rowsOf(request, reply, query);
      return coordinator.loader.reread(
        name,
        blocks,
        { source, offset: query.offset, checksum: query.checksum },
        options,
      );
    },
  );
  app.post<{ Params: { handle: string } }>("/v1/batches/:handle/cancel", ({ params }) => {
    cancellations.cancel(params.handle);
    return {};
  });
  app.get<{ Params: { name: string; id: string } }>("/v1/arrays/:name/batches/:id", ({ params: { name, id } }) => {
    const { batches } = coordinator.catalog.writable(name);
    return batches.get(id)?.result ?? fail("not_found", `${name} has no batch with the id ${id}`);
  });
  app.get("/v1/assignments", (request) => {
    const { set } = checkedQuery(ASSIGNMENTS_QUERY, request);
    return { assignments: new Assignments(listOf(set), context).outlines };
  });
  app.post("/v1/assignments", async (request, reply) => {
    const { set, decimal, dates } = checkedQuery(ASSIGNMENTS_QUERY, request);
    const assignments = new Assignments(listOf(set), context);
    const parts: Uint8Array[] = [];
    let size = 0;
    for await (const block of assignments.preview(readArrow(bytesOf(request.raw)), { decimal, dates })) {
      const part = writeArrow(block);
      if ((size += part.length) > PREVIEW_BYTES)
        fail("limit", `the computed columns are limited to ${PREVIEW_BYTES} bytes; send fewer rows`);
      parts.push(part);
    }
    await sendStream(reply, { type: ARROW_TYPE, parts });
  });
}

function listOf(given: string | string[] | undefined): string[] {
  return [given ?? []].flat();
}
