import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { fail } from "../../shared/errors.ts";
import { BATCH_MODES } from "../../shared/protocol/api.ts";
import { fieldsOf } from "../../shared/schema.ts";
import type { Coordinator } from "../coordinator.ts";
import { readBatchBody } from "./batch-body.ts";
import { checkedQuery } from "./checked.ts";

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

/** `app` must leave bodies unread. */
export function batchRoutes(app: FastifyInstance, coordinator: Coordinator): void {
  app.post<{ Params: { name: string } }>("/v1/arrays/:name/batches", (request) => {
    const { name } = request.params;
    const query = checkedQuery(BATCH_QUERY, request);
    const { mode, id, on_error: onError, decimal, dates, delimiter, encoding } = query;
    const expected = fieldsOf(coordinator.catalog.writable(name).schema).map((field) => field.name);
    const columns = query.columns?.split(",").map((column) => column.trim());
    const blocks = readBatchBody(request.raw, { expected, delimiter, encoding, columns });
    return coordinator.batch(name, blocks, { mode, id, onError, spelling: { decimal, dates } });
  });
  app.get<{ Params: { name: string; id: string } }>("/v1/arrays/:name/batches/:id", ({ params: { name, id } }) => {
    return (
      coordinator.catalog.writable(name).batches.get(id)?.result ??
      fail("not_found", `${name} has no batch with the id ${id}`)
    );
  });
}
