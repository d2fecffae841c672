import { once } from "node:events";
import { Agent, type ClientRequest, type IncomingMessage, type RequestOptions, request } from "node:http";
import { Agent as TlsAgent } from "node:https";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import { ArrayViewError, type ErrorCode, fail, messageOf } from "../shared/base/errors.ts";
import { CLIENT_HEADER } from "../shared/wire/protocol/doctor.ts";
import { FRAMES_TYPE, readFrames } from "../shared/wire/protocol/frames.ts";
import { isLoopback } from "../shared/wire/transport/address.ts";
import { OWN_USER } from "../shared/wire/transport/socket-users.ts";
import { failIfPeerDies } from "./dead-peers.ts";
import { LoopbackAgent } from "./loopback-agent.ts";

export interface Call {
  readonly path: string;
  readonly accept?: string;
  /** Breaks the request off. */
  readonly signal?: AbortSignal;
  /** With a body the request is a POST, and otherwise a GET. */
  readonly body?: { readonly type: string; readonly parts: AsyncIterable<Uint8Array> | Iterable<Uint8Array | string> };
}

export interface Credentials {
  /** The cluster's read-only or read-write token. */
  readonly token?: string;
  /** For https: the PEM certificates to trust, in place of the usual ones. */
  readonly ca?: string;
  /** The name that the cluster charges these requests to. By default it is this host's address. */
  readonly client?: string;
}

/**
 * Servers and proxies close idle connections, some after 5 seconds. A program that has been busy meanwhile has yet to
 * hear of that, so a connection that has been idle this long is not used again.
 */
const LONGEST_IDLE_MS = 4000;

/** The reply did not come whole, so the coordinator may or may not have done what was asked. */
export class NoAnswer extends ArrayViewError {
  constructor(message: string) {
    super("unavailable", message);
  }
}

export function jsonBody(value: object): Call["body"] {
  return { type: "application/json", parts: [JSON.stringify(value)] };
}

/** Requests to one coordinator. Unlike `fetch`, it sets no time limit, and stops an upload as soon as it is refused. */
export class Http {
  private readonly agent: Agent;
  private readonly identity: Record<string, string>;
  private readonly idleSinceMs = new WeakMap<Duplex, number>();

  /** `user` is the id of the user who runs the cluster, if known. Without a token, that is taken to be our own user. */
  constructor(
    readonly url: string,
    { token = "", ca, client }: Credentials = {},
    user = token ? undefined : OWN_USER,
  ) {
    const protocol = URL.canParse(url) ? new URL(url).protocol : "";
    if (protocol !== "http:" && protocol !== "https:")
      fail("bad_input", `${url} is not a URL like http://127.0.0.1:7070`);
    if (!/^\s*[!-~]*\s*$/.test(token)) fail("bad_input", "the token must be one word of ASCII");
    const options = { keepAlive: true };
    const isLocal = user !== undefined && isLoopback(new URL(url).hostname.replace(/^\[|\]$/g, ""));
    if (protocol === "https:") this.agent = new TlsAgent({ ...options, ca });
    else this.agent = isLocal ? new LoopbackAgent(user, options) : new Agent(options);
    this.agent.on("free", (socket: Duplex) => this.idleSinceMs.set(socket, Date.now()));
    this.identity = {
      ...(token.trim() && { authorization: `Bearer ${token.trim()}` }),
      ...(client && { [CLIENT_HEADER]: encodeURIComponent(Buffer.from(String(client)).toString()) }),
    };
  }

  async json<T>(call: Call): Promise<T> {
    try {
      return this.parse(await this.textOf(await this.send(call)));
    } catch (error) {
      call.signal?.throwIfAborted();
      throw error;
    }
  }

  /** As `send`, for a reply that may stream. Its body is then to be read with `bytesOf`. */
  stream(call: Call & { readonly accept: string }): Promise<IncomingMessage> {
    return this.send({ ...call, accept: `${call.accept}, ${FRAMES_TYPE}` });
  }

  /** The body of a reply that streams. It ends only if the reply is whole, and otherwise fails with the cause. */
  async *bytesOf(response: IncomingMessage): AsyncGenerator<Uint8Array> {
    if (response.headers["content-type"] !== FRAMES_TYPE) {
      response.destroy();
      fail("bad_input", `${this.url} does not mark the end of its replies; upgrade it to this client's release`);
    }
    yield* readFrames(response, `the answer from arrayview at ${this.url}`);
  }

  /**
   * The response, if it is a success. If the body's source throws, the request is broken off, so the server applies
   * none of it.
   */
  async send({ path, accept = "application/json", body, signal }: Call): Promise<IncomingMessage> {
    const headers = { accept, ...this.identity, ...(body && { "content-type": body.type }) };
    const outgoing = this.request(path, { method: body ? "POST" : "GET", headers, signal });
    failIfPeerDies(outgoing, () => this.request("/", { method: "HEAD", headers: this.identity }));
    const over = new AbortController();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.once("response", resolve);
      outgoing.on("error", (error) => {
        if (error instanceof ArrayViewError) return reject(error);
        reject(
          outgoing.socket instanceof TLSSocket && outgoing.socket.authorizationError
            ? new ArrayViewError("unauthorized", `the certificate of ${this.url} is not trusted: ${error.message}`)
            : new NoAnswer(`no answer from arrayview at ${this.url}: ${messageOf(error)}`),
        );
      });
      const upload = async (): Promise<void> => {
        for await (const part of body?.parts ?? []) {
          over.signal.throwIfAborted();
          if (!outgoing.write(part)) await once(outgoing, "drain", { signal: over.signal });
        }
        outgoing.end();
      };
      upload().catch((error) => {
        if (over.signal.aborted) return;
        reject(error);
        outgoing.destroy();
      });
    }).finally(() => over.abort());
    if (response.statusCode === 200) return response;
    const answer = await this.textOf(response);
    if (!outgoing.writableEnded) outgoing.destroy();
    if (!answer.startsWith('{"error":{')) {
      if (response.statusCode === 413)
        fail("limit", `a proxy at ${this.url} refused the request as too large; raise its limit on a request's body`);
      throw new NoAnswer(`${this.url} answered with status ${response.statusCode}; is it arrayview?`);
    }
    const { error }: { error: { code: ErrorCode; message: string } } = this.parse(answer);
    throw new ArrayViewError(error.code, error.message);
  }

  close(): void {
    this.agent.destroy();
  }

  /** JSON that does not parse has been cut short on its way. */
  parse<T>(json: string): T {
    try {
      return JSON.parse(json);
    } catch (error) {
      return this.brokeOff(error);
    }
  }

  textOf(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) => this.brokeOff(error));
  }

  private brokeOff(error: unknown): never {
    throw new NoAnswer(`the answer from arrayview at ${this.url} broke off: ${messageOf(error)}`);
  }

  private request(path: string, options: RequestOptions): ClientRequest {
    for (const socket of Object.values(this.agent.freeSockets).flat())
      if (socket && Date.now() - (this.idleSinceMs.get(socket) ?? 0) > LONGEST_IDLE_MS) socket.destroy();
    return request(this.url.replace(/\/$/, "") + path, { ...options, agent: this.agent });
  }
}
