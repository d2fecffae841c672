/** The library: `import { connect, open } from "arrayview"`. */
import type { NdArray } from "ndarray";
import { writeArrow } from "../formats/arrow/reader.ts";
import { fail } from "../shared/base/errors.ts";
import type { BatchResult, Change, SqlResult, Status, Verification } from "../shared/wire/protocol/api.ts";
import { type ArrowTable, isArrowTable, streamOfTable } from "./arrow-table.ts";
import { type GridBounds, readGrid } from "./grid.ts";
import type { Credentials } from "./http.ts";
import { loadArrow, loadFiles } from "./load-files.ts";
import { blockOfObjects, type Cell, type Row } from "./objects.ts";
import { parameterOf } from "./parameters.ts";
import { type LoadOptions, Session } from "./session.ts";
import type { FileLoadOptions } from "./sources.ts";
import { type WatchOptions, watchView } from "./watch.ts";

export { ArrayViewError, type ErrorCode } from "../shared/base/errors.ts";
export type {
  ArrowTable,
  BatchResult,
  Cell,
  Change,
  Credentials,
  GridBounds,
  LoadOptions,
  Row,
  SqlResult,
  Status,
  Verification,
  WatchOptions,
};

export interface Database {
  readonly url: string;
  /**
   * Runs statements, with `$1`, `$2`… standing for `params`, and returns the last one's result. `signal` cancels a
   * query.
   */
  sql(sql: string, params?: readonly Cell[], options?: { readonly signal?: AbortSignal }): Promise<SqlResult>;
  /**
   * Applies rows, an Arrow table, a file or a folder as one batch. It is durable, and in every view, on return. The
   * statement that `create` ran is among the notices.
   */
  load(array: string, data: readonly Row[] | ArrowTable | string, options?: LoadOptions): Promise<BatchResult>;
  /** One column as a dense grid of doubles, with NaN where it is empty. Index 0 is the low bound. */
  ndarray(name: string, column: string, bounds: GridBounds): Promise<NdArray<Float64Array>>;
  /**
   * A view's changes, in the order of their versions. It waits for more until the loop is left, or `close` is called.
   */
  watch(view: string, options?: WatchOptions): AsyncIterable<Change>;
  /** Recomputes one view, or all, and compares with what is stored. */
  verify(view?: string): Promise<Verification[]>;
  status(): Promise<Status>;
  /** Also stops the cluster, if `open` started it. */
  close(): Promise<void>;
}

/** The credentials are for a cluster that already runs on the folder. */
export interface OpenOptions extends Credentials {
  /** By default as many as the folder has, or 2 for a new one. */
  readonly nodes?: number;
  /** Durable copies of each chunk. By default as before, or 1. */
  readonly replicas?: number;
  /** For each node, such as `"512MB"`. */
  readonly memory?: string;
}

/** Uses the cluster that runs on a data folder, or starts one there. */
export async function open(folder: string, options: OpenOptions = {}): Promise<Database> {
  checkOptions(options, ["nodes", "replicas", "memory", "token", "ca", "client"]);
  const { token, ca, client, ...cluster } = options;
  return databaseOf(await Session.onFolder(folder, cluster, { token, ca, client }));
}

export async function connect(url: string, options: Credentials = {}): Promise<Database> {
  checkOptions(options, ["token", "ca", "client"]);
  const session = new Session(url, undefined, options);
  await session.status().catch(async (error) => {
    await session.close();
    throw error;
  });
  return databaseOf(session);
}

/** A misspelt `mode` would otherwise insert what was meant to be deleted. */
function checkOptions<Options extends object>(options: Options, known: readonly (keyof Options)[]): void {
  const unknown = Object.keys(options).find((name) => !known.some((each) => each === name));
  if (unknown !== undefined) fail("bad_input", `there is no option ${unknown}; there are ${known.join(", ")}`);
}

const LOAD_OPTIONS: readonly (keyof LoadOptions)[] = [
  "mode",
  "id",
  "onError",
  "columns",
  "delimiter",
  "quote",
  "encoding",
  "decimal",
  "dates",
  "table",
  "set",
  "null",
  "create",
  "dims",
  "key",
  "signal",
];

function load(
  session: Session,
  array: string,
  data: readonly Row[] | ArrowTable | string,
  options: FileLoadOptions,
): Promise<BatchResult> {
  if (typeof data === "string") return loadFiles(session, array, [data], options);
  if (isArrowTable(data)) return loadArrow(session, array, streamOfTable(data), "declared", options);
  if (!Array.isArray(data)) fail("bad_input", "the data must be an array of objects, an Arrow table or a file's path");
  return loadArrow(session, array, writeArrow(blockOfObjects(data)), "none", options);
}

function databaseOf(session: Session): Database {
  const closing = new AbortController();
  return {
    url: session.url,
    async sql(sql, params = [], options = {}) {
      checkOptions(options, ["signal"]);
      return session.sql(sql, params.map(parameterOf), options.signal);
    },
    async load(array, data, options = {}) {
      checkOptions(options, LOAD_OPTIONS);
      for (const name of ["columns", "set", "null", "dims", "key"] as const) {
        const list = options[name] ?? [];
        if (!Array.isArray(list) || list.some((item) => typeof item !== "string"))
          fail("bad_input", `the option ${name} must be an array of strings`);
      }
      const notices = new Set<string>();
      const onNotice = (notice: string): unknown => notices.add(notice);
      const result = await load(session, array, data, { ...options, onNotice, onCreate: onNotice });
      return { ...result, notices: [...notices, ...result.notices] };
    },
    ndarray: (name, column, bounds = {}) => readGrid(session, name, column, bounds),
    async *watch(view, options = {}) {
      checkOptions(options, ["since", "follow", "signal"]);
      const signal = AbortSignal.any([closing.signal, ...(options.signal ? [options.signal] : [])]);
      for await (const changes of watchView(session, view, { ...options, signal })) yield* changes;
    },
    verify: (view) => session.verify(view),
    status: () => session.status(),
    close() {
      closing.abort();
      return session.close();
    },
  };
}
