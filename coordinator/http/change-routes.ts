import { pipeline } from "node:stream/promises";
import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { asArrayViewError } from "../../shared/errors.ts";
import { NDJSON_TYPE } from "../../shared/formats/source.ts";
import { jsonObjects } from "../../shared/formats/writers.ts";
import type { Coordinator } from "../coordinator.ts";
import { Watch } from "../watch/watch.ts";
import { checked } from "./checked.ts";
import { piecesOf, STALL_MS } from "./results.ts";

export const CHANGES_QUERY = z.strictObject({
  since: z
    .string()
    .regex(/^\d{1,15}$/, "must be a version: a whole number from 0 up")
    .transform(Number)
    .optional(),
  follow: z.enum(["true", "false"]).optional(),
});

/** A follower may hear nothing for hours, so only TCP can tell that it has gone. */
const KEEP_ALIVE_MS = 30_000;

export function changeRoutes(app: FastifyInstance, { database }: Coordinator): void {
  app.addHook("preClose", async () => {
    for (const watch of database.watchers) watch.close();
  });
  app.get<{ Params: { name: string } }>(
    "/v1/views/:name/changes",
    { exposeHeadRoute: false },
    async (request, reply) => {
      const { since, follow } = checked(CHANGES_QUERY, request.query, "the query string");
      const watch = new Watch(database, request.params.name, { since, follow: follow === "true" });
      const response = reply.hijack().raw;
      response.once("close", () => watch.close());
      if (request.raw.socket.destroyed) return watch.close();
      response.socket?.setKeepAlive(true, KEEP_ALIVE_MS);
      response.setTimeout(STALL_MS, () => response.writableNeedDrain && response.destroy());
      response.writeHead(200, { "content-type": NDJSON_TYPE, "arrayview-version": watch.since }).flushHeaders();
      // The lines tell of their own failure, so this fails only if the client has gone.
      await pipeline(linesOf(watch), response).catch(() => undefined);
      watch.close();
    },
  );
}

async function* linesOf(watch: Watch): AsyncGenerator<string> {
  try {
    for await (const event of watch.events()) {
      if ("commit" in event) {
        yield `${JSON.stringify(event)}\n`;
        continue;
      }
      const start = `{"version":${event.version},"diff":${event.diff},"row":`;
      for (const piece of piecesOf(event.table))
        yield jsonObjects(watch.fields, piece)
          .map((row) => `${start}${row}}\n`)
          .join("");
    }
  } catch (error) {
    const { code, message } = asArrayViewError(error);
    yield `${JSON.stringify({ error: { code, message } })}\n`;
  }
}
