import { blaming, fail } from "../shared/errors.ts";
import type { SourceBlock } from "../shared/formats/source.ts";
import { checkLimit } from "../shared/limits.ts";
import type { BatchMode, BatchResult, BatchSummary, Status, Verification } from "../shared/protocol/api.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import type { JsonValue } from "../shared/values/display.ts";
import type { Spelling } from "../shared/values/spelling.ts";
import { applyBatch } from "./batch/batch.ts";
import { Ingest } from "./batch/ingest.ts";
import { readAhead } from "./batch/read-ahead.ts";
import { Rejects } from "./batch/rejects.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { fileLog } from "./catalog/file-log.ts";
import type { OpenLog } from "./catalog/log.ts";
import { settingsOf } from "./catalog/settings.ts";
import { Database } from "./database.ts";
import { Housekeeping } from "./housekeeping.ts";
import { parseStatements } from "./sql/parse/statements.ts";
import { SqlText } from "./sql/text.ts";
import { systemTables } from "./statements/listings.ts";
import { type Answer, runStatement } from "./statements/run.ts";
import { statusOf } from "./status.ts";
import { verifyView } from "./views/verify.ts";

export interface BatchOptions {
  readonly mode?: BatchMode;
  readonly id?: string;
  readonly onError?: "abort" | "skip";
  readonly spelling?: Spelling;
}

const BATCHES_LISTED = 100;

/** All that a cluster does for its clients. The HTTP routes are a thin layer over this. */
export class Coordinator {
  private readonly recent: BatchSummary[] = [];
  private housekeeping?: Housekeeping;

  private constructor(readonly database: Database) {}

  /** Opens the catalog and listens for nodes at `address`. Nothing can be asked of it before `start`. */
  static async open(
    address: string,
    environment: Environment,
    openLog: OpenLog = fileLog(environment.disk),
  ): Promise<Coordinator> {
    return new Coordinator(await Database.open(address, environment, openLog));
  }

  /** Where nodes reach it. */
  get address(): string {
    return this.database.members.rpc.endpoint.address;
  }

  get catalog(): Catalog {
    return this.database.context.catalog;
  }

  /** Waits for every node that holds data, and for at least `nodeCount`, and recovers. */
  async start(nodeCount: number): Promise<void> {
    await this.database.start(nodeCount);
    this.housekeeping = new Housekeeping(this.database);
  }

  /** Runs the statements in turn, and returns the last one's answer, which the caller must close. */
  async sql(text: string, parameters: readonly JsonValue[] = []): Promise<Answer> {
    const sql = new SqlText(text);
    const status = (): Status => this.status();
    const { catalog } = this;
    const dateMs = this.database.context.clock.dateMs();
    const binding = {
      sql,
      parameters,
      catalog,
      system: systemTables(catalog, status),
      dateMs,
      notices: new Set<string>(),
    };
    let answer: Answer | undefined;
    for (const statement of parseStatements(sql)) {
      if (answer) await discard(answer);
      answer = await runStatement(statement, binding, this.database, status);
      if (answer.batch && "array" in statement) this.list(statement.array.text, undefined, answer.batch);
    }
    return answer ?? fail("internal", "no statement was parsed");
  }

  /** Applies the rows of `blocks` to an array as one batch, which is durable on return. */
  async batch(
    name: string,
    blocks: AsyncIterable<SourceBlock> | Iterable<SourceBlock>,
    options: BatchOptions = {},
  ): Promise<BatchResult> {
    const { mode = "insert", id, onError, spelling } = options;
    const arrivalMs = this.database.context.clock.now();
    checkLimit(id?.length ?? 0, "batchIdLength", "the length of a batch id");
    const array = this.catalog.writable(name);
    const rejects = new Rejects(onError === "skip");
    const ingest = new Ingest(array.schema, rejects, spelling);
    const slices = await readAhead(ingest.slices(blocks, mode, settingsOf(this.catalog)["batch.slice_rows"]));
    const result = await this.database.write((transaction) =>
      applyBatch(transaction, { array, id, arrivalMs, slices, ingest, rejects }),
    );
    if (!result.duplicate) this.list(name, id, result);
    return result;
  }

  /** Recomputes one view, or each in turn, and compares. */
  async verify(name?: string): Promise<Verification[]> {
    const results: Verification[] = [];
    for (const each of name === undefined ? this.catalog.namedViews.map((view) => view.name) : [name]) {
      const verifying = this.database.read((reader) => {
        const relation = this.catalog.get(each);
        if (relation.kind !== "view") fail("bad_input", `${each} is an array; only a view can be verified`);
        return verifyView(relation.view, reader).finally(reader.close);
      });
      results.push(await verifying.catch(blaming(`the view ${each} cannot be read`)));
    }
    return results;
  }

  status(): Status {
    return statusOf(this.database, [...this.recent]);
  }

  /** Saves the views' states, so that the next start need not recompute them. */
  async checkpoint(): Promise<void> {
    if (this.database.members.areSettled) await this.housekeeping?.checkpoint();
  }

  /** Fails whatever is still running. Nothing that was acknowledged is lost, with or without a checkpoint. */
  async stop(): Promise<void> {
    this.housekeeping?.stop();
    await this.database.close();
  }

  private list(array: string, id: string | undefined, { version, rows, report }: BatchResult): void {
    const relation = this.catalog.find(array);
    this.recent.push({
      version,
      array: (relation?.kind === "array" && relation.array.name) || array,
      id: id ?? null,
      rows,
      ...report,
    });
    if (this.recent.length > BATCHES_LISTED) this.recent.shift();
  }
}

/** Reads a result to its end, as a query in the middle of a script can still fail. */
async function discard(answer: Answer): Promise<void> {
  try {
    for await (const _ of answer.tables);
  } finally {
    answer.close();
  }
}
