import type { IncomingMessage } from "node:http";
import type { FastifyInstance } from "fastify";

export interface Patience {
  readonly connections: number;
  /** For a request's headers, and for a TLS handshake. */
  readonly headersMs: number;
  /** For a body that is read whole, or that is dropped because its request was refused. */
  readonly bodyMs: number;
}

export const PATIENCE: Patience = { connections: 1000, headersMs: 20_000, bodyMs: 120_000 };

/** Longer than the 60 seconds for which load balancers commonly keep an idle connection. */
const IDLE_MS = 72_000;

/** What Node.js takes only when a server is made. */
export function serverTimeouts({ headersMs }: Patience) {
  return {
    requestTimeout: 0,
    keepAliveTimeout: IDLE_MS,
    headersTimeout: headersMs,
    handshakeTimeout: headersMs,
    connectionsCheckingInterval: headersMs / 4,
  };
}

/**
 * Node's own `requestTimeout` would also cut off a batch, which may be of any size. So a request's deadline is lifted
 * when it reaches its route: by then its body has been read, or is the route's to stream and to time.
 */
export function limitSlowClients(app: FastifyInstance, { connections, bodyMs }: Patience): void {
  app.server.maxConnections = connections;
  const lifts = new WeakMap<IncomingMessage, () => void>();
  app.server.prependListener("request", (request: IncomingMessage) => {
    const { socket } = request;
    const timer = setTimeout(() => socket.destroy(), bodyMs).unref();
    const lift = (): void => clearTimeout(timer);
    lifts.set(request, lift);
    request.once("close", lift);
  });
  app.addHook("preValidation", async ({ raw }) => lifts.get(raw)?.());
}
