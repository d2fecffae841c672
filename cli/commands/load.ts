import { existsSync } from "node:fs";
import { appendFile, realpath, writeFile } from "node:fs/promises";
import { dirname, extname, resolve, sep } from "node:path";
import { STDIN } from "../../client/files.ts";
import { type FollowOptions, followFolder } from "../../client/follow-folder.ts";
import { loadFiles } from "../../client/load-files.ts";
import type { Session } from "../../client/session.ts";
import { type StreamOptions, streamFiles } from "../../client/stream-files.ts";
import { csvLine } from "../../formats/result-writers.ts";
import { asArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import { escapeFormula } from "../../shared/data/values/formulas.ts";
import type { BatchResult, Reject } from "../../shared/wire/protocol/api.ts";
import { tuneForPassingRows } from "../engine-flags.ts";
import { interruptibly } from "../interrupt.ts";
import type { Target } from "../options.ts";
import { Progress } from "../progress.ts";
import { noteRetry } from "../retry-note.ts";
import { withSession } from "../target.ts";
import { counted, describeBatch, note, print } from "../terminal.ts";

interface Options extends Target, StreamOptions {
  readonly batchId?: string;
  /** In milliseconds. */
  readonly batchWait?: number;
  readonly rejects?: string;
  readonly follow?: boolean;
  readonly readsSubfolders?: boolean;
}

export function load(array: string, files: readonly string[], options: Options): Promise<void> {
  // With a pattern of files and no array before it, the first file would become the array's name.
  if (options.create && extname(array) !== "" && existsSync(array))
    fail("bad_input", `${array} is a file; name the array first, as in: load stars ${array} --create`);
  tuneForPassingRows();
  const work: Work = async (session, given, report) => {
    await report(await loadFiles(session, array, files, given));
    if (!given.signal?.aborted) return;
    note("too late to cancel: the batch was committed");
    // A script that took this for a failure would load the rows again.
    process.exitCode = 0;
  };
  return run(array, files, { ...options, readsSubfolders: true }, work, () => "cancelled: nothing was loaded");
}

export function stream(array: string, source: string, options: Options): Promise<void> {
  let [batches, rows] = [0, 0];
  const summary = (): string => `streamed ${counted(rows, "row")} in ${counted(batches, "batch")}`;
  const onBadFile: FollowOptions["onBadFile"] = (path, { code, message }, holdsUpOthers) => {
    note(`error (${code}): ${message}`);
    note(
      `${path} is set aside until it changes${holdsUpOthers ? "; later files wait until it is mended or removed" : ""}`,
    );
  };
  const work: Work = async (session, given, report) => {
    if (options.follow) note(`following ${source}; Ctrl-C ends it`);
    const results = options.follow
      ? followFolder(session, array, source, { ...given, onRetry: noteRetry, onBadFile, onProgress: undefined })
      : streamFiles(session, array, source, { ...given, onRetry: noteRetry, batchWaitMs: options.batchWait });
    for await (const result of results) {
      await report(result);
      if (!result.duplicate) [batches, rows] = [batches + 1, rows + result.rows];
    }
    note(summary());
  };
  return run(array, [source], options, work, () => `stopped: ${summary()}; run it again to carry on`);
}

type Report = (result: BatchResult) => Promise<void>;
type Work = (session: Session, options: StreamOptions, report: Report) => Promise<void>;

/** Runs the `work` of `load` or `stream` with notices and a progress line. After Ctrl-C it prints `ifCancelled()`. */
async function run(
  array: string,
  inputs: readonly string[],
  options: Options,
  work: Work,
  ifCancelled: () => string,
): Promise<void> {
  const noticed = new Set<string>();
  const onNotice = (notice: string): void => {
    if (!noticed.has(notice) && noticed.add(notice)) note(`notice: ${notice}`);
  };
  const report = await reporter(options, inputs, onNotice);
  let shown: { readonly pass: string; readonly progress: Progress } | undefined;
  const onProgress: StreamOptions["onProgress"] = (pass, doneBytes, totalBytes) => {
    if (shown?.pass !== pass) {
      shown?.progress.close();
      shown = { pass, progress: new Progress(pass === "types" ? "finding types" : `loading ${array}`, "bytes") };
    }
    shown.progress.update(doneBytes, totalBytes);
  };
  await interruptibly(async (signal) => {
    const given = { ...options, id: options.batchId, signal, onNotice, onCreate: print, onProgress };
    let hasBegun = false;
    try {
      await withSession(options, (session) => {
        hasBegun = true;
        return work(session, given, report).finally(() => shown?.progress.close());
      });
    } catch (error) {
      if (!signal.aborted) throw error;
      // After any other error, such as a lost answer, the batch may or may not have been committed.
      note(error === signal.reason || !hasBegun ? ifCancelled() : `interrupted: ${messageOf(error)}`);
    } finally {
      // A read that waits for more would keep the process alive.
      if (inputs.includes(STDIN)) process.stdin.destroy();
    }
  });
}

const REJECTS_SHOWN = 5;

/**
 * Returns a function that prints a batch's line, notices and rejected rows. The file for rejected rows is created
 * first, so that a bad path fails before anything is loaded.
 */
async function reporter(
  { rejects: rejectsFile, readsSubfolders = false }: Options,
  inputs: readonly string[],
  onNotice: (notice: string) => void,
): Promise<Report> {
  const refuse = (error: unknown): never => fail("bad_input", `cannot write ${rejectsFile}: ${messageOf(error)}`);
  if (rejectsFile !== undefined) {
    const real = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));
    // A file that is yet to be made has no real path, but its folder has.
    const [target, folder, ...sources] = await Promise.all([rejectsFile, dirname(rejectsFile), ...inputs].map(real));
    const isIn = (path: string, source: string): boolean =>
      path === source || (readsSubfolders && path.startsWith(source + sep));
    if ([target, dirname(target), folder].some((path) => sources.some((source) => isIn(path, source))))
      fail("bad_input", `--rejects ${rejectsFile} is among what is to be loaded`);
    const header = csvLine(["file", "line", "column", "value", "reason"]);
    await writeFile(rejectsFile, header).catch(refuse);
  }
  const report: Report = async (result) => {
    const { notices, rejects, rejected } = result;
    for (const notice of notices) onNotice(notice);
    print(describeBatch(result));
    const listed = rejectsFile === undefined ? rejects.slice(0, REJECTS_SHOWN) : rejects;
    if (rejectsFile !== undefined) await appendFile(rejectsFile, listed.map(rejectLine).join("")).catch(refuse);
    else
      for (const { file, line, column, reason } of listed)
        note(`skipped: ${file}, line ${line}${column ? `, column ${column}` : ""}: ${reason}`);
    if (rejected > listed.length) {
      const list = rejectsFile ?? "--rejects FILE";
      note(`${counted(rejected - listed.length, "more row")} skipped; ${list} lists the first 1,000 of each batch`);
    }
  };
  return (result) =>
    report(result).catch((error) => {
      const { code, message } = asArrayViewError(error);
      // Whoever took the exit status for a failed batch would load its rows again.
      fail(code, `${message}; the batch itself is committed, as version ${result.version}`);
    });
}

/** The file is for people to open in a spreadsheet, so a value that would be a formula there gets an apostrophe. */
function rejectLine({ file, line, column, value, reason }: Reject): string {
  return csvLine([file ?? null, line, column, value, reason].map(escapeFormula));
}
