import type { FastifyInstance } from "fastify";
import { z } from "zod";
import { ArrowWriter, arrowSchemaOf, toRecordBatch } from "../../../formats/arrow/to-arrow.ts";
import { errorLine, jsonObjects } from "../../../formats/result-writers.ts";
import { entryOf } from "../../../shared/base/collections.ts";
import { briefly } from "../../../shared/base/workspace.ts";
import { withUniqueNames } from "../../../shared/data/column-names.ts";
import { numberColumn } from "../../../shared/data/columns/column.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import { ARROW_TYPE, NDJSON_TYPE } from "../../../shared/data/source.ts";
import { Watch, watchesOf } from "../../query/index.ts";
import type { Coordinator } from "../coordinator.ts";
import { piecesOf } from "../pieces.ts";
import { checked } from "./checked.ts";
import { sendStream } from "./streaming.ts";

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
    for (const watch of watchesOf(database)) watch.close();
  });
  app.get<{ Params: { name: string } }>(
    "/v1/views/:name/changes",
    { exposeHeadRoute: false },
    async (request, reply) => {
      const { since, follow } = checked(CHANGES_QUERY, request.query, "the query string");
      const watch = new Watch(database, request.params.name, { since, follow: follow === "true" });
      reply.raw.once("close", () => watch.close());
      if (request.raw.socket.destroyed) watch.close();
      request.raw.socket.setKeepAlive(true, KEEP_ALIVE_MS);
      reply.header("arrayview-version", watch.since);
      const asLines = { type: NDJSON_TYPE, parts: linesOf(watch), failureOf: errorLine };
      const asArrow = { type: ARROW_TYPE, parts: arrowStreamsOf(watch) };
      await sendStream(reply, request.headers.accept?.includes(ARROW_TYPE) ? asArrow : asLines);
      watch.close();
    },
  );
}

/** Followers that keep up get the same tables, so they share the text too. */
const texts = new WeakMap<Table, string>();

async function* linesOf(watch: Watch): AsyncGenerator<string> {
  for await (const event of watch.events()) {
    if ("commit" in event) {
      yield `${JSON.stringify(event)}\n`;
      continue;
    }
    const { version, diff, table } = event;
    const start = `{"version":${version},"diff":${diff},"row":`;
    for (const piece of piecesOf(table))
      yield entryOf(texts, piece, () =>
        jsonObjects(watch.fields, piece)
          .map((row) => `${start}${row}}\n`)
          .join(""),
      );
  }
}

/** A stream for each version, as a column's type may widen between two. Its end is the commit mark. */
async function* arrowStreamsOf(watch: Watch): AsyncGenerator<Uint8Array> {
  let writer: ArrowWriter | undefined;
  for await (const event of watch.events()) {
    const fields = withUniqueNames([{ name: "diff", type: "int32" }, ...watch.fields]);
    const own = (writer ??= new ArrowWriter(arrowSchemaOf(fields, new Map([["version", String(event.version)]]))));
    if ("commit" in event) {
      yield own.finish();
      writer = undefined;
      continue;
    }
    for (const { columns, length } of piecesOf(event.table)) {
      const diffs = numberColumn(new Float64Array(length).fill(event.diff));
      yield briefly(() => own.write([toRecordBatch(fields, { columns: [diffs, ...columns], length })]).take());
    }
  }
}
