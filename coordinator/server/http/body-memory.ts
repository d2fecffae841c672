/** Charges the bytes of a request's body to the coordinator's memory as they arrive. */
import type { IncomingMessage } from "node:http";
import type { FastifyReply } from "fastify";
import type { MemoryShare } from "../../storage/index.ts";
import type { Coordinator } from "../coordinator.ts";
import { bytesOf } from "./body-bytes.ts";

/** A share that lasts until the reply has been sent, or its client has gone. */
export function shareFor({ raw }: FastifyReply, { database }: Coordinator): MemoryShare {
  return database.context.memory.shareFor({
    get isAlive() {
      return !raw.writableFinished && !raw.destroyed;
    },
  });
}

/** The body's bytes. `willHold` hears the size of each part first, and may refuse it. */
export async function* chargedBytesOf(
  request: IncomingMessage,
  willHold: (bytes: number) => void,
): AsyncGenerator<Uint8Array> {
  for await (const part of bytesOf(request)) {
    willHold(part.length);
    yield part;
  }
}
