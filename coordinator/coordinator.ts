import { type ArrayViewError, blaming, fail, must } from "../shared/errors.ts";
import type { SourceBlock } from "../shared/formats/source.ts";
import { checkLimit } from "../shared/limits.ts";
import type {
  BatchMode,
  BatchResult,
  BatchSummary,
  NodesAdvice,
  Status,
  Verification,
} from "../shared/protocol/api.ts";
import { OP_COLUMN } from "../shared/protocol/batches.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import { fieldsOf } from "../shared/schema.ts";
import type { JsonValue } from "../shared/values/display.ts";
import type { Spelling } from "../shared/values/spelling.ts";
import { adviseNodes } from "./advice/nodes.ts";
import { Assignments } from "./batch/assignments.ts";
import { applyBatch, type Batch } from "./batch/batch.ts";
import { unlessCancelled } from "./batch/cancellations.ts";
import { Ingest } from "./batch/ingest.ts";
import { Intake } from "./batch/intake.ts";
import { readAhead } from "./batch/read-ahead.ts";
import { Rejects } from "./batch/rejects.ts";
import { Replay, Spool } from "./batch/replay.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { CATALOG_FILE, fileLog } from "./catalog/file-log.ts";
import type { OpenLog } from "./catalog/log.ts";
import type { ArrayEntry } from "./catalog/model.ts";
import { settingsOf } from "./catalog/settings.ts";
import { Supervisor } from "./cluster/supervisor.ts";
import { Database } from "./database.ts";
import { Housekeeping } from "./housekeeping.ts";
import { parseStatements } from "./sql/parse/statements.ts";
import { SqlText } from "./sql/text.ts";
import { systemTables } from "./statements/listings.ts";
import { type Answer, runStatement } from "./statements/run.ts";
import { statusOf } from "./status.ts";
import { Tuning } from "./tuning.ts";
import { verifyView } from "./views/verify.ts";

export interface BatchOptions {
  readonly mode?: BatchMode;
  readonly id?: string;
  readonly onError?: "abort" | "skip";
  readonly spelling?: Spelling;
  /** Each is `column=expression`. */
  readonly set?: readonly string[];
  /** Further texts that stand for NULL. */
  readonly null?: readonly string[];
  /** Fails the batch with its reason, unless that is already committing. */
  readonly signal?: AbortSignal;
}

const BATCHES_LISTED = 100;

/** All that a cluster does for its clients. The HTTP routes are a thin layer over this. */
export class Coordinator {
  readonly tuning: Tuning;
  private readonly recent: BatchSummary[] = [];
  private readonly supervisor: Supervisor;
  private readonly intake = new Intake();
  private readonly spool: Spool;
  private housekeeping?: Housekeeping;

  private constructor(
    readonly database: Database,
    environment: Environment,
  ) {
    this.supervisor = new Supervisor(
      database,
      `the catalog (${environment.disk.pathOf(CATALOG_FILE)}, without --catalog)`,
    );
    this.tuning = new Tuning(database);
    this.spool = new Spool(environment.disk);
  }

  /** Opens the catalog and listens for nodes at `address`. Nothing can be asked of it before `start`. */
  static async open(
    address: string,
    environment: Environment,
    openLog: OpenLog = fileLog(environment.disk),
  ): Promise<Coordinator> {
    return new Coordinator(await Database.open(address, environment, openLog), environment);
  }

  /** Where nodes reach it. */
  get address(): string {
    return this.database.members.rpc.links.address;
  }

  get catalog(): Catalog {
    return this.database.context.catalog;
  }

  /** Resolves, with why, if it has lost the catalog. It must then be stopped, and can be started again. */
  get failed(): Promise<ArrayViewError> {
    return this.supervisor.failed;
  }

  /** Waits for `nodeCount` nodes and for those that hold data, and recovers. `replicas` sets `cluster.replicas`. */
  async start(nodeCount: number, replicas?: number): Promise<void> {
    await this.spool.clear();
    if (replicas !== undefined) await this.database.configure("cluster.replicas", replicas);
    const count = Math.max(nodeCount, settingsOf(this.catalog)["cluster.replicas"]);
    await this.supervisor.start(count);
    this.housekeeping = new Housekeeping(this.database);
    this.tuning.start();
  }

  /** Runs the statements in turn, and returns the last one's answer, which the caller must close. `signal` cancels them. */
  async sql(text: string, parameters: readonly JsonValue[] = [], signal?: AbortSignal): Promise<Answer> {
    const sql = new SqlText(text);
    const status = (): Status => this.status();
    const { catalog, database } = this;
    const { workload, idler, tune } = this.tuning;
    const dateMs = this.database.context.clock.dateMs();
    const binding = {
      sql,
      parameters,
      catalog,
      system: systemTables(catalog, status, workload.queries),
      dateMs,
      notices: new Set<string>(),
    };
    let answer: Answer | undefined;
    for (const statement of parseStatements(sql)) {
      if (answer) await this.consume(answer, discard);
      const run = async (): Promise<Answer> => runStatement(statement, binding, { database, status, tune }, signal);
      answer = await workload.record(sql.of(statement), run, idler.gaps.begin);
      if (answer.batch && "array" in statement) this.list(statement.array.text, undefined, answer.batch);
    }
    return answer ?? fail("internal", "no statement was parsed");
  }

  /** Has `take` read an answer. If a node is lost before it returns, it is given a new one. */
  consume<T>(first: Answer, take: (answer: Answer) => Promise<T>): Promise<T> {
    let unused: Answer | undefined = first;
    return this.database.persevere(async () => {
      const answer = unused ?? (await must(first.again, "a query's repetition")());
      unused = undefined;
      return take(answer).catch((error) => {
        answer.close();
        throw error;
      });
    });
  }

  /** Applies the rows of `blocks` to an array as one batch, which is durable on return. */
  async batch(
    name: string,
    blocks: AsyncIterable<SourceBlock> | Iterable<SourceBlock>,
    options: BatchOptions = {},
  ): Promise<BatchResult> {
    const { mode = "insert", id, onError, spelling, set = [], signal } = options;
    const arrivalMs = this.database.context.clock.now();
    checkLimit(id?.length ?? 0, "batchIdLength", "the length of a batch id");
    const array = this.catalog.writable(name);
    const settings = settingsOf(this.catalog);
    const assignments = set.length > 0 ? new Assignments(set, this.catalog, fieldsOf(array.schema)) : undefined;
    assignments?.checkUsed(mode === "changes" ? [OP_COLUMN] : []);
    const ticket = this.intake.enter(blocks);
    const source = new Replay(ticket.blocks, settings["cluster.replicas"] > 1 ? this.spool : undefined);
    const begin = async (): Promise<Batch> => {
      const rejects = new Rejects(onError === "skip");
      const ingest = new Ingest(array.schema, rejects, spelling, { nulls: options.null, assignments });
      const slices = await readAhead(ingest.slices(source.read(), mode, this.sliceRowsFor(array)));
      return { array, id, arrivalMs, readyMs: this.database.context.clock.now(), slices, ingest, rejects };
    };
    const ended = this.tuning.idler.gaps.begin();
    try {
      const begun = [await begin()];
      const result = await this.database.write(async (transaction) => {
        ticket.takeTurn();
        // After the loss of a node it begins again.
        return unlessCancelled(transaction, signal, async () =>
          applyBatch(transaction, begun.pop() ?? (await transaction.job.whileAlive(begin()))),
        );
      });
      if (!result.duplicate) this.list(name, id, result);
      return result;
    } finally {
      ended();
      source.close();
      ticket.close();
    }
  }

  /** Recomputes one view, or each in turn, and compares. */
  async verify(name?: string): Promise<Verification[]> {
    const results: Verification[] = [];
    for (const each of name === undefined ? this.catalog.namedViews.map((view) => view.name) : [name]) {
      const verifying = this.database.persevere(() =>
        this.database.read((reader) => {
          const relation = this.catalog.get(each);
          if (relation.kind !== "view") fail("bad_input", `${each} is an array; only a view can be verified`);
          return verifyView(relation.view, reader).finally(reader.close);
        }),
      );
      results.push(await verifying.catch(blaming(`the view ${each} cannot be read`)));
    }
    return results;
  }

  /** Moves all that a node holds to the others, and has it stop. */
  drain(node: string): Promise<void> {
    return this.supervisor.balancer.drain(node);
  }

  /** Resolves once lost copies and view chunks have been made again, and new nodes have their shares. */
  settle(): Promise<void> {
    return this.supervisor.settle();
  }

  status(): Status {
    return statusOf(this.database, { ...this.tuning.status(), batches: [...this.recent] });
  }

  adviseNodes(): NodesAdvice {
    return adviseNodes(this.tuning.workload.jobs, this.catalog.nodes.length, settingsOf(this.catalog));
  }

  /** Saves the views' states, so that the next start need not recompute them. */
  async checkpoint(): Promise<void> {
    if (this.database.members.isWhole) await this.housekeeping?.checkpoint();
  }

  /** Fails whatever is still running. Nothing that was acknowledged is lost, with or without a checkpoint. */
  async stop(): Promise<void> {
    this.housekeeping?.stop();
    this.tuning.stop();
    await this.database.close();
  }

  /** Each slice splits and merges what the earlier ones wrote, so a load that no view has to follow takes longer ones. */
  private sliceRowsFor({ id }: ArrayEntry): number {
    const { catalog } = this;
    const isPlain = catalog.viewsOn(id).length === 0 && !catalog.settings.has("batch.slice_rows");
    return settingsOf(catalog)["batch.slice_rows"] * (isPlain ? 4 : 1);
  }

  private list(array: string, id: string | undefined, { version, rows, report }: BatchResult): void {
    const relation = this.catalog.find(array);
    this.recent.push({
      version,
      array: (relation?.kind === "array" && relation.array.name) || array,
      id: id ?? null,
      rows,
      ...report,
      commitMs: this.database.context.journal.commitMsOf(version),
    });
    if (this.recent.length > BATCHES_LISTED) this.recent.shift();
  }
}

/** Reads a result to its end, as a query in the middle of a script can still fail. */
async function discard(answer: Answer): Promise<void> {
  for await (const _ of answer.tables);
  answer.close();
}
