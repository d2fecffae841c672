import { keepLatest } from "../../shared/base/collections.ts";
import { type ArrayViewError, blaming, fail, must } from "../../shared/base/errors.ts";
import { checkLimit } from "../../shared/base/limits.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import { Gauges } from "../../shared/wire/gauges.ts";
import type { BatchResult, BatchSummary, Status, Verification } from "../../shared/wire/protocol/api.ts";
import { CATALOG_FILE, type Catalog, fileLog, type OpenLog, settingsOf } from "../catalog/index.ts";
import { Doctor } from "../doctor/index.ts";
import { type BatchOptions, type Blocks, Loader, NO_RETRIES, upgradeOf } from "../ingest/index.ts";
import { KEY_LOOKUP, verifyView } from "../query/index.ts";
import {
  type Binding,
  type Parameter,
  type Parsed,
  type ParsedStatement,
  type Parser,
  type Plan,
  parseStatements,
  planNamed,
  readsSystemTable,
  SqlText,
  type Statement,
} from "../sql/index.ts";
import {
  type Answer,
  type Caller,
  checkWanted,
  Database,
  Housekeeping,
  type MemoryShare,
  type Reader,
} from "../storage/index.ts";
import { Tuning } from "../tuning/index.ts";
import { readyViews, recoverViews } from "../views/index.ts";
import { askingOf, checkOnlyRead } from "./statements/asking.ts";
import { coreTables } from "./statements/listings.ts";
import { runStatement, type Services } from "./statements/run.ts";
import { Script } from "./statements/script.ts";
import { statusOf } from "./status.ts";
import { Supervisor } from "./upkeep/supervisor.ts";

const BATCHES_LISTED = 100;
/** What a token of SQL takes once it is parsed and bound. */
const TOKEN_BYTES = 160;

/**
 * The parts that a cluster can run without. They hook into the core by its events and access paths, and the core knows
 * neither of them.
 */
export type AddOn = "tuning" | "doctor";

export interface OpenOptions {
  /** By default the catalog is a file on the environment's disk. */
  readonly openLog?: OpenLog;
  readonly without?: readonly AddOn[];
  /** `RequestMemory` says how it is divided. */
  readonly memoryBytes?: number;
}

/**
 * All that a cluster does for its clients, and the one place that wires its parts together. The HTTP routes and
 * PostgreSQL's protocol are layers over this.
 */
export class Coordinator {
  readonly tuning?: Tuning;
  readonly doctor?: Doctor;
  readonly loader: Loader;
  /** Where it serves PostgreSQL's protocol, if it does. */
  postgresUrl?: string;
  private readonly services: Services;
  private readonly recent: BatchSummary[] = [];
  private readonly supervisor: Supervisor;
  private housekeeping?: Housekeeping;

  private constructor(
    readonly database: Database,
    { disk, logbook }: Environment,
    gauges: Gauges,
    without: readonly AddOn[],
  ) {
    this.supervisor = new Supervisor(database, `the catalog (${disk.pathOf(CATALOG_FILE)}, without --catalog)`);
    const tuning = (this.tuning = without.includes("tuning") ? undefined : new Tuning(database));
    if (!without.includes("doctor")) this.doctor = new Doctor(database, logbook, gauges, () => tuning?.adviseNodes());
    database.paths.push(KEY_LOOKUP);
    const retries = this.doctor?.remedies ?? NO_RETRIES;
    this.loader = new Loader(database, retries);
    this.services = {
      database,
      loader: this.loader,
      retries,
      tuning,
      doctor: this.doctor,
      status: () => this.status(),
    };
  }

  /** Opens the catalog and listens for nodes at `address`. Nothing can be asked of it before `start`. */
  static async open(address: string, environment: Environment, options: OpenOptions = {}): Promise<Coordinator> {
    const gauges = new Gauges(environment);
    const { openLog = fileLog(gauges.disk), without = [], memoryBytes = 2 ** 31 } = options;
    const database = await Database.open(
      address,
      environment,
      openLog,
      { upgradeOf, readyViews, recoverViews },
      memoryBytes,
    );
    return new Coordinator(database, environment, gauges, without);
  }

  /** Where nodes reach it. */
  get address(): string {
    return this.database.members.rpc.links.address;
  }

  get catalog(): Catalog {
    return this.database.context.catalog;
  }

  /**
   * Resolves, with the cause, if the coordinator has lost the catalog. It must then be stopped, and can be started
   * again.
   */
  get failed(): Promise<ArrayViewError> {
    return this.supervisor.failed;
  }

  /** Waits for `nodeCount` nodes and for those that hold data, and recovers. `replicas` sets `cluster.replicas`. */
  async start(nodeCount: number, replicas?: number): Promise<void> {
    await this.doctor?.start();
    await this.database.spool.clear();
    if (replicas !== undefined) await this.database.configure("cluster.replicas", replicas);
    const count = Math.max(nodeCount, settingsOf(this.catalog)["cluster.replicas"]);
    await this.supervisor.start(count);
    this.housekeeping = new Housekeeping(this.database);
    this.tuning?.start();
  }

  /** Runs the statements in turn, and returns the last one's answer, which the caller must close. */
  async sql(text: string, parameters: readonly Parameter[] = [], caller: Caller = {}): Promise<Answer> {
    const sql = new SqlText(text);
    const share = this.database.context.memory.shareFor({ isAlive: true });
    try {
      const statements = await this.parse(sql, share, caller);
      if (caller.readOnly) checkOnlyRead(statements, caller.readOnly);
      const binding = await this.bindingFor(statements, sql, parameters);
      const script = new Script(statements.length);
      const run = (statement: ParsedStatement): Promise<Answer> => this.run(statement, binding, caller);
      for (const statement of statements.slice(0, -1))
        await run(statement)
          .then((answer) => this.consume(answer, (own) => script.discard(own)))
          .catch(script.addAccount);
      return script.accounted(await run(must(statements.at(-1), "a statement")).catch(script.addAccount));
    } finally {
      share.release();
    }
  }

  /** `share` is made to hold the syntax trees. `parseOther` takes the statements that only the caller knows. */
  parse<Other = never>(
    sql: SqlText,
    share: MemoryShare,
    caller: Caller,
    parseOther?: (tokens: Parser) => Other | undefined,
  ): Promise<Parsed<Statement | Other>[]> {
    const { context, requests } = this.database;
    const onKept = (tokens: number): void => share.require(TOKEN_BYTES * tokens, "the statement", "shorten it");
    return context.rota
      .run(parseStatements(sql, onKept, parseOther), () => checkWanted(caller.signal))
      .catch((error) => requests.refuse(sql.text, caller, error));
  }

  /** What the statements are bound against: the version of `at`, or else whichever is the latest then. */
  async bindingFor(
    statements: readonly ParsedStatement[],
    sql: SqlText,
    parameters: readonly Parameter[],
    at?: Reader,
  ): Promise<Binding> {
    const { database, tuning, doctor, services } = this;
    const { catalog } = at ?? this;
    let system: Binding["system"];
    if (statements.some(({ sources }) => sources.some(({ schema }) => schema))) {
      // Binding cannot wait for a disk, so the doctor reads its records for the tables under sys. beforehand.
      if (statements.some(readsSystemTable)) await doctor?.recall();
      system = new Map([
        ...coreTables(this.catalog, services.status),
        ...(tuning?.tables ?? []),
        ...(doctor?.tables ?? []),
      ]);
    }
    const resolve = (name: string): Plan | undefined => planNamed(name, catalog);
    return { sql, parameters, catalog, resolve, system, dateMs: database.context.clock.dateMs(), notices: new Set() };
  }

  /** Runs one statement as a request. A query reads the version of `at`, if that is given. */
  async run(statement: ParsedStatement, binding: Binding, caller: Caller, at?: Reader): Promise<Answer> {
    const asking = askingOf(statement, binding.sql.of(statement), this.catalog);
    const answer = await this.database.requests.statement(asking, caller, async (request) =>
      runStatement(statement, binding, this.services, request, at),
    );
    if (answer.batch && "array" in statement) this.list(statement.array.text, undefined, answer.batch);
    return answer;
  }

  /** Has `take` read an answer. If a node is lost meanwhile, the query runs again and `take` gets the new answer. */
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
    const asking = { kind: "batch", text: mode, isLoad: true, subject: name, names: [name], batchId: id } as const;
    const result = await this.database.requests.batch(asking, options, (request) =>
      this.loader.load(name, blocks, options, request),
    );
    if (!result.duplicate) this.list(name, id, result);
    return result;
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
    const tuned = this.tuning?.status() ?? { indexes: [], layouts: [] };
    return statusOf(this.database, { ...tuned, batches: [...this.recent], postgres: this.postgresUrl ?? null });
  }

  /** Saves the views' states, so that the next start need not recompute them. */
  async checkpoint(): Promise<void> {
    if (this.database.members.isWhole) await this.housekeeping?.checkpoint();
  }

  /** Fails whatever is still running. Nothing that was acknowledged is lost, with or without a checkpoint. */
  async stop(): Promise<void> {
    this.housekeeping?.stop();
    this.tuning?.stop();
    await Promise.all([this.doctor?.stop(), this.database.close()]);
  }

  private list(array: string, id: string | undefined, { version, rows, report }: BatchResult): void {
    const relation = this.catalog.find(array);
    const name = (relation?.kind === "array" && relation.array.name) || array;
    const commitMs = this.database.context.journal.commitMsOf(version);
    keepLatest(this.recent, { version, array: name, id: id ?? null, rows, ...report, commitMs }, BATCHES_LISTED);
  }
}
