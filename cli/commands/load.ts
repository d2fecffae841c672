import { appendFile, realpath, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { loadFiles } from "../../client/load-files.ts";
import { RETRY_PATIENCE_MS } from "../../client/retry.ts";
import { type StreamOptions, streamFiles } from "../../client/stream-files.ts";
import { fail, messageOf } from "../../shared/errors.ts";
import { csvLine } from "../../shared/formats/writers.ts";
import type { BatchResult, Reject } from "../../shared/protocol/api.ts";
import type { Target } from "../options.ts";
import { withSession } from "../target.ts";
import { counted, describeBatch, note, print } from "../terminal.ts";

interface Options extends Target, StreamOptions {
  readonly batchId?: string;
  readonly rejects?: string;
}

export async function load(array: string, files: readonly string[], options: Options): Promise<void> {
  const report = await reporter(options.rejects, files);
  await withSession(options, async (session) =>
    report(await loadFiles(session, array, files, { ...options, id: options.batchId })),
  );
}

export async function stream(array: string, source: string, options: Options): Promise<void> {
  const report = await reporter(options.rejects, [source]);
  await withSession(options, async (session) => {
    let [batches, rows] = [0, 0];
    const onRetry = (why: string): void => note(`${why}; trying again for up to ${RETRY_PATIENCE_MS / 1000} s`);
    for await (const result of streamFiles(session, array, source, { ...options, id: options.batchId, onRetry })) {
      await report(result);
      if (!result.duplicate) [batches, rows] = [batches + 1, rows + result.rows];
    }
    note(`streamed ${counted(rows, "row")} in ${counted(batches, "batch")}`);
  });
}

const REJECTS_SHOWN = 5;

/** Prints a line for each batch, each notice once, and the rejects. Their file is opened first, so a bad path loads nothing. */
async function reporter(
  rejectsFile: string | undefined,
  inputs: readonly string[],
): Promise<(result: BatchResult) => Promise<void>> {
  if (rejectsFile !== undefined) {
    const real = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));
    const [target, ...sources] = await Promise.all([rejectsFile, ...inputs].map(real));
    if (sources.includes(target) || sources.includes(dirname(target)))
      fail("bad_input", `--rejects ${rejectsFile} is among what is to be loaded`);
    const header = csvLine(["file", "line", "column", "value", "reason"]);
    await writeFile(rejectsFile, header).catch((error) =>
      fail("bad_input", `cannot write ${rejectsFile}: ${messageOf(error)}`),
    );
  }
  const noticed = new Set<string>();
  return async (result) => {
    const { notices, rejects, rejected } = result;
    for (const notice of notices) if (!noticed.has(notice) && noticed.add(notice)) note(`notice: ${notice}`);
    print(describeBatch(result));
    const listed = rejectsFile === undefined ? rejects.slice(0, REJECTS_SHOWN) : rejects;
    if (rejectsFile !== undefined) await appendFile(rejectsFile, listed.map(rejectLine).join(""));
    else
      for (const { file, line, column, reason } of listed)
        note(`skipped: ${file}, line ${line}${column ? `, column ${column}` : ""}: ${reason}`);
    if (rejected > listed.length) {
      note(
        `${counted(rejected - listed.length, "more row")} skipped; --rejects FILE lists the first 1,000 of each batch`,
      );
    }
  };
}

/** The file is for people to open in a spreadsheet, so a value that would be a formula there gets an apostrophe. */
function rejectLine({ file, line, column, value, reason }: Reject): string {
  const inert = (cell: string | null = null): string | null =>
    cell && /^[=@\t\r]|^[+-](?![\d.,]+(\s[a-z].*)?$)/.test(cell) ? `'${cell}` : cell;
  return csvLine([inert(file), line, inert(column), inert(value), inert(reason)]);
}
