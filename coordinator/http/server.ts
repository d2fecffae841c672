import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { z } from "zod";
import { ArrayViewError, asArrayViewError, fail, messageOf, STATUS_BY_CODE } from "../../shared/errors.ts";
import { LIMITS } from "../../shared/limits.ts";
import type { Logger } from "../../shared/runtime/log.ts";
import { fieldsOf } from "../../shared/schema.ts";
import type { Coordinator } from "../coordinator.ts";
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

export interface HttpServer {
  readonly url: string;
  /** Lets the requests that are running finish, for a while, and takes no more. */
  close(): Promise<void>;
}

const CLOSING_GRACE_MS = 3000;

export async function serveHttp(
  coordinator: Coordinator,
  host: string,
  port: number,
  log: Logger,
): Promise<HttpServer> {
  const sendError = (thrown: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply => {
    const { code, message } = errorOf(thrown);
    if (code === "internal") log.error({ err: thrown, url: request.url }, "a request failed");
    // Whatever is left of the body is read and dropped, or the sender could not finish and hear the answer.
    request.raw.removeAllListeners("readable").resume();
    return reply.status(STATUS_BY_CODE[code]).type("application/json").send({ error: { code, message } });
  };
  const app = fastify({
    // Room for JSON's escapes. The statement itself is measured later.
    bodyLimit: 2 * LIMITS.statementBytes,
    routerOptions: { maxParamLength: 4096 },
    return503OnClosing: false,
    frameworkErrors: sendError,
  });
  app.setErrorHandler(sendError);
  app.setNotFoundHandler((request) =>
    fail("not_found", `there is no route ${request.method} ${request.url.split("?")[0]}`),
  );

  app.get("/v1/status", () => coordinator.status());
  app.post("/v1/sql", async (request, reply) => {
    const { sql, params } = checked(SQL_BODY, request.body, "the body");
    return sendAnswer(await coordinator.sql(sql, params), request.headers.accept ?? "", reply);
  });
  app.post("/v1/verify", async (request) => ({
    views: await coordinator.verify(checked(VERIFY_BODY, request.body, "the body").view),
  }));
  await app.register(async (batches) => batchRoutes(batches, coordinator));

  const url = await app
    .listen({ host, port })
    .catch((error) => fail("unavailable", `cannot serve HTTP on port ${port}: ${messageOf(error)}`));
  return {
    url,
    async close() {
      const timer = setTimeout(() => app.server.closeAllConnections(), CLOSING_GRACE_MS);
      await app.close().finally(() => clearTimeout(timer));
    },
  };
}

function batchRoutes(app: FastifyInstance, coordinator: Coordinator): void {
  // A batch's body is streamed, whatever its type and size.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("*", (_request, _body, done) => done(null));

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

/** Fastify's own errors carry a status, which says whose fault they are. */
function errorOf(thrown: unknown): ArrayViewError {
  const status = thrown instanceof Error && "statusCode" in thrown ? Number(thrown.statusCode) : 500;
  if (status === 413)
    return new ArrayViewError(
      "limit",
      `the size of a statement in bytes is limited to ${LIMITS.statementBytes.toLocaleString("en-US")}`,
    );
  if (status === 415) return new ArrayViewError("bad_input", "the Content-Type must be application/json");
  return status < 500 ? new ArrayViewError("bad_input", messageOf(thrown)) : asArrayViewError(thrown);
}
