/** Replies that are sent while they are made, and so can fail after their status has gone out. */

import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { TLSSocket } from "node:tls";
import type { FastifyReply } from "fastify";
import { type ArrayViewError, asArrayViewError } from "../../../shared/base/errors.ts";
import { FRAMES_TYPE, FrameKind, frameHead, HEARTBEAT_MS } from "../../../shared/wire/protocol/frames.ts";
import { STALL_MS } from "../pieces.ts";

/** A reset discards what has not been delivered, so the last bytes get this long to arrive. */
const LINGER_MS = 500;

type Part = string | Uint8Array;

export interface Streamed {
  readonly type: string;
  readonly parts: AsyncIterable<Part> | Iterable<Part>;
  /** For a client that takes no frames: the last bytes of a reply that has failed. */
  readonly failureOf?: (error: ArrayViewError) => Part;
}

/** Sends the parts in frames if the client accepts those, and otherwise as they are. It never fails. */
export async function sendStream(reply: FastifyReply, { type, parts, failureOf }: Streamed): Promise<void> {
  const isFramed = reply.request.headers.accept?.includes(FRAMES_TYPE) ?? false;
  // Without the second header, nginx holds back what a follower is waiting for.
  reply.header("content-type", isFramed ? FRAMES_TYPE : type).header("x-accel-buffering", "no");
  const response = reply.hijack().raw;
  for (const [name, value] of Object.entries(reply.getHeaders()))
    if (value !== undefined) response.setHeader(name, value);
  response.setTimeout(STALL_MS, () => response.writableNeedDrain && breakOff(response));
  response.writeHead(200).flushHeaders();
  const sending = isFramed ? sendFrames(response, parts) : sendPlain(response, parts, failureOf);
  // A failure of the parts has been sent, so this one means that the client has gone.
  await sending.catch(() => undefined);
}

/** Ends a reply in a way that no client or proxy takes for its proper end. */
export function breakOff(response: ServerResponse): void {
  const { socket } = response;
  // Without chunks, closing the connection is how a whole reply ends too. Node.js cannot reset one that has TLS.
  if (socket && !response.chunkedEncoding && !(socket instanceof TLSSocket)) socket.resetAndDestroy();
  else response.destroy();
}

async function sendFrames(response: ServerResponse, parts: Streamed["parts"]): Promise<void> {
  const frame = (kind: number, text = ""): Buffer =>
    Buffer.concat([frameHead(kind, Buffer.byteLength(text)), Buffer.from(text)]);
  const heartbeat = setInterval(
    () => response.writableNeedDrain || response.write(frame(FrameKind.DATA)),
    HEARTBEAT_MS,
  );
  response.once("close", () => clearInterval(heartbeat));
  async function* frames(): AsyncGenerator<Part> {
    let last = frame(FrameKind.END);
    try {
      for await (const part of parts) {
        // The part is written before any timer runs, so no heartbeat falls inside its frame.
        response.write(frameHead(FrameKind.DATA, Buffer.byteLength(part)));
        yield part;
      }
    } catch (error) {
      const { code, message } = asArrayViewError(error);
      last = frame(FrameKind.ERROR, JSON.stringify({ code, message }));
    }
    clearInterval(heartbeat);
    yield last;
  }
  await pipeline(frames(), response).finally(() => clearInterval(heartbeat));
}

async function sendPlain(
  response: ServerResponse,
  parts: Streamed["parts"],
  failureOf: Streamed["failureOf"],
): Promise<void> {
  let failure: ArrayViewError | undefined;
  async function* untilFailure(): AsyncGenerator<Part> {
    try {
      yield* parts;
    } catch (error) {
      failure = asArrayViewError(error);
    }
  }
  await pipeline(untilFailure(), response, { end: false });
  if (!failure) return void response.end();
  response.write(failureOf?.(failure) ?? "", () => sleep(LINGER_MS).then(() => breakOff(response)));
}
