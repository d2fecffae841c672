import fastify, { type FastifyReply, type FastifyRequest } from "fastify";
import { ArrayViewError, asArrayViewError, fail, messageOf, STATUS_BY_CODE } from "../../shared/errors.ts";
import { LIMITS } from "../../shared/limits.ts";
import type { Logger } from "../../shared/runtime/log.ts";
import type { Coordinator } from "../coordinator.ts";
import { addRoutes } from "./routes.ts";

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

  await addRoutes(app, coordinator);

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
