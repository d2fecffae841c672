/** Who may ask what. The rules are hooks on the whole server, so a new route is closed until it is opened here. */
import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { fail, NO_SECRETS } from "../../../shared/base/errors.ts";
import type { Tokens } from "../../../shared/wire/secrets/folder.ts";
import { isLoopback } from "../../../shared/wire/transport/address.ts";
import { describeUser, OWN_USER, peerUser } from "../../../shared/wire/transport/socket-users.ts";
import { DASHBOARD_FILES } from "./dashboard-routes.ts";

const READING_POSTS = ["/v1/sql", "/v1/verify"];
const readers = new WeakSet<FastifyRequest>();

/**
 * A browser lets any page send requests to loopback. Such a request names the page in `Origin` or, if the page has had
 * its own name resolve to loopback, in `Host`. The port in `Host` is free, so that tunnels work.
 */
export function refuseWebPages(app: FastifyInstance): void {
  app.addHook("onRequest", async ({ headers: { host = "", origin }, protocol }) => {
    const [, ipv6, name = ipv6] = /^(?:\[([^\]]+)\]|([^:]+))(?::\d+)?$/.exec(host) ?? [];
    if (!isLoopback(name ?? ""))
      fail("unauthorized", `the Host "${host}" is foreign; on loopback, use 127.0.0.1 or localhost`);
    if (origin !== undefined && origin !== `${protocol}://${host}`)
      fail("unauthorized", `the Origin "${origin}" is foreign; other web pages may not send requests here`);
  });
}

/** The headers by which a proxy says that it speaks for someone else. */
const FORWARDING_HEADERS = ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

/** For a cluster with no secrets. */
export function requireOwnUser(app: FastifyInstance): void {
  app.addHook("onRequest", async (request) => {
    if (isPublic(request)) return;
    const user = await peerUser(request.socket);
    const isForwarded = FORWARDING_HEADERS.some((name) => name in request.headers);
    if (user === OWN_USER && !isForwarded) return;
    fail(
      "unauthorized",
      `${NO_SECRETS}, so it serves only the user who runs it, and not ${isForwarded ? "a proxy" : describeUser(user)}; ` +
        'other users and proxies need a token: run "arrayview secrets DIR", start the cluster with --secrets DIR, and send one of its tokens',
    );
  });
}

/** A browser sends no token when it opens a page. The page then asks for one. */
function isPublic({ routeOptions }: FastifyRequest): boolean {
  return DASHBOARD_FILES.has(routeOptions.url ?? "");
}

export function requireTokens(app: FastifyInstance, tokens: Tokens): void {
  const [read, write] = [digestOf(tokens.read), digestOf(tokens.write)];
  app.addHook("onRequest", async (request) => {
    if (isPublic(request)) return;
    const [, token] =
      /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "") ??
      fail(
        "unauthorized",
        "this cluster needs a token: use --token-file or ARRAYVIEW_TOKEN, or send Authorization: Bearer TOKEN",
      );
    const given = digestOf(token);
    if (timingSafeEqual(given, write)) return;
    if (!timingSafeEqual(given, read)) fail("unauthorized", "the token is not one of this cluster's");
    const route = `${request.method} ${request.url.split("?")[0]}`;
    if (!mayOnlyRead(request)) fail("unauthorized", `the token is read-only, and ${route} needs the write token`);
    readers.add(request);
  });
}

/** Whether the request came with the read-only token, so that its statements must not write. */
export function hasReadToken(request: FastifyRequest): boolean {
  return readers.has(request);
}

/** All digests have one length, so the time that a comparison takes does not give away a token's length. */
function digestOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

/** Goes by the route that matched, as a URL has many spellings. */
function mayOnlyRead({ method, routeOptions }: FastifyRequest): boolean {
  return method === "GET" || method === "HEAD" || (method === "POST" && READING_POSTS.includes(routeOptions.url ?? ""));
}
