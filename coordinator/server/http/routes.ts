import { Readable } from "node:stream";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { z } from "zod";
import { compileView, neighboursOf } from "../../sql/index.ts";
import type { Coordinator } from "../coordinator.ts";
import { hasReadToken } from "./access.ts";
import { backupRoutes } from "./backup-routes.ts";
import { batchRoutes } from "./batch-routes.ts";
import { chargedBytesOf, shareFor } from "./body-memory.ts";
import { changeRoutes } from "./change-routes.ts";
import { checked } from "./checked.ts";
import { clientOf } from "./client-name.ts";
import { definitionRoute } from "./definition-route.ts";
import { doctorRoutes } from "./doctor-routes.ts";
import { sendAnswer } from "./results.ts";
import { parametersOf, parseParametersExactly, SQL_BODY } from "./sql-body.ts";

/** A body is held as bytes, as text, and parsed. */
const JSON_COPIES = 3;
const SHORT_BODY_BYTES = 2 ** 16;
const VERIFY_BODY = z.strictObject({ view: z.string().optional() }).default({});

export async function addRoutes(app: FastifyInstance, coordinator: Coordinator): Promise<void> {
  parseParametersExactly(app);
  app.addHook("onRequest", () => coordinator.database.confirmLead());
  app.get("/v1/status", () => coordinator.status());
  const preParsing = async ({ headers, raw }: FastifyRequest, reply: FastifyReply): Promise<Readable> => {
    if (Number(headers["content-length"]) <= SHORT_BODY_BYTES) return raw;
    const share = shareFor(reply, coordinator);
    let held = 0;
    const hold = (bytes: number): void => share.require(JSON_COPIES * (held += bytes), "the statement", "shorten it");
    return Readable.from(chargedBytesOf(raw, hold), { objectMode: false });
  };
  app.post("/v1/sql", { preParsing }, async (request, reply) => {
    const { sql, params, readOnly } = checked(SQL_BODY, request.body, "the body");
    const gone = new AbortController();
    reply.raw.once("close", () => reply.raw.writableFinished || gone.abort());
    if (reply.raw.destroyed) gone.abort();
    const first = await coordinator.sql(sql, parametersOf(params), {
      client: clientOf(request),
      signal: gone.signal,
      readOnly: hasReadToken(request) ? "token" : readOnly ? "request" : undefined,
    });
    return coordinator.consume(first, (answer) => sendAnswer(answer, request.headers.accept ?? "", reply));
  });
  app.post<{ Params: { id: string } }>("/v1/nodes/:id/drain", async ({ params }) => {
    await coordinator.drain(params.id);
    return coordinator.status();
  });
  app.get<{ Params: { name: string } }>("/v1/views/:name/neighbours", ({ params }) => {
    const { catalog } = coordinator;
    const relation = catalog.get(params.name);
    return { neighbours: (relation.kind === "view" && neighboursOf(compileView(relation.view, catalog))) || null };
  });
  app.post("/v1/verify", async (request) => ({
    views: await coordinator.verify(checked(VERIFY_BODY, request.body, "the body").view),
  }));
  const { tuning, doctor } = coordinator;
  if (tuning) app.get("/v1/advice/nodes", () => tuning.adviseNodes());
  if (doctor) doctorRoutes(app, doctor);
  changeRoutes(app, coordinator);
  await app.register(async (streaming) => {
    // These routes' bodies are streamed, whatever their type and size.
    streaming.removeAllContentTypeParsers();
    streaming.addContentTypeParser("*", (_request, _body, done) => done(null));
    batchRoutes(streaming, coordinator);
    definitionRoute(streaming, coordinator);
    backupRoutes(streaming, coordinator);
  });
}
