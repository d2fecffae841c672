import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { Agent as TlsAgent } from "node:https";
import { text } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import { ArrayViewError, type ErrorCode, fail, messageOf } from "../shared/errors.ts";
import { CLIENT_HEADER } from "../shared/protocol/doctor.ts";
import { isLoopback } from "../shared/transport/address.ts";
import { OWN_USER } from "../shared/transport/socket-users.ts";
import { LoopbackAgent } from "./loopback-agent.ts";

export interface Call {
  readonly path: string;
  readonly accept?: string;
  /** Breaks the request off. */
  readonly signal?: AbortSignal;
  /** Makes it a POST. */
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

export function jsonBody(value: object): Call["body"] {
  return { type: "application/json", parts: [JSON.stringify(value)] };
}

/** Requests to one coordinator. Unlike `fetch`, it sets no time limit, and stops an upload as soon as it is refused. */
export class Http {
  private readonly agent: Agent;
  private readonly identity: Record<string, string>;

  /** `user` runs the cluster, if that is known. A cluster that takes no token can only be our own. */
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
    this.identity = {
      ...(token.trim() && { authorization: `Bearer ${token.trim()}` }),
      ...(client && { [CLIENT_HEADER]: encodeURIComponent(Buffer.from(String(client)).toString()) }),
    };
  }

  async json<T>(call: Call): Promise<T> {
    try {
      return JSON.parse(await this.textOf(await this.send(call)));
    } catch (error) {
      call.signal?.throwIfAborted();
      throw error;
    }
  }

  /** The response, if it is a success. If the body's source throws, the request is broken off, so the server applies none of it. */
  async send({ path, accept = "application/json", body, signal }: Call): Promise<IncomingMessage> {
    const headers = { accept, ...this.identity, ...(body && { "content-type": body.type }) };
    const outgoing = request(this.url.replace(/\/$/, "") + path, {
      method: body ? "POST" : "GET",
      headers,
      agent: this.agent,
      signal,
    });
    const over = new AbortController();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.once("response", resolve);
      outgoing.on("error", (error) => {
        if (error instanceof ArrayViewError) return reject(error);
        reject(
          outgoing.socket instanceof TLSSocket && outgoing.socket.authorizationError
            ? new ArrayViewError("unauthorized", `the certificate of ${this.url} is not trusted: ${error.message}`)
            : new ArrayViewError("unavailable", `no answer from arrayview at ${this.url}: ${messageOf(error)}`),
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
    if (!answer.startsWith('{"error":{'))
      fail("unavailable", `${this.url} answered with status ${response.statusCode}; is it arrayview?`);
    const { error }: { error: { code: ErrorCode; message: string } } = JSON.parse(answer);
    throw new ArrayViewError(error.code, error.message);
  }

  close(): void {
    this.agent.destroy();
  }

  private textOf(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) =>
      fail("unavailable", `the answer from arrayview at ${this.url} broke off: ${messageOf(error)}`),
    );
  }
}
