/**
 * A query may compute, and a follower wait, for hours. So a request has no time limit, but its peer must show that it
 * lives.
 */
import type { ClientRequest, IncomingMessage } from "node:http";
import { FRAMES_TYPE, HEARTBEAT_MS } from "../shared/wire/protocol/frames.ts";

/**
 * Silence is counted in ticks of our own timer, so that a pause of this process does not look like a death of the
 * other.
 */
const MOST_SILENT_TICKS = 6;

/**
 * Fails `outgoing` once its peer has given no sign of life for 30 seconds. A reply in frames has heartbeats. For any
 * other, the sign is an answer to a second request, which `probe` makes.
 */
export function failIfPeerDies(outgoing: ClientRequest, probe: () => ClientRequest): void {
  let [silentTicks, bytesRead] = [0, 0];
  let response: IncomingMessage | undefined;
  let probing: ClientRequest | undefined;

  const ask = (): ClientRequest =>
    probe()
      .on("response", (answer) => {
        silentTicks = 0;
        answer.on("error", () => undefined).resume();
      })
      .on("error", (error: NodeJS.ErrnoException) => {
        // A coordinator at its limit of connections resets new ones, which shows that it is alive.
        if (error.code === "ECONNRESET") silentTicks = 0;
      })
      .on("close", () => (probing = undefined))
      .end();
  const tick = (): void => {
    const before = bytesRead;
    bytesRead = outgoing.socket?.bytesRead ?? 0;
    // While bytes wait for our own reader, the peer cannot send more.
    const isHeard = bytesRead !== before || (response?.readableLength ?? 0) > 0;
    silentTicks = isHeard ? 0 : silentTicks + 1;
    if (silentTicks >= MOST_SILENT_TICKS)
      (response ?? outgoing).destroy(new Error(`it was silent for ${(silentTicks * HEARTBEAT_MS) / 1000} seconds`));
    else if (!isHeard && response?.headers["content-type"] !== FRAMES_TYPE) probing ??= ask();
  };

  const timer = setInterval(tick, HEARTBEAT_MS).unref();
  // TCP keep-alive detects a lost connection to a live peer. Node's agent does not turn it on for TLS sockets.
  outgoing.setSocketKeepAlive(true, HEARTBEAT_MS);
  outgoing.once("response", (incoming) => (response = incoming));
  outgoing.once("close", () => {
    clearInterval(timer);
    probing?.destroy();
  });
}
