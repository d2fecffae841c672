import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { ArrayViewError, type ErrorCode, fail, messageOf } from "../shared/errors.ts";

export interface Call {
  readonly path: string;
  readonly accept?: string;
  /** Breaks the request off. */
  readonly signal?: AbortSignal;
  /** Makes it a POST. */
  readonly body?: { readonly type: string; readonly parts: AsyncIterable<Uint8Array> | Iterable<Uint8Array | string> };
}

export function jsonBody(value: object): Call["body"] {
  return { type: "application/json", parts: [JSON.stringify(value)] };
}

/** Requests to one coordinator. Unlike `fetch`, it sets no time limit, and stops an upload as soon as it is refused. */
export class Http {
  private readonly agent = new Agent({ keepAlive: true });

  constructor(readonly url: string) {
    if (!URL.canParse(url) || new URL(url).protocol !== "http:")
      fail("bad_input", `${url} is not a URL like http://127.0.0.1:7070`);
  }

  async json<T>(call: Call): Promise<T> {
    try {
      return JSON.parse(await text(await this.send(call)));
    } catch (error) {
      call.signal?.throwIfAborted();
      throw error;
    }
  }

  /** The response, if it is a success. If the body's source throws, the request is broken off, so the server applies none of it. */
  async send({ path, accept = "application/json", body, signal }: Call): Promise<IncomingMessage> {
    const headers = { accept, ...(body && { "content-type": body.type }) };
    const outgoing = request(this.url.replace(/\/$/, "") + path, {
      method: body ? "POST" : "GET",
      headers,
      agent: this.agent,
      signal,
    });
    const over = new AbortController();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.once("response", resolve);
      outgoing.on("error", (error) =>
        reject(new ArrayViewError("unavailable", `no answer from arrayview at ${this.url}: ${messageOf(error)}`)),
      );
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
    const answer = await text(response);
    if (!outgoing.writableEnded) outgoing.destroy();
    if (!answer.startsWith('{"error":{'))
      fail("unavailable", `${this.url} answered with status ${response.statusCode}; is it arrayview?`);
    const { error }: { error: { code: ErrorCode; message: string } } = JSON.parse(answer);
    throw new ArrayViewError(error.code, error.message);
  }

  close(): void {
    this.agent.destroy();
  }
}
