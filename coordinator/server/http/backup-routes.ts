import type { FastifyInstance } from "fastify";
import { BACKUP_TYPE, readBackup } from "../../../formats/backup/records.ts";
import { dump, restore } from "../../ingest/index.ts";
import type { Coordinator } from "../coordinator.ts";
import { bytesOf } from "./body-bytes.ts";
import { sendStream } from "./streaming.ts";

/** `app` must leave bodies unread. */
export function backupRoutes(app: FastifyInstance, { database }: Coordinator): void {
  // Fastify would answer a HEAD by reading the whole backup.
  app.get("/v1/backup", { exposeHeadRoute: false }, async (_request, reply) => {
    const { bytes, close } = await dump(database);
    reply.raw.once("close", close);
    if (reply.raw.destroyed) close();
    await sendStream(reply, { type: BACKUP_TYPE, parts: bytes });
  });
  app.post("/v1/restore", (request) => restore(database, readBackup(bytesOf(request.raw), "the body", "bad_input")));
}
