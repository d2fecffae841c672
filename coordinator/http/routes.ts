import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { fail } from "../../shared/errors.ts";
import { fieldsOf } from "../../shared/schema.ts";
import type { Coordinator } from "../coordinator.ts";
import type { Answer } from "../statements/run.ts";
import { backupRoutes } from "./backup-routes.ts";
import { BATCH_QUERY, readBatchBody } from "./batch-body.ts";
import { sendAnswer } from "./results.ts";

/** Half a surrogate pair has no UTF-8, so it could not be stored as it came. */
const TEXT = z.string().refine((text) => !/\p{Surrogate}/u.test(text), "is not well-formed Unicode");
const SQL_BODY = z.strictObject({
  sql: TEXT,
  params: z
    .array(z.union([z.number(), TEXT, z.boolean(), z.null()], "must be a number, string, boolean or null"))
    .optional(),
});
const VERIFY_BODY = z.strictObject({ view: z.string().optional() }).default({});

export async function addRoutes(app: FastifyInstance, coordinator: Coordinator): Promise<void> {
  app.addHook("onRequest", () => coordinator.database.confirmLead());
  app.get("/v1/status", () => coordinator.status());
  app.post("/v1/sql", async (request, reply) => {
    const { sql, params } = checked(SQL_BODY, request.body, "the body");
    const send = (answer: Answer): Promise<unknown> => sendAnswer(answer, request.headers.accept ?? "", reply);
    return coordinator.consume(await coordinator.sql(sql, params), send);
  });
  app.post<{ Params: { id: string } }>("/v1/nodes/:id/drain", async ({ params }) => {
    await coordinator.drain(params.id);
    return coordinator.status();
  });
  app.post("/v1/verify", async (request) => ({
    views: await coordinator.verify(checked(VERIFY_BODY, request.body, "the body").view),
  }));
  await app.register(async (streaming) => {
    // These routes' bodies are streamed, whatever their type and size.
    streaming.removeAllContentTypeParsers();
    streaming.addContentTypeParser("*", (_request, _body, done) => done(null));
    batchRoutes(streaming, coordinator);
    backupRoutes(streaming, coordinator);
  });
}

function batchRoutes(app: FastifyInstance, coordinator: Coordinator): void {
  app.post<{ Params: { name: string } }>("/v1/arrays/:name/batches", (request) => {
    const { name } = request.params;
    const given = Object.entries(request.query ?? {}).filter(([, value]) => value !== "");
    const query = checked(BATCH_QUERY, Object.fromEntries(given), "the query string");
    const expected = fieldsOf(coordinator.catalog.writable(name).schema).map((field) => field.name);
    const { mode, id, on_error: onError, decimal, dates } = query;
    return coordinator.batch(name, readBatchBody(request.raw, query, expected), {
      mode,
      id,
      onError,
      spelling: { decimal, dates },
    });
  });
  app.get<{ Params: { name: string; id: string } }>("/v1/arrays/:name/batches/:id", ({ params: { name, id } }) => {
    return (
      coordinator.catalog.writable(name).batches.get(id)?.result ??
      fail("not_found", `${name} has no batch with the id ${id}`)
    );
  });
}

function checked<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  return fail("bad_input", `${[what, ...path].join(", ")}: ${message}`);
}
