import { createReadStream, createWriteStream } from "node:fs";
import { extname } from "node:path";
import { createInterface } from "node:readline";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import type { Session } from "../../client/session.ts";
import { asArrayViewError, fail, messageOf } from "../../shared/errors.ts";
import { ARROW_TYPE } from "../../shared/formats/source.ts";
import type { SqlResult } from "../../shared/protocol/api.ts";
import type { Target } from "../options.ts";
import { withSession } from "../target.ts";
import { counted, duration, formatTable, note, printError } from "../terminal.ts";

const JSON_TYPE = "application/json";
const MEDIA_TYPES = {
  table: JSON_TYPE,
  json: JSON_TYPE,
  csv: "text/csv",
  ndjson: "application/x-ndjson",
  arrow: ARROW_TYPE,
};

type Format = keyof typeof MEDIA_TYPES;

const FORMAT_BY_EXTENSION: Record<string, Format> = {
  ".txt": "table",
  ".csv": "csv",
  ".json": "json",
  ".ndjson": "ndjson",
  ".jsonl": "ndjson",
  ".arrow": "arrow",
  ".arrows": "arrow",
};

interface Options extends Target {
  readonly file?: string;
  readonly format?: Format;
  readonly output?: string;
}

export async function sql(statements: string | undefined, options: Options, command: Command): Promise<void> {
  const { file, output } = options;
  if (statements !== undefined && file !== undefined) command.error("error: give statements or -f, not both");
  const format =
    options.format ?? (output === undefined ? "table" : FORMAT_BY_EXTENSION[extname(output).toLowerCase()]);
  if (!format)
    command.error(
      `error: ${output} does not say its format; use ${Object.keys(FORMAT_BY_EXTENSION).join(", ")} or --format`,
    );
  const script = statements ?? (file !== undefined || !process.stdin.isTTY ? await readScript(file) : undefined);
  await withSession(options, (session) =>
    script === undefined ? prompt(session, format) : run(session, script, format, output),
  );
}

async function readScript(file: string | undefined): Promise<string> {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(
      await buffer(file === undefined || file === "-" ? process.stdin : createReadStream(file)),
    );
  } catch (error) {
    return fail("bad_input", `cannot read ${file ?? "stdin"}: ${messageOf(error)}`);
  }
}

async function run(session: Session, script: string, format: Format, output?: string): Promise<void> {
  const response = await session.stream(script, MEDIA_TYPES[format]);
  if (!response.headers["content-type"]?.startsWith(JSON_TYPE)) {
    tell(JSON.parse(decodeURIComponent(String(response.headers["arrayview-notices"] ?? "[]"))));
    return write(response, output);
  }
  const body = await text(response);
  if (format === "json") return write([body, "\n"], output);
  const { columns, rows, stats, notices, message, batch }: SqlResult = JSON.parse(body);
  tell([...notices, ...(batch?.notices ?? [])]);
  if (message === undefined)
    await write(
      [
        formatTable(
          columns.map(({ name }) => name),
          rows,
        ),
        "\n",
      ],
      output,
    );
  note(`${message ?? counted(rows.length, "row")} (${duration(stats.ms)})`);
}

function tell(notices: readonly string[]): void {
  for (const notice of new Set(notices)) note(`notice: ${notice}`);
}

async function write(parts: AsyncIterable<Uint8Array> | string[], output: string | undefined): Promise<void> {
  try {
    await (output === undefined
      ? pipeline(parts, process.stdout, { end: false })
      : pipeline(parts, createWriteStream(output)));
  } catch (error) {
    if (error instanceof Error && "code" in error && error.code === "EPIPE") return;
    fail("unavailable", `the result${output ? ` in ${output}` : ""} is incomplete: ${messageOf(error)}`);
  }
}

async function prompt(session: Session, format: Format): Promise<void> {
  note("End each statement with a semicolon. Ctrl-D leaves.");
  const lines = createInterface({ input: process.stdin, output: process.stderr, prompt: "arrayview> " });
  let script = "";
  lines.prompt();
  for await (const line of lines) {
    script = `${script}${line}\n`.trimStart();
    if (/;\s*$/.test(script)) {
      await run(session, script, format).catch((error) => printError(asArrayViewError(error)));
      script = "";
    }
    lines.setPrompt(script === "" ? "arrayview> " : "       ... ");
    lines.prompt();
  }
}
