import { createReadStream } from "node:fs";
import { extname } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import { fail, messageOf } from "../../shared/base/errors.ts";
import { tuneForPassingRows } from "../engine-flags.ts";
import { interruptibly } from "../interrupt.ts";
import type { Target } from "../options.ts";
import { FORMAT_BY_EXTENSION, isBinary, type Presentation } from "../sql/formats.ts";
import { type Output, toStdout, withOutputFile } from "../sql/output.ts";
import { runScript } from "../sql/run-script.ts";
import { withSession } from "../target.ts";

interface Options extends Target, Partial<Presentation> {
  readonly file?: string;
  readonly output?: string;
}

export async function sql(statements: string | undefined, options: Options, command: Command): Promise<void> {
  const { file, output } = options;
  if (statements !== undefined && file !== undefined) command.error("error: give statements or -f, not both");
  const how = presentationOf(options, command);
  const script = statements ?? (file !== undefined || !process.stdin.isTTY ? await readScript(file) : undefined);
  if (script === undefined && (output !== undefined || isBinary(how.format)))
    command.error("error: a file holds one result, so give the statements as an argument, with -f or on stdin");
  tuneForPassingRows();
  await interruptibly((signal) =>
    withSession(options, async (session) => {
      signal.throwIfAborted();
      if (script === undefined) return (await import("../repl/repl.ts")).repl(session, how, signal);
      const run = (to: Output): Promise<void> => runScript(session, script, how, to, signal);
      return output === undefined ? run(toStdout) : withOutputFile(output, run);
    }),
  );
}

function presentationOf({ format: given, output, geometry, escapeFormulas }: Options, command: Command): Presentation {
  const named = output === undefined ? "table" : FORMAT_BY_EXTENSION.get(extname(output).toLowerCase());
  // Readers expect Arrow's file format in x.arrow, also if --format says just arrow.
  const format = given === "arrow" && named === "feather" ? named : (given ?? named);
  if (!format)
    command.error(
      `error: ${output} does not say its format; use ${[...FORMAT_BY_EXTENSION.keys()].join(", ")} or --format`,
    );
  if (geometry && format !== "geojson" && format !== "geoparquet")
    command.error(`error: --geometry is for geojson and geoparquet, and the format is ${format}`);
  if (escapeFormulas && format !== "csv")
    command.error(`error: --escape-formulas is for csv, and the format is ${format}`);
  if (isBinary(format) && output === undefined && process.stdout.isTTY)
    command.error(`error: ${format} is not text, so it is not written to a terminal; use -o FILE or a pipe`);
  return { format, geometry, escapeFormulas };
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
