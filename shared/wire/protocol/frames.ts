/**
 * A streamed reply, in frames that say where it ends and why.
 *
 * HTTP's own end of a reply does not survive every proxy: over HTTP/1.0, one that breaks off looks like one that ended.
 * So a client adds `FRAMES_TYPE` to its `Accept`, and then gets what it asked for as a series of frames:
 *
 *     u8 kind, u32 length (little-endian), the payload
 *
 * The last frame is `END` or `ERROR`. The dashboard imports this file, so it uses nothing of Node.js.
 */
import { ArrayViewError, type ErrorCode, fail, messageOf } from "../../base/errors.ts";

export const FRAMES_TYPE = "application/vnd.arrayview.frames";

/**
 * `DATA` holds the next bytes of the reply, or none as a heartbeat. `ERROR` holds JSON with a `code` and a `message`.
 */
export const FrameKind = { DATA: 0, END: 1, ERROR: 2 } as const;

/** A reply in frames is never silent for longer than this. */
export const HEARTBEAT_MS = 5000;

const HEAD_BYTES = 5;

export function frameHead(kind: number, length: number): Uint8Array {
  const head = new Uint8Array(HEAD_BYTES);
  head[0] = kind;
  new DataView(head.buffer).setUint32(1, length, true);
  return head;
}

/**
 * The bytes that the frames carry. It ends only at an `END` frame, and otherwise fails. `name` says what the reply is.
 */
export async function* readFrames(bytes: AsyncIterable<Uint8Array>, name: string): AsyncGenerator<Uint8Array> {
  const head = new Uint8Array(HEAD_BYTES);
  const decoder = new TextDecoder();
  let [headBytes, left, errorText] = [0, 0, ""];
  try {
    for await (let rest of bytes) {
      while (rest.length > 0) {
        const part = rest.subarray(0, headBytes < HEAD_BYTES ? HEAD_BYTES - headBytes : left);
        rest = rest.subarray(part.length);
        if (headBytes < HEAD_BYTES) {
          head.set(part, headBytes);
          if ((headBytes += part.length) < HEAD_BYTES) break;
          left = new DataView(head.buffer).getUint32(1, true);
        } else {
          left -= part.length;
          if (head[0] === FrameKind.DATA) yield part;
          else errorText += decoder.decode(part, { stream: true });
        }
        if (left > 0 || head[0] === FrameKind.END) continue;
        if (head[0] !== FrameKind.DATA) throwError(errorText);
        headBytes = 0;
      }
    }
  } catch (error) {
    if (error instanceof ArrayViewError) throw error;
    fail("unavailable", `${name} broke off: ${messageOf(error)}`);
  }
  if (headBytes < HEAD_BYTES || head[0] !== FrameKind.END)
    fail("unavailable", `${name} broke off: the connection was closed before its end`);
}

function throwError(json: string): never {
  const { code, message }: { code: ErrorCode; message: string } = JSON.parse(json);
  return fail(code, message);
}
