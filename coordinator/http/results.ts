import { Readable } from "node:stream";
import type { FastifyReply } from "fastify";
import { jsonRows, RESULT_WRITERS } from "../../shared/formats/writers.ts";
import { checkLimit } from "../../shared/limits.ts";
import type { SqlResult } from "../../shared/protocol/api.ts";
import type { JsonValue } from "../../shared/values/display.ts";
import { readAhead } from "../batch/read-ahead.ts";
import type { Answer } from "../statements/run.ts";

/** Nothing that a later version replaces is freed while a result is being read, so a reader may pause only this long. */
const STALL_MS = 600_000;

/** Reads all of an answer, and closes it. */
export async function toSqlResult(answer: Answer): Promise<SqlResult> {
  const { version, fields, message, batch, notices } = answer;
  const parts: JsonValue[][][] = [];
  let values = 0;
  try {
    for await (const table of answer.tables) {
      values += table.length * fields.length;
      checkLimit(
        values,
        "jsonResultValues",
        "the number of values in a JSON result",
        "; ask for CSV, NDJSON or Arrow, which stream",
      );
      parts.push(jsonRows(fields, table));
    }
  } finally {
    answer.close();
  }
  return { version, columns: fields, rows: parts.flat(), stats: answer.stats(), notices, message, batch };
}

/** Sends a query's rows in the form that `accept` asks for, and anything else as JSON. */
export async function sendAnswer(answer: Answer, accept: string, reply: FastifyReply): Promise<FastifyReply> {
  // A client that has gone stops the query.
  reply.raw.once("close", answer.close);
  if (reply.raw.destroyed) answer.close();
  const [type, write] = [...RESULT_WRITERS].find(([candidate]) => accept.includes(candidate)) ?? [];
  if (!type || !write || answer.message !== undefined) return reply.send(await toSqlResult(answer));
  // Most failures come with the first rows, while a status can still be sent. A later one breaks the connection.
  const tables = await readAhead(answer.tables);
  reply.raw.setTimeout(STALL_MS, () => reply.raw.destroy());
  reply.type(type.startsWith("text/") ? `${type}; charset=utf-8` : type).header("arrayview-version", answer.version);
  if (answer.notices.length > 0) reply.header("arrayview-notices", encodeURIComponent(JSON.stringify(answer.notices)));
  return reply.send(Readable.from(write(answer.fields, tables), { objectMode: false }));
}
