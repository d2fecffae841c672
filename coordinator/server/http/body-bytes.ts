import type { IncomingMessage } from "node:http";
import { ArrayViewError, fail, messageOf } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";

/** A large body is the only writer while it arrives, so a sender that falls silent this long is given up. */
const STALL_MS = 120_000;

function checkBodyBytes(bytes: number): void {
  checkLimit(bytes, "bodyBytes", "the size of a body in bytes");
}

/** Leaves the connection open if its reader fails early, so that the sender can be told why. */
export async function* bytesOf(request: IncomingMessage): AsyncGenerator<Uint8Array> {
  checkBodyBytes(Number(request.headers["content-length"] ?? 0));
  let received = 0;
  const stalled = (): unknown =>
    request.destroy(new ArrayViewError("bad_input", `the body stalled for ${STALL_MS / 1000} seconds`));
  let timer = setTimeout(stalled, STALL_MS);
  try {
    for await (const bytes of request.iterator({ destroyOnReturn: false })) {
      clearTimeout(timer);
      checkBodyBytes((received += bytes.length));
      yield bytes;
      timer = setTimeout(stalled, STALL_MS);
    }
  } catch (error) {
    if (error instanceof ArrayViewError && error.code === "limit") throw error;
    fail("bad_input", `the body was cut off: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
  }
}
