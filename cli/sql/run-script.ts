import { jsonBody } from "../../client/http.ts";
import type { Session } from "../../client/session.ts";
import { PACKED_TYPE, type PackedResult, readPackedResult } from "../../formats/packed/result.ts";
import { ARROW_TYPE, NDJSON_TYPE } from "../../shared/data/source.ts";
import { type Field, isNumeric } from "../../shared/data/types.ts";
import type { JsonValue } from "../../shared/data/values/display.ts";
import type { SqlResult } from "../../shared/wire/protocol/api.ts";
import { counted, duration, formatTable, note } from "../terminal.ts";
import { withBuildProgress } from "./build-progress.ts";
import type { Presentation } from "./formats.ts";
import type { Output, Parts } from "./output.ts";

const JSON_TYPE = "application/json";
/** Arrow is named so that a coordinator of another release does not answer in JSON, which would pass for a message. */
const PACKED = `${PACKED_TYPE}, ${ARROW_TYPE}`;

/** Runs statements, and writes the last one's result to `output`. The signal cancels them on the cluster too. */
export async function runScript(
  session: Session,
  script: string,
  how: Presentation,
  output: Output,
  signal: AbortSignal,
): Promise<void> {
  const { http } = session;
  const startMs = performance.now();
  const call = { path: "/v1/sql", accept: mediaTypeFor(how), body: jsonBody({ sql: script }), signal };
  const response = await withBuildProgress(session, script, http.stream(call));
  const bytes = http.bytesOf(response);
  try {
    // A statement that is no query answers in JSON, whatever was asked for.
    if (response.headers["content-type"]?.startsWith(JSON_TYPE)) {
      const body = await http.textOf(response);
      if (how.format !== "json") return await writeTable(http.parse(body), output);
      // If a proxy has dropped the length, only parsing shows that the body is whole.
      if (!response.headers["content-length"]) http.parse(body);
      return await output([body, "\n"]);
    }
    tell(JSON.parse(decodeURIComponent(String(response.headers["arrayview-notices"] ?? "[]"))));
    if (call.accept !== PACKED) return await output(bytes);
    const result = await readPackedResult(bytes);
    if (how.mostRows === undefined || how.format !== "table") return await output(await exported(result, how));
    const { rows, hasMore } = await (await import("./first-rows.ts")).firstRows(result, how.mostRows);
    const time = duration(performance.now() - startMs);
    await output(tableOf(result.fields, rows));
    const count = counted(rows.length, "row");
    note(hasMore ? `${count} shown (${time}); there are more, and \\rows N shows N` : `${count} (${time})`);
  } finally {
    // This stops a query whose rows are not all wanted.
    response.destroy();
  }
}

/** The media type to ask for. Formats that the coordinator does not write are made here. */
function mediaTypeFor({ format, escapeFormulas, mostRows }: Presentation): string {
  if (format === "json" || (format === "table" && mostRows === undefined)) return JSON_TYPE;
  if (format === "ndjson") return NDJSON_TYPE;
  if (format === "arrow") return ARROW_TYPE;
  return format === "csv" && !escapeFormulas ? "text/csv" : PACKED;
}

async function exported({ fields, tables }: PackedResult, how: Presentation): Promise<Parts> {
  if (how.format === "parquet") return (await import("../../formats/parquet/writer.ts")).writeParquet(fields, tables);
  const onNotice = (notice: string): void => tell([notice]);
  const points = { geometry: how.geometry, onNotice };
  if (how.format === "geoparquet")
    return (await import("../../formats/parquet/geo-writer.ts")).writeGeoParquet(fields, tables, points);
  if (how.format === "fits") return (await import("../../formats/fits/writer.ts")).writeFits(fields, tables, onNotice);
  if (how.format === "votable") return (await import("../../formats/votable/writer.ts")).writeVoTable(fields, tables);
  if (how.format === "feather")
    return (await import("../../formats/arrow/file-writer.ts")).writeArrowFile(fields, tables);
  if (how.format !== "geojson") return (await import("../../formats/result-writers.ts")).writeCsv(fields, tables, how);
  const { writeGeoJson } = await import("../../formats/json/geojson-writer.ts");
  return writeGeoJson(fields, tables, points);
}

async function writeTable({ columns, rows, stats, notices, message, batch }: SqlResult, output: Output): Promise<void> {
  tell([...notices, ...(batch?.notices ?? [])]);
  if (message === undefined) await output(tableOf(columns, rows));
  note(`${message ?? counted(rows.length, "row")} (${duration(stats.ms)})`);
}

function tableOf(fields: readonly Field[], rows: readonly (readonly JsonValue[])[]): Parts {
  const [names, numeric] = [fields.map(({ name }) => name), fields.map(({ type }) => isNumeric(type))];
  return [formatTable(names, rows, numeric), "\n"];
}

function tell(notices: readonly string[]): void {
  for (const notice of new Set(notices)) note(`notice: ${notice}`);
}
