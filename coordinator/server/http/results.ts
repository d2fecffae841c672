import type { FastifyReply } from "fastify";
import { jsonRows, RESULT_WRITERS } from "../../../formats/result-writers.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { bytesOf, type Table } from "../../../shared/data/columns/table.ts";
import type { JsonValue } from "../../../shared/data/values/display.ts";
import type { SqlResult } from "../../../shared/wire/protocol/api.ts";
import { readAhead } from "../../ingest/index.ts";
import type { Answer } from "../../storage/index.ts";
import { inPieces, PIECE_BYTES } from "../pieces.ts";
import { sendStream } from "./streaming.ts";

/** A stream begins once it has so many rows, so that a failure among them is a plain error reply. */
const FIRST_ROWS = 1000;
const USE_A_STREAM = "; ask for CSV, NDJSON or Arrow, which stream";

async function* withFirstRowsTogether(tables: AsyncIterable<Table>): AsyncGenerator<Table> {
  const held: Table[] = [];
  let [rows, bytes] = [0, 0];
  for await (const table of tables) {
    held.push(table);
    rows += table.length;
    if (rows >= FIRST_ROWS || (bytes += bytesOf(table)) >= PIECE_BYTES) yield* held.splice(0);
  }
  yield* held;
}

/** Hands all of an answer's rows to `take`, closes it, and returns the rest of the result. */
async function readAll(answer: Answer, take: (rows: JsonValue[][]) => void): Promise<Omit<SqlResult, "rows">> {
  const { version, fields, message, batch, notices } = answer;
  let values = 0;
  try {
    for await (const table of inPieces(answer.tables)) {
      values += table.length * fields.length;
      checkLimit(values, "jsonResultValues", "the number of values in a JSON result", USE_A_STREAM);
      if (table.length > 0) take(jsonRows(fields, table));
    }
  } finally {
    answer.close();
  }
  return { version, columns: fields, stats: answer.stats(), notices, message, batch };
}

/** Reads all of an answer, and closes it. */
export async function toSqlResult(answer: Answer): Promise<SqlResult> {
  const parts: JsonValue[][][] = [];
  return { ...(await readAll(answer, (rows) => parts.push(rows))), rows: parts.flat() };
}

/** What `toSqlResult` gives, as JSON. Its size is checked as it grows. */
async function toJsonBytes(answer: Answer): Promise<Buffer> {
  const parts: Buffer[] = [];
  let bytes = 0;
  const share = answer.reading?.context.memory.shareFor(answer.reading.job);
  const rest = await readAll(answer, (rows) => {
    const part = Buffer.from(`${bytes > 0 ? "," : ""}${JSON.stringify(rows).slice(1, -1)}`);
    checkLimit((bytes += part.length), "jsonResultBytes", "the size in bytes of a JSON result", USE_A_STREAM);
    // The parts are copied into one at the end.
    if (answer.message === undefined) share?.require(2 * bytes, "a JSON result, which does not stream,");
    parts.push(part);
  });
  return Buffer.concat([Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"rows":[`), ...parts, Buffer.from("]}")]);
}

/** Sends a query's rows in the form that `accept` asks for, and anything else as JSON. */
export async function sendAnswer(answer: Answer, accept: string, reply: FastifyReply): Promise<FastifyReply> {
  // A client that has gone stops the query.
  reply.raw.once("close", answer.close);
  if (reply.raw.destroyed) answer.close();
  const [type, writer] =
    [...RESULT_WRITERS].find(([candidate]) => accept.replaceAll(" ", "").includes(candidate)) ?? [];
  if (answer.message !== undefined || !type || !writer)
    return reply.type("application/json; charset=utf-8").send(await toJsonBytes(answer));
  // Most failures come with the first rows, while a status can still be sent.
  const tables = await readAhead(withFirstRowsTogether(inPieces(answer.tables)));
  reply.header("arrayview-version", answer.version);
  if (answer.notices.length > 0) reply.header("arrayview-notices", encodeURIComponent(JSON.stringify(answer.notices)));
  await sendStream(reply, {
    type: type.startsWith("text/") ? `${type}; charset=utf-8` : type,
    parts: writer.write(answer.fields, tables),
    failureOf: (error) => writer.failure(answer.fields, error),
  });
  return reply;
}
