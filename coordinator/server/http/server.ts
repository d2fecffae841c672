import { createServer, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import fastify, { type FastifyReply, type FastifyRequest } from "fastify";
import { ArrayViewError, asArrayViewError, fail, messageOf, STATUS_BY_CODE } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import type { Logger } from "../../../shared/base/log.ts";
import type { Tokens } from "../../../shared/wire/secrets/folder.ts";
import { isLoopback, requireLoopback } from "../../../shared/wire/transport/address.ts";
import type { Coordinator } from "../coordinator.ts";
import { Metrics } from "../metrics/metrics.ts";
import { refuseWebPages, requireOwnUser, requireTokens } from "./access.ts";
import { dashboardRoutes } from "./dashboard-routes.ts";
import { metricsRoutes } from "./metrics-routes.ts";
import { addRoutes } from "./routes.ts";
import { limitSlowClients, PATIENCE, type Patience, serverTimeouts } from "./slow-clients.ts";
import { breakOff } from "./streaming.ts";

export interface HttpSettings {
  readonly host: string;
  readonly port: number;
  /** Without tokens, `host` must be on loopback, and only our own user is served. */
  readonly tokens?: Tokens;
  /** As PEM. */
  readonly tls?: { readonly cert: string; readonly key: string };
  readonly patience?: Patience;
}

export interface HttpServer {
  readonly url: string;
  /** Lets the requests that are running finish, for a while, and takes no more. */
  close(): Promise<void>;
}

const CLOSING_GRACE_MS = 3000;

export async function serveHttp(
  coordinator: Coordinator,
  { host, port, tokens, tls, patience = PATIENCE }: HttpSettings,
  log: Logger,
): Promise<HttpServer> {
  if (!tokens) requireLoopback(host, `--host ${host}`);
  const metrics = Metrics.of(coordinator);
  const sendError = (thrown: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply => {
    const { code, message } = errorOf(thrown);
    // A query whose client has hung up ends in an error too, but nothing is wrong.
    if (!reply.raw.destroyed) metrics.countError(code);
    if (code === "internal") log.error({ err: thrown, url: request.url }, "a request failed");
    if (code === "unauthorized") reply.header("www-authenticate", "Bearer");
    // Whatever is left of the body is read and dropped, or the sender could not finish and hear the answer.
    request.raw.removeAllListeners("data").resume();
    return reply.status(STATUS_BY_CODE[code]).type("application/json").send({ error: { code, message } });
  };
  const timeouts = serverTimeouts(patience);
  const app = fastify({
    serverFactory: (handle) =>
      tls ? createTlsServer({ ...timeouts, ...tls }, handle) : createServer(timeouts, handle),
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

  limitSlowClients(app, patience);
  if (isLoopback(host)) refuseWebPages(app);
  if (tokens) requireTokens(app, tokens);
  else requireOwnUser(app);
  metricsRoutes(app, metrics);
  dashboardRoutes(app);
  await addRoutes(app, coordinator);

  const open = new Set<ServerResponse>();
  app.server.prependListener("request", (_request, response: ServerResponse) => {
    open.add(response);
    response.once("close", () => open.delete(response));
  });
  const hangUp = (): void => {
    for (const response of open) breakOff(response);
    app.server.closeAllConnections();
  };

  const url = await app
    .listen({ host, port })
    .catch((error) => fail("unavailable", `cannot serve HTTP on ${host}, port ${port}: ${messageOf(error)}`));
  return {
    // Fastify cannot tell that a server which it did not make speaks TLS.
    url: tls ? url.replace("http:", "https:") : url,
    async close() {
      const timer = setTimeout(hangUp, CLOSING_GRACE_MS);
      await app.close().finally(() => clearTimeout(timer));
    },
  };
}

/** Fastify's own errors carry a status, which says whose fault they are. */
function errorOf(thrown: unknown): ArrayViewError {
  if (thrown instanceof ArrayViewError) return thrown;
  const status = thrown instanceof Error && "statusCode" in thrown ? Number(thrown.statusCode) : 500;
  const most = LIMITS.statementBytes.toLocaleString("en-US");
  if (status === 413) return new ArrayViewError("limit", `the size of a statement in bytes is limited to ${most}`);
  if (status === 415) return new ArrayViewError("bad_input", "the Content-Type must be application/json");
  return status < 500 ? new ArrayViewError("bad_input", messageOf(thrown)) : asArrayViewError(thrown);
}
