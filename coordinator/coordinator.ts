import { type ArrayViewError, blaming, fail, must } from "../shared/base/errors.ts";
import { checkLimit } from "../shared/base/limits.ts";
import type { SourceBlock } from "../shared/data/source.ts";
import type { Spelling } from "../shared/data/values/spelling.ts";
import type { Environment } from "../shared/wire/environment.ts";
import { Gauges } from "../shared/wire/gauges.ts";
import type {
  BatchMode,
  BatchResult,
  BatchSummary,
  NodesAdvice,
  Status,
  Verification,
} from "../shared/wire/protocol/api.ts";
import { OP_COLUMN } from "../shared/wire/protocol/batches.ts";
import type { Reread, SourcePosition } from "../shared/wire/protocol/sources.ts";
import { adviseNodes } from "./advice/nodes.ts";
import { Assignments } from "./batch/assignments.ts";
import { applyBatch, type Batch } from "./batch/batch.ts";
import { Ingest } from "./batch/ingest.ts";
import { Intake } from "./batch/intake.ts";
import { readAhead } from "./batch/read-ahead.ts";
import { Rejects } from "./batch/rejects.ts";
import { Replay, Spool } from "./batch/replay.ts";
import { checksumOf } from "./batch/source-places.ts";
import type { Catalog } from "./catalog/catalog.ts";
import { CATALOG_FILE, fileLog } from "./catalog/file-log.ts";
import type { OpenLog } from "./catalog/log.ts";
import type { ArrayEntry } from "./catalog/model.ts";
import { settingsOf } from "./catalog/settings.ts";
import { Supervisor } from "./cluster/supervisor.ts";
import { Database, type Reader } from "./database.ts";
import { Doctor } from "./doctor/doctor.ts";
import { setPolicy } from "./doctor/rules/statements.ts";
import { Housekeeping } from "./housekeeping.ts";
import { askingOf } from "./requests/describe.ts";
import type { Caller, OpenRequest } from "./requests/request.ts";
import type { Parameter } from "./sql/bind/scope.ts";
import { parseStatements } from "./sql/parse/statements.ts";
import type { Statement } from "./sql/syntax.ts";
import { type Span, SqlText } from "./sql/text.ts";
import type { Answer } from "./statements/answers.ts";
import { requestedReader, requestedWrite } from "./statements/cancel.ts";
import { systemTables } from "./statements/listings.ts";
import { runStatement } from "./statements/run.ts";
import { statusOf } from "./status.ts";
import { Tuning } from "./tuning.ts";
import { latestOf, schemaForBatch, takesRowsOf } from "./types/schemas.ts";
import { verifyView } from "./views/verify.ts";

type Blocks = AsyncIterable<SourceBlock> | Iterable<SourceBlock>;

/** Its signal fails the batch with its reason, unless that is already committing. */
export interface BatchOptions extends Caller {
  readonly mode?: BatchMode;
  readonly id?: string;
  readonly from?: SourcePosition;
  readonly onError?: "abort" | "skip";
  readonly spelling?: Spelling;
  /** Each is `column=expression`. */
  readonly set?: readonly string[];
  /** Further texts that stand for NULL. */
  readonly null?: readonly string[];
}

const BATCHES_LISTED = 100;

/** All that a cluster does for its clients. The HTTP routes are a thin layer over this. */
export class Coordinator {
  readonly tuning: Tuning;
  readonly doctor: Doctor;
  private readonly recent: BatchSummary[] = [];
  private readonly supervisor: Supervisor;
  private readonly intake = new Intake();
  private readonly spool: Spool;
  private housekeeping?: Housekeeping;

  private constructor(
    readonly database: Database,
    environment: Environment,
    gauges: Gauges,
  ) {
    this.supervisor = new Supervisor(
      database,
      `the catalog (${environment.disk.pathOf(CATALOG_FILE)}, without --catalog)`,
    );
    this.tuning = new Tuning(database);
    this.doctor = new Doctor(database, environment.logbook, gauges, () => this.adviseNodes());
    this.spool = new Spool(environment.disk);
  }

  /** Opens the catalog and listens for nodes at `address`. Nothing can be asked of it before `start`. */
  static async open(address: string, environment: Environment, openLog?: OpenLog): Promise<Coordinator> {
    const gauges = new Gauges(environment);
    const database = await Database.open(address, environment, openLog ?? fileLog(gauges.disk));
    return new Coordinator(database, environment, gauges);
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
    await this.doctor.start();
    await this.spool.clear();
    if (replicas !== undefined) await this.database.configure("cluster.replicas", replicas);
    const count = Math.max(nodeCount, settingsOf(this.catalog)["cluster.replicas"]);
    await this.supervisor.start(count);
    this.housekeeping = new Housekeeping(this.database);
    this.tuning.start();
  }

  /** Runs the statements in turn, and returns the last one's answer, which the caller must close. */
  async sql(text: string, parameters: readonly Parameter[] = [], caller: Caller = {}): Promise<Answer> {
    const { catalog, database, doctor } = this;
    const { workload, tune } = this.tuning;
    const sql = new SqlText(text);
    const statements = this.parse(sql, caller);
    // Binding cannot wait for a disk.
    if (/\bsys\b/i.test(text)) await doctor.recall();
    const status = (): Status => this.status();
    const system = systemTables(catalog, status, workload.queries, doctor.tables);
    const dateMs = database.context.clock.dateMs();
    const binding = { sql, parameters, catalog, system, dateMs, notices: new Set<string>() };
    const services = { database, status, tune, setPolicy, remedies: doctor.remedies };
    let answer: Answer | undefined;
    for (const statement of statements) {
      if (answer) await this.consume(answer, discard);
      const run = async (request: OpenRequest): Promise<Answer> => runStatement(statement, binding, services, request);
      answer = await database.requests.statement(askingOf(statement, sql.of(statement)), caller, run);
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
  async batch(name: string, blocks: Blocks, options: BatchOptions = {}): Promise<BatchResult> {
    const { mode = "insert", id } = options;
    checkLimit(id?.length ?? 0, "batchIdLength", "the length of a batch id");
    const asking = { kind: "batch", text: mode, isLoad: true, subject: name, batchId: id } as const;
    const result = await this.database.requests.batch(asking, options, (request) =>
      this.load(this.catalog.writable(name), request.receive(blocks), options, request),
    );
    if (!result.duplicate) this.list(name, id, result);
    return result;
  }

  /** Reads rows of a stream's source as its batches read them, and carries their checksum on. Nothing is stored. */
  async reread(name: string, blocks: Blocks, from: SourcePosition, options: BatchOptions = {}): Promise<Reread> {
    const rejects = new Rejects(true);
    const ingest = this.ingestFor(this.catalog.writable(name), rejects, { ...options, from });
    const slices = ingest.slices(blocks, options.mode ?? "insert", settingsOf(this.catalog)["batch.slice_rows"]);
    const { checksum, rows } = await checksumOf(slices, from.checksum);
    const { count: rejected, first } = rejects;
    return { checksum, rows: rows - rejected, rejected, rejects: first, notices: [...ingest.notices] };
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
    await Promise.all([this.doctor.stop(), this.database.close()]);
  }

  private parse(sql: SqlText, caller: Caller): (Statement & Span)[] {
    try {
      return parseStatements(sql);
    } catch (error) {
      return this.database.requests.refuse(sql.text, caller, error);
    }
  }

  private async load(
    array: ArrayEntry,
    blocks: Blocks,
    options: BatchOptions,
    request: OpenRequest,
  ): Promise<BatchResult> {
    const { mode = "insert", id, from, onError } = options;
    const { catalog, database } = this;
    const { remedies } = this.doctor;
    const { version } = catalog;
    const hasViews = catalog.viewsOn(array.id).length > 0;
    // Each slice splits and merges what the earlier ones wrote, so a load that no view has to follow takes longer ones.
    const stretch = hasViews || catalog.settings.has("batch.slice_rows") ? 1 : 4;
    const mayBeginAgain = hasViews || settingsOf(catalog)["cluster.replicas"] > 1;
    const ticket = this.intake.enter(blocks);
    const source = new Replay(ticket.blocks, mayBeginAgain ? this.spool : undefined);
    const begin = async (sliceRows: number): Promise<Batch> => {
      const latest = latestOf(array, version, catalog);
      const rejects = new Rejects(onError === "skip");
      const ingest = this.ingestFor(latest, rejects, options);
      const slices = await readAhead(ingest.slices(source.read(), mode, sliceRows));
      const [arrivalMs, readyMs] = [request.startMs, database.context.clock.now()];
      const openReader = (): Reader => requestedReader(database, request);
      return { array: latest, id, from, arrivalMs, readyMs, slices, ingest, rejects, openReader };
    };
    try {
      const begun = [await begin(remedies.sliceRowsFor(array.id) ?? stretch * settingsOf(catalog)["batch.slice_rows"])];
      const write = remedies.guard(requestedWrite(database, request), request, array.id, () => source.isWhole);
      return await write(async (transaction) => {
        ticket.takeTurn();
        const early = begun.pop();
        const isOutdated = early && !takesRowsOf(latestOf(array, version, catalog).schema, early.array.schema);
        if (isOutdated && !source.isWhole)
          fail(
            "unavailable",
            "a column changed its type while the batch waited; nothing was changed, so send it again",
          );
        // After a change of type or the loss of a node, or for want of memory, it begins again.
        const batch =
          early && !isOutdated
            ? early
            : await transaction.job.whileAlive(begin(transaction.settings["batch.slice_rows"]));
        return applyBatch(transaction, batch);
      });
    } finally {
      source.close();
      ticket.close();
    }
  }

  private ingestFor(array: ArrayEntry, rejects: Rejects, options: BatchOptions): Ingest {
    const { mode, id, from, spelling, set = [] } = options;
    const schema = schemaForBatch(array, id, from);
    const assignments = set.length > 0 ? new Assignments(set, this.catalog, schema) : undefined;
    assignments?.checkUsed(mode === "changes" ? [OP_COLUMN] : []);
    return new Ingest({ ...array, schema }, rejects, spelling, { nulls: options.null, assignments });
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
