import { on } from "node:events";
import type { IncomingMessage } from "node:http";
import { ArrayViewError, fail, messageOf } from "../../../shared/base/errors.ts";
import { CUT_OFF } from "../../../shared/base/events/phrases.ts";
import { checkLimit } from "../../../shared/base/limits.ts";

/** A large body keeps its turn while it arrives, so a sender that falls silent this long is given up. */
const STALL_MS = 120_000;
/** The marks count parts of up to 64 kB. The stream's own iterator would stop and restart the socket for each. */
const READ_AHEAD = { close: ["end"], highWaterMark: 32, lowWaterMark: 16 };

function checkBodyBytes(bytes: number): void {
  checkLimit(bytes, "bodyBytes", "the size of a body in bytes");
}

/** Leaves the connection open if its reader fails early, so that the sender can be told why. */
export async function* bytesOf(request: IncomingMessage): AsyncGenerator<Uint8Array> {
  checkBodyBytes(Number(request.headers["content-length"] ?? 0));
  let received = 0;
  let isWaiting = true;
  const timer = setTimeout(() => {
    if (isWaiting) request.destroy(new ArrayViewError("bad_input", `the body stalled for ${STALL_MS / 1000} seconds`));
  }, STALL_MS);
  try {
    if (request.destroyed) throw request.errored ?? new Error("the connection has closed");
    for await (const [bytes] of on(request, "data", READ_AHEAD)) {
      isWaiting = false;
      checkBodyBytes((received += bytes.length));
      yield bytes;
      isWaiting = true;
      timer.refresh();
    }
  } catch (error) {
    if (error instanceof ArrayViewError && error.code === "limit") throw error;
    fail("bad_input", `${CUT_OFF}: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}
