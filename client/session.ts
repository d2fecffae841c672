import { randomUUID } from "node:crypto";
import { readArrow, writeArrow } from "../formats/arrow/reader.ts";
import type { Contact } from "../launcher/contact.ts";
import { type ClusterOptions, LocalCluster } from "../launcher/local-cluster.ts";
import { hasCode } from "../shared/base/errors.ts";
import { ARROW_TYPE, type SourceBlock } from "../shared/data/source.ts";
import { quoteName } from "../shared/data/sql-names.ts";
import { DATA_TYPES, type Field } from "../shared/data/types.ts";
import type {
  BatchMode,
  BatchResult,
  NodesAdvice,
  SqlResult,
  Status,
  Verification,
} from "../shared/wire/protocol/api.ts";
import type { AssignmentOutline } from "../shared/wire/protocol/batches.ts";
import type { Inquiry, SheetName, Sheets } from "../shared/wire/protocol/doctor.ts";
import type { Place, Reread, SourcePosition } from "../shared/wire/protocol/sources.ts";
import { type Credentials, Http, jsonBody, NoAnswer } from "./http.ts";
import type { SentParameter } from "./parameters.ts";

export interface LoadOptions {
  readonly mode?: BatchMode;
  /** A batch that is sent again under the same id changes nothing. */
  readonly id?: string;
  readonly onError?: "abort" | "skip";
  /** The columns of a text file that has no header. `_` skips one. */
  readonly columns?: readonly string[];
  /** For text, where it cannot be told from the file. */
  readonly delimiter?: string;
  /** The character that encloses a field of text, or `"none"`. */
  readonly quote?: string;
  readonly encoding?: string;
  readonly decimal?: "." | ",";
  readonly dates?: "day-first" | "month-first";
  /** Which table to read of a FITS file or a VOTable that has several, by name or number. */
  readonly table?: string;
  /** Each is `column=expression`, and renames or computes a column from those of the data. `_file` is a file's name. */
  readonly set?: readonly string[];
  /** Further texts that stand for NULL, such as `-999`. */
  readonly null?: readonly string[];
  /** Makes the array from the data's columns, unless it exists. */
  readonly create?: boolean;
  /** With `create`: its dimensions, if names such as ra and dec do not tell. */
  readonly dims?: readonly string[];
  /** With `create`: the columns that identify a row. Without them it is a `DUPLICATES` array. */
  readonly key?: readonly string[];
  /** Cancels the batch. If it is too late for that, the batch's result comes as usual. */
  readonly signal?: AbortSignal;
}

/**
 * The HTTP routes as methods, and the cluster behind them if we started it. The library and the command line share it.
 */
export class Session {
  readonly http: Http;

  constructor(
    readonly url: string,
    private readonly cluster?: LocalCluster,
    credentials: Credentials = { token: cluster?.token },
    user?: number,
  ) {
    this.http = new Http(url, credentials, user);
  }

  /**
   * Uses a cluster that runs on a folder. A token that the cluster left in the folder overrides the one in
   * `credentials`.
   */
  static at({ url, token, user }: Contact, credentials?: Credentials): Session {
    return new Session(url, undefined, { ...credentials, token: token ?? credentials?.token }, user);
  }

  /** Uses the cluster that runs on `folder`, or starts one that lasts until `close`. */
  static async onFolder(folder: string, options: ClusterOptions = {}, credentials?: Credentials): Promise<Session> {
    const found = await LocalCluster.findOrStart(folder, { logLevel: "warn", ...options });
    return found instanceof LocalCluster ? new Session(found.url, found) : Session.at(found, credentials);
  }

  sql(sql: string, params: readonly SentParameter[] = [], signal?: AbortSignal): Promise<SqlResult> {
    // A number beyond 2^53 has been rounded already. Written out in digits, it would pass for an exact integer.
    const written = params.map((value) =>
      typeof value === "number" && Math.abs(value) >= 2 ** 53 ? value.toExponential() : JSON.stringify(value),
    );
    const parts = [`{"sql":${JSON.stringify(sql)},"params":[${written.join()}]}`];
    return this.http.json({ path: "/v1/sql", body: { type: "application/json", parts }, signal });
  }

  /** A query's result, as bytes of the media type `accept`. */
  async stream(sql: string, accept: string): Promise<AsyncIterable<Uint8Array>> {
    return this.http.bytesOf(await this.http.stream({ path: "/v1/sql", accept, body: jsonBody({ sql }) }));
  }

  async fieldsOf(name: string): Promise<Field[]> {
    const { rows } = await this.sql(`DESCRIBE ${quoteName(name)}`);
    return rows.map(([column, type]) => ({
      name: String(column),
      type: DATA_TYPES.find((known) => known === type) ?? "string",
    }));
  }

  /**
   * Sends one batch: Arrow streams end to end, unless it has another `type`. If the batch is part of a stream, `from` is
   * its place in the stream's source.
   */
  async batch(
    array: string,
    parts: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
    options: LoadOptions & { readonly type?: string } = {},
    from?: SourcePosition,
  ): Promise<BatchResult> {
    const { mode, id, onError, decimal, dates, set, signal, type = ARROW_TYPE } = options;
    signal?.throwIfAborted();
    const handle = signal && randomUUID();
    const query = queryOf({ mode, id, on_error: onError, decimal, dates, set, null: options.null, handle, ...from });
    const upload = new AbortController();
    let isSent = false;
    async function* body(): AsyncGenerator<Uint8Array> {
      yield* parts;
      isSent = true;
    }
    // While the body is being sent, breaking it off cancels the batch. Afterwards the coordinator has to be asked.
    const cancel = (): void => {
      if (!isSent) upload.abort(signal?.reason);
      else this.http.json({ path: `/v1/batches/${handle}/cancel`, body: jsonBody({}) }).catch(() => undefined);
    };
    signal?.addEventListener("abort", cancel);
    try {
      const path = `${arrayPath(array)}/batches?${query}`;
      return await this.http.json({ path, body: { type, parts: body() }, signal: signal && upload.signal });
    } catch (error) {
      if (hasCode(error, "conflict")) signal?.throwIfAborted();
      // Whoever simply tried again could load the rows twice.
      if (error instanceof NoAnswer && isSent && id === undefined && !from)
        throw new NoAnswer(`${error.message}; the batch may have been committed, so look before you send it again`);
      throw error;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /**
   * Has the coordinator check each `column=expression`, as far as it can without a file, and say which columns it
   * reads.
   */
  async outline(set: readonly string[] = []): Promise<AssignmentOutline[]> {
    if (set.length === 0) return [];
    const path = `/v1/assignments?${queryOf({ set })}`;
    return (await this.http.json<{ assignments: AssignmentOutline[] }>({ path })).assignments;
  }

  /** The columns that `set` gives for these rows, in one or more blocks. Nothing is stored. */
  async *preview(block: SourceBlock, set: LoadOptions["set"]): AsyncGenerator<SourceBlock> {
    const path = `/v1/assignments?${queryOf({ set })}`;
    const body = { type: ARROW_TYPE, parts: [writeArrow(block)] };
    yield* readArrow(this.http.bytesOf(await this.http.stream({ path, accept: ARROW_TYPE, body })));
  }

  /** The result of the batch with this id, if the array has had one. */
  earlierBatch(array: string, id: string): Promise<BatchResult | undefined> {
    return this.unlessAbsent(`${arrayPath(array)}/batches/${encodeURIComponent(id)}`);
  }

  /** How far the array has come in a stream's source, if it has any of its rows. */
  placeOf(array: string, source: string): Promise<Place | undefined> {
    return this.unlessAbsent(`${arrayPath(array)}/sources/${source}`);
  }

  /** Has the coordinator read rows of a source as a batch would, and return their checksum. Nothing is stored. */
  reread(
    array: string,
    parts: Iterable<Uint8Array>,
    { mode, decimal, dates, set, null: nulls, signal }: LoadOptions,
    { source, ...from }: SourcePosition,
  ): Promise<Reread> {
    const query = queryOf({ mode, decimal, dates, set, null: nulls, ...from });
    const path = `${arrayPath(array)}/sources/${source}/checksum?${query}`;
    return this.http.json({ path, body: { type: ARROW_TYPE, parts }, signal });
  }

  async verify(view?: string): Promise<Verification[]> {
    return (await this.http.json<{ views: Verification[] }>({ path: "/v1/verify", body: jsonBody({ view }) })).views;
  }

  drain(node: string): Promise<Status> {
    return this.http.json({ path: `/v1/nodes/${encodeURIComponent(node)}/drain`, body: jsonBody({}) });
  }

  adviseNodes(): Promise<NodesAdvice> {
    return this.http.json({ path: "/v1/advice/nodes" });
  }

  async sheet<Name extends SheetName>(name: Name, signal?: AbortSignal): Promise<Sheets[Name][]> {
    return (await this.http.json<Record<Name, Sheets[Name][]>>({ path: `/v1/doctor/${name}`, signal }))[name];
  }

  why(request?: string, signal?: AbortSignal): Promise<Inquiry> {
    return this.http.json({ path: `/v1/doctor/why?${queryOf({ request })}`, signal });
  }

  status(signal?: AbortSignal): Promise<Status> {
    return this.http.json({ path: "/v1/status", signal });
  }

  async close(): Promise<void> {
    this.http.close();
    await this.cluster?.stop();
  }

  private unlessAbsent<T>(path: string): Promise<T | undefined> {
    return this.http
      .json<T>({ path })
      .catch((error) => (hasCode(error, "not_found") ? undefined : Promise.reject(error)));
  }
}

function queryOf(values: Record<string, string | number | readonly string[] | undefined>): URLSearchParams {
  const query = new URLSearchParams();
  for (const [name, given] of Object.entries(values))
    for (const value of [given ?? []].flat()) query.append(name, String(value));
  return query;
}

function arrayPath(array: string): string {
  return `/v1/arrays/${encodeURIComponent(array)}`;
}
