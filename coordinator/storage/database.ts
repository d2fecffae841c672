/**
 * The one way to the data: who may read and write, and when.
 *
 * A writer claims the arrays and views that it may touch, and takes turns with those whose claims overlap. Only the
 * commits themselves are one at a time. Each write goes through the same steps:
 *
 *     regroup ─▶ work ─▶ seal ─▶ append to the catalog's log ─▶ publish
 *                                (the commit point)
 *
 * A failure before the commit point aborts the job on the nodes, and if a lost node caused it, the work is run again.
 * A failure after the commit point halts the coordinator, whose next start reads the log. A reader works on a frozen
 * copy of the catalog, and waits for nobody unless the cluster must regroup first.
 */

import { ArrayViewError, asArrayViewError, messageOf } from "../../shared/base/errors.ts";
import { FORMAT_VERSION } from "../../shared/base/files/record-file.ts";
import { Events } from "../../shared/base/runtime/events.ts";
import { Queue, SingleFlight } from "../../shared/base/runtime/queue.ts";
import { randomInteger } from "../../shared/base/runtime/random.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import type { Stamp } from "../../shared/wire/protocol/stamp.ts";
import { Rpc } from "../../shared/wire/transport/rpc.ts";
import {
  Catalog,
  type CatalogLog,
  type Change,
  type Commit,
  type OpenLog,
  runsPutOn,
  type Settings,
  type SettingValue,
} from "../catalog/index.ts";
import {
  type CoordinatorRpc,
  Interruption,
  Job,
  type Member,
  Members,
  MOST_ATTEMPTS,
  Roster,
  Trace,
} from "../cluster/index.ts";
import { GarbageCollector } from "./garbage.ts";
import { Requests } from "./requests/requests.ts";
import { seal } from "./seal.ts";
import { type Context, forgetNodes, newContext } from "./transaction/context.ts";
import { type AccessPath, beginTransaction, checkClaim, type Transaction } from "./transaction/transaction.ts";
import { Claim, type Names } from "./turns/claim.ts";
import { Turns } from "./turns/turns.ts";

/** Each commit reserves this many ids, so that a restart begins above all that an unfinished job used. */
const IDS_RESERVED = 2 ** 26;

/** One version of the database, kept readable until `close`. */
export interface Reader {
  readonly catalog: Catalog;
  readonly version: number;
  /** For reading, and for what a query builds on the way. */
  readonly transaction: Transaction;
  close(): void;
}

interface ReadOptions {
  /** If set, the reader opens even while the cluster is not whole. */
  readonly needsNoNode?: boolean;
  readonly isQuery?: boolean;
  /** What it may read. Only that is kept for it. */
  readonly names?: Names;
}

export type Write = <T>(work: (transaction: Transaction) => Promise<T>) => Promise<T>;

/** The work that the database must have done at certain moments, and that only the layers above it know how to do. */
export interface Upkeep {
  /** The changes that bring a catalog of the last format up to this one. */
  upgradeOf(catalog: Catalog, nextId: () => number): Change[];
  /** Runs before each write, in the writer's turn, for the views that it claims. */
  readyViews(context: Context, claim: Claim, transact: Write): Promise<void>;
  /** Recomputes the view chunks that are lost, between other writes. */
  recoverViews(context: Context, write: Database["write"]): Promise<void>;
}

export class Database {
  readonly context: Context;
  readonly members: Members;
  readonly roster: Roster;
  readonly requests: Requests;
  /** `committed` is emitted for every transaction that ends well, once readers can see it. */
  readonly events: Events<{ committed: [Transaction]; closing: [] }>;
  /** The ways to read stored rows besides a plain scan. */
  readonly paths: AccessPath[] = [];
  /** Statements that make or drop views take turns here too, as each may be many transactions. */
  readonly definitions = new Queue();
  /** Recomputes the view chunks that are lost. */
  readonly recovery = new SingleFlight(() => this.upkeep.recoverViews(this.context, this.write.bind(this)));
  private readonly queriesSets: Context["sharedSets"] = new WeakMap();
  private readonly regrouping = new SingleFlight(() => this.turns.run("all", () => this.regroup()));
  private readonly turns: Turns;
  /** The writers' transactions, by their jobs. */
  private readonly running = new Map<number, Transaction>();
  private readonly collector = new GarbageCollector();
  /** Jobs that failed, and that some node may not have undone yet. */
  private readonly aborted = new Set<number>();
  /** Set if a commit is in the log, but perhaps not wholly in memory. */
  private halted?: ArrayViewError;

  private constructor(
    private readonly log: CatalogLog,
    catalog: Catalog,
    rpc: CoordinatorRpc,
    { clock, log: logger }: Environment,
    private readonly upkeep: Upkeep,
  ) {
    const context = (this.context = newContext(catalog, clock, logger));
    this.turns = new Turns(catalog);
    this.events = new Events(logger);
    this.requests = new Requests(this.context);
    this.members = new Members(rpc, catalog, clock, logger);
    this.roster = new Roster(this.members, {
      ...context,
      commit: (changes) => this.append(changes),
      forgetNodes: () => forgetNodes(context),
      retryViews: () => context.lostViews.retry(),
    });
  }

  /** Opens the catalog, which a standby waits for, and then listens for nodes at `address`. */
  static async open(address: string, environment: Environment, openLog: OpenLog, upkeep: Upkeep): Promise<Database> {
    const catalog = new Catalog();
    const log = await openLog((commit) => catalog.apply(commit));
    let database: Database | undefined;
    try {
      const rpc: CoordinatorRpc = new Rpc(await environment.transport.bind(address), environment);
      database = new Database(log, catalog, rpc, environment, upkeep);
      const isOld = catalog.cluster !== undefined && catalog.format === undefined;
      catalog.cluster ??= randomInteger(environment.random, 2 ** 53).toString(36);
      const upgrade = isOld ? upkeep.upgradeOf(catalog, database.context.nextId) : [];
      await database.append([{ kind: "cluster", id: catalog.cluster, format: FORMAT_VERSION }, ...upgrade]);
      if (isOld) await log.compact(() => catalog.snapshot());
      return database;
    } catch (error) {
      await (database ?? log).close();
      throw error;
    }
  }

  get isIdle(): boolean {
    return this.turns.isIdle;
  }

  /** Set once this coordinator can do nothing more until it is started again. */
  get failure(): ArrayViewError | undefined {
    return this.halted ?? this.log.failure;
  }

  /**
   * Runs `work` as the only writer of what it names. All that it did commits, or none of it. If a node is lost
   * meanwhile, it is run again.
   */
  write<T>(work: (transaction: Transaction) => Promise<T>, names: Names = "all"): Promise<T> {
    return this.persevere(async () => {
      for (;;) {
        const done = await this.turns.run(names, async (claim) => {
          await this.confirmLead();
          if (this.members.isBroken) return undefined;
          await this.upkeep.readyViews(this.context, claim, (own) => this.transact(own, claim));
          return { result: await this.transact(work, claim) };
        });
        if (done) return done.result;
        await this.regrouping.run();
      }
    });
  }

  /**
   * Calls `open` with a reader of the latest version. Whoever ends up with the reader must close it. A query changes no
   * array of the catalog, not even for itself as a watch does, so the queries of one version share its chunk sets.
   */
  async read<T>(open: (reader: Reader) => T, { needsNoNode, isQuery, names }: ReadOptions = {}): Promise<T> {
    const isAlone = needsNoNode && !this.members.isWhole;
    do await (isAlone ? this.confirmLead() : this.whenWhole());
    while (!isAlone && !this.members.isWhole);
    const reader = this.reader(names, this.newJob(isAlone ? [] : undefined), isQuery ? this.queriesSets : undefined);
    try {
      return open(reader);
    } catch (error) {
      reader.close();
      throw error;
    }
  }

  /**
   * Runs `work` with a reader of the latest version, and then closes the reader. If a node is lost meanwhile, it is run
   * again.
   */
  readAll<T>(work: (reader: Reader) => Promise<T>): Promise<T> {
    return this.persevere(async () => await this.read((reader) => work(reader).finally(reader.close)));
  }

  /** Makes another `attempt` whenever one is interrupted, a few times at most. */
  async persevere<T>(attempt: () => Promise<T>): Promise<T> {
    for (let count = 1; ; count++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Interruption) || count === MOST_ATTEMPTS) throw error;
        if (error.needsViews) await this.recovery.run();
      }
    }
  }

  /** A reader for a writer, who knows that the cluster is whole. It does not see that writer's changes. */
  reader(names: Names = "all", job = this.newJob(), sharedSets?: Context["sharedSets"]): Reader {
    const unpin = this.collector.pin(Claim.makerFor(this.context.catalog)(names));
    const catalog = this.context.catalog.frozen();
    // What its query fetches is not remembered, so the writer's plans never count on runs that end with it.
    const own = { catalog, workspaces: new Map(), sharedSets, replicas: this.context.replicas.overlay() };
    const transaction = beginTransaction({ ...this.context, ...own }, job, this.paths, Claim.ALL, catalog.stamp);
    const close = (): void => {
      unpin();
      job.finish();
    };
    return { catalog, version: catalog.version, transaction, close };
  }

  /** Resolves once every node of the catalog is in step with it. Fails if one that is needed stays away. */
  async whenWhole(): Promise<void> {
    // Work that is ahead in the queue may regroup first, and then go on for long.
    while (!this.members.isWhole) await Promise.race([this.regrouping.run(), this.members.changed()]);
    await this.confirmLead();
  }

  /** Fails if another coordinator may have taken over. To be awaited before anything is answered from memory. */
  async confirmLead(): Promise<void> {
    await this.log.confirm?.();
    if (this.failure) throw this.failure;
  }

  /** Changes a setting, whether or not the cluster is whole. */
  configure(name: keyof Settings, value: SettingValue): Promise<void> {
    return this.turns.run("all", () => this.append([{ kind: "setting", name, value }]));
  }

  admit(candidates: readonly Member[]): Promise<void> {
    return this.turns.run("all", async () => {
      await this.regroup();
      await this.confirmAborts();
      await this.roster.admit(candidates);
    });
  }

  /** Runs `action` while no writer of these names does. */
  between(action: () => void, names: Names = "all"): Promise<void> {
    return this.turns.run(names, async () => action());
  }

  /** Frees what readers have let go of, and looks after the catalog's log. */
  tidy(): Promise<void> {
    return this.turns.run([], async () => {
      const { catalog, commits, nextId } = this.context;
      if (this.failure) return;
      this.releaseGarbage();
      // Queries use up ids too.
      if (nextId() > catalog.idFloor - IDS_RESERVED / 2) await this.append([]);
      await commits.run(() => this.log.compact(() => catalog.snapshot()));
    });
  }

  async close(): Promise<void> {
    this.events.emit("closing");
    this.members.stop(this.failure ?? new ArrayViewError("unavailable", "the coordinator is stopping"));
    await this.turns.run("all", () => this.log.close());
  }

  private async regroup(): Promise<void> {
    await this.confirmLead();
    if (!this.members.isBroken) return;
    // Regrouping resets the nodes, which undoes the aborted jobs and frees all garbage.
    this.aborted.clear();
    this.collector.forget();
    await this.roster.regroup();
  }

  /**
   * No writer's job may start until every node has undone the aborted ones, as a peer's message for the new job could overtake
   * the coordinator's word of the abort.
   */
  private async confirmAborts(): Promise<void> {
    const { members } = this;
    for (const job of [...this.aborted]) {
      if (members.isBroken) throw members.lastDisruption;
      await Promise.all(members.addresses.map((address) => members.rpc.call(address, "finish", null, job)));
      this.aborted.delete(job);
    }
  }

  private async transact<T>(work: (transaction: Transaction) => Promise<T>, claim: Claim): Promise<T> {
    if (this.failure) throw this.failure;
    await this.confirmAborts();
    const transaction = beginTransaction(this.context, this.newJob(), this.paths, claim);
    const { job, writes } = transaction;
    this.running.set(job.id, transaction);
    if (this.running.size > 1) for (const { profile } of this.running.values()) profile.hadCompany = true;
    let result: T;
    let commit: Commit | undefined;
    try {
      result = await work(transaction);
      if (job.called.size > 0 || writes.touched.size > 0) await seal(transaction);
      checkClaim(transaction);
      const changes = writes.changes();
      // Views' states may have changed though nothing else did, and a reset keeps only what the catalog calls
      // committed.
      if (changes.length > 0 || writes.makesVersion || job.called.size > 0) {
        writes.place ??= this.context.commits.join();
        await writes.place.reached;
        commit = await this.makeDurable(changes, transaction);
      }
    } catch (error) {
      this.abort(transaction, error);
      throw error;
    } finally {
      this.running.delete(job.id);
      // The next commit begins only after this function has returned.
      writes.place?.leave();
    }
    // From here on nothing may throw. The caller would take the work for undone, and might do it a second time.
    this.orHalt(() => this.publish(transaction, commit));
    if (!this.halted) this.events.emit("committed", transaction);
    return result;
  }

  /** Commits changes that belong to no transaction. */
  private append(changes: readonly Change[]): Promise<void> {
    return this.context.commits.run(async () => {
      const commit = await this.makeDurable(changes);
      this.orHalt(() => this.context.catalog.apply(commit));
      // The roster must not go on to reset the nodes to a catalog that is wrong.
      if (this.halted) throw this.halted;
    });
  }

  /** The commit point. Once this has returned, a restart finds the changes, whatever else happens. */
  private async makeDurable(changes: readonly Change[], transaction?: Transaction): Promise<Commit> {
    if (this.failure) throw this.failure;
    const { catalog, nextId } = this.context;
    const version = transaction?.writes.version ?? catalog.version;
    const stamp = transaction && this.stampAfter(transaction.job);
    const commit = { version, idFloor: nextId() + IDS_RESERVED, stamp, changes };
    try {
      await this.log.append(commit);
      return commit;
    } catch (error) {
      if (!this.log.failure || !transaction?.writes.makesVersion) throw error;
      const { code, message } = asArrayViewError(error);
      throw new ArrayViewError(code, `${message}; the change may have been committed all the same`, { cause: error });
    }
  }

  private stampAfter({ id }: Job): Stamp {
    const open = [...this.running.keys(), ...this.aborted].filter((other) => other !== id);
    return { lastJob: this.context.nextId(), open };
  }

  /**
   * Brings memory up to a transaction that has ended well. It is one step, so that no reader comes between its parts.
   */
  private publish(transaction: Transaction, commit: Commit | undefined): void {
    const { catalog } = this.context;
    const { job, snapshot, writes } = transaction;
    if (commit) {
      catalog.apply(commit);
      for (const path of this.paths) path.follow?.(transaction);
      this.collector.committed(job.id, snapshot.claim, writes.garbage, (node) => runsPutOn(node, commit.changes));
      if (job.nodeCount !== catalog.nodes.length)
        this.members.disrupt(new Interruption("a node has been drained; nothing was changed, so try again"));
    }
    job.finish(commit?.stamp);
    for (const action of writes.afterCommit) action();
    this.releaseGarbage();
  }

  /**
   * Runs a step that follows the commit point. If it fails, memory may no longer match the log, so the coordinator
   * halts: it answers nothing more, and has the nodes free nothing. Its next start reads the log, and resets them to
   * that.
   */
  private orHalt(step: () => void): void {
    try {
      step();
    } catch (error) {
      const message = `the coordinator must start again, as it failed after a commit, which stands: ${messageOf(error)}`;
      this.context.log.error({ err: error }, message);
      this.halted = new ArrayViewError("unavailable", message, { cause: error });
      this.members.disrupt(this.halted);
    }
  }

  private abort({ job, snapshot, writes }: Transaction, error: unknown): void {
    const { catalog, workspaces, replicas } = this.context;
    for (const array of writes.touched.keys()) workspaces.delete(array);
    // A router remembers every grid cell that it was asked about, and would stay over the limit.
    if (error instanceof ArrayViewError && error.code === "limit")
      for (const array of workspaces.keys()) {
        const owner = catalog.ownerOf(array);
        if (owner !== undefined && snapshot.claim.has(owner)) workspaces.delete(array);
      }
    // If the commit may be on disk after all, the nodes must keep its runs for the restart that finds out.
    if (this.failure) return;
    job.finish();
    if (job.called.size === 0) return;
    this.aborted.add(job.id);
    replicas.removeAbove(job.id);
  }

  private releaseGarbage(): void {
    const { members, context } = this;
    const releaseFor = members.isBroken
      ? undefined
      : this.collector.collect([...this.running.values()].map(({ snapshot }) => snapshot.claim));
    if (!releaseFor) return;
    context.replicas.remove(releaseFor(0).runs);
    for (const [node, address] of members.addresses.entries())
      members.rpc.tell(address, "release", releaseFor(node), members.epoch);
  }

  /** A job on the nodes at `addresses`, which by default are all the members. */
  private newJob(addresses?: readonly string[]): Job {
    if (!addresses && this.members.isBroken) throw this.members.lastDisruption;
    const { replicas, nextId, clock } = this.context;
    return new Job(this.members, addresses ?? this.members.addresses, replicas, nextId, new Trace(clock));
  }
}
