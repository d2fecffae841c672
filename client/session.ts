import type { IncomingMessage } from "node:http";
import { type ClusterOptions, LocalCluster } from "../launcher/local-cluster.ts";
import { ArrayViewError } from "../shared/errors.ts";
import { ARROW_TYPE } from "../shared/formats/source.ts";
import type { BatchMode, BatchResult, SqlResult, Status, Verification } from "../shared/protocol/api.ts";
import type { JsonValue } from "../shared/values/display.ts";
import { DATA_TYPES, type Field } from "../shared/values/types.ts";
import { type Credentials, Http, jsonBody } from "./http.ts";

export interface LoadOptions {
  readonly mode?: BatchMode;
  /** A batch that is sent again under the same id changes nothing. */
  readonly id?: string;
  readonly onError?: "abort" | "skip";
  /** The columns of a text file that has no header. `_` skips one. */
  readonly columns?: readonly string[];
  /** For text, where it cannot be told from the file. */
  readonly delimiter?: string;
  readonly encoding?: string;
  readonly decimal?: "." | ",";
  readonly dates?: "day-first" | "month-first";
}

export function quoteName(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

/** The HTTP routes as methods, and the cluster behind them if we started it. The library and the command line share it. */
export class Session {
  readonly http: Http;

  constructor(
    readonly url: string,
    private readonly cluster?: LocalCluster,
    credentials?: Credentials,
  ) {
    this.http = new Http(url, credentials);
  }

  /** Uses the cluster that runs on `folder`, or starts one that lasts until `close`. */
  static async onFolder(folder: string, options: ClusterOptions = {}, credentials?: Credentials): Promise<Session> {
    const found = await LocalCluster.findOrStart(folder, { logLevel: "warn", ...options });
    return found instanceof LocalCluster ? new Session(found.url, found) : new Session(found, undefined, credentials);
  }

  sql(sql: string, params?: readonly JsonValue[], signal?: AbortSignal): Promise<SqlResult> {
    return this.http.json({ path: "/v1/sql", body: jsonBody({ sql, params }), signal });
  }

  /** The result as a stream of the media type `accept`. A statement that is no query answers in JSON all the same. */
  stream(sql: string, accept: string): Promise<IncomingMessage> {
    return this.http.send({ path: "/v1/sql", accept, body: jsonBody({ sql }) });
  }

  async fieldsOf(name: string): Promise<Field[]> {
    const { rows } = await this.sql(`DESCRIBE ${quoteName(name)}`);
    return rows.map(([column, type]) => ({
      name: String(column),
      type: DATA_TYPES.find((known) => known === type) ?? "string",
    }));
  }

  /** Sends Arrow streams, end to end, as one batch. */
  batch(
    array: string,
    parts: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
    options: LoadOptions = {},
  ): Promise<BatchResult> {
    const { mode = "", id = "", onError = "", decimal = "", dates = "" } = options;
    const query = new URLSearchParams({ mode, id, on_error: onError, decimal, dates });
    return this.http.json({ path: `${batchesPath(array)}?${query}`, body: { type: ARROW_TYPE, parts } });
  }

  /** The result of the batch with this id, if the array has had one. */
  async earlierBatch(array: string, id: string): Promise<BatchResult | undefined> {
    try {
      return await this.http.json({ path: `${batchesPath(array)}/${encodeURIComponent(id)}` });
    } catch (error) {
      if (error instanceof ArrayViewError && error.code === "not_found") return undefined;
      throw error;
    }
  }

  async verify(view?: string): Promise<Verification[]> {
    return (await this.http.json<{ views: Verification[] }>({ path: "/v1/verify", body: jsonBody({ view }) })).views;
  }

  drain(node: string): Promise<Status> {
    return this.http.json({ path: `/v1/nodes/${encodeURIComponent(node)}/drain`, body: jsonBody({}) });
  }

  status(): Promise<Status> {
    return this.http.json({ path: "/v1/status" });
  }

  async close(): Promise<void> {
    this.http.close();
    await this.cluster?.stop();
  }
}

function batchesPath(array: string): string {
  return `/v1/arrays/${encodeURIComponent(array)}/batches`;
}
