/**
 * The one way to the data: who may read and write, and when.
 *
 * A writer claims the arrays and views that it may touch, and takes turns with those whose claims overlap. If a node is
 * lost, the cluster regroups and the work is run again. A reader works on a frozen copy of the catalog, and waits for
 * nobody unless the cluster must regroup first.
 */

import { ArrayViewError, fail, messageOf } from "../../shared/base/errors.ts";
import { FORMAT_VERSION } from "../../shared/base/files/record-file.ts";
import { Events } from "../../shared/base/runtime/events.ts";
import { SingleFlight } from "../../shared/base/runtime/queue.ts";
import { randomInteger } from "../../shared/base/runtime/random.ts";
import type { Environment } from "../../shared/wire/environment.ts";
import { Rpc } from "../../shared/wire/transport/rpc.ts";
import {
  Catalog,
  type CatalogLog,
  type Change,
  type OpenLog,
  type Settings,
  type SettingValue,
} from "../catalog/index.ts";
import {
  CatalogCopies,
  type CoordinatorRpc,
  Interruption,
  Job,
  type Member,
  Members,
  MOST_ATTEMPTS,
  Roster,
  recoverCatalog,
  Trace,
} from "../cluster/index.ts";
import { Committer } from "./committer.ts";
import { Requests } from "./requests/requests.ts";
import { Spool } from "./spool.ts";
import { type Context, forgetNodes, newContext } from "./transaction/context.ts";
import { type AccessPath, beginTransaction, type Transaction } from "./transaction/transaction.ts";
import { Claim, type Names } from "./turns/claim.ts";
import { type TaskSize, Turns } from "./turns/turns.ts";

/** One version of the database, kept readable until `close`. */
export interface Reader {
  readonly catalog: Catalog;
  readonly version: number;
  /** How many of this process's commits it sees. */
  readonly commitCount: number;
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
  /** An open reader of all names, whose version it reads in place of the latest. */
  readonly at?: Reader;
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
  readonly spool: Spool;
  readonly turns: Turns;
  /** `committed` is emitted for every transaction that ends well, once readers can see it. */
  readonly events: Events<{ committed: [Transaction]; closing: [] }>;
  /** The ways to read stored rows besides a plain scan. */
  readonly paths: AccessPath[] = [];
  /** Statements that make or drop views take turns here too, as each may be many transactions. */
  readonly definitions: Turns;
  /** Recomputes the view chunks that are lost. */
  readonly recovery = new SingleFlight(() => this.upkeep.recoverViews(this.context, this.write.bind(this)));
  private readonly queriesSets: Context["sharedSets"] = new WeakMap();
  private readonly regrouping = new SingleFlight(() => this.turns.run("all", () => this.regroup()));
  private readonly catalogCopies: CatalogCopies;
  private readonly committer: Committer;

  private constructor(
    private readonly log: CatalogLog,
    catalog: Catalog,
    rpc: CoordinatorRpc,
    { clock, disk, log: logger }: Environment,
    private readonly upkeep: Upkeep,
    memoryBytes: number,
  ) {
    const context = (this.context = newContext(catalog, clock, logger, memoryBytes));
    this.spool = new Spool(disk);
    this.turns = new Turns(catalog);
    this.definitions = new Turns(catalog);
    this.events = new Events(logger);
    this.requests = new Requests(this.context);
    this.members = new Members(rpc, catalog, clock, logger);
    const catalogCopies = (this.catalogCopies = new CatalogCopies(this.members, catalog, log.confirm === undefined));
    this.committer = new Committer(context, log, this.members, catalogCopies, (done) =>
      this.events.emit("committed", done),
    );
    this.roster = new Roster(this.members, {
      ...context,
      catalogCopies,
      commit: (changes) => this.committer.append(changes),
      forgetNodes: () => forgetNodes(context),
      retryViews: () => context.lostViews.retry(),
    });
  }

  /** Opens the catalog, which a standby waits for, and then listens for nodes at `address`. */
  static async open(
    address: string,
    environment: Environment,
    openLog: OpenLog,
    upkeep: Upkeep,
    memoryBytes: number,
  ): Promise<Database> {
    const catalog = new Catalog();
    const log = await openLog((commit) => catalog.apply(commit));
    let database: Database | undefined;
    try {
      const rpc: CoordinatorRpc = new Rpc(await environment.transport.bind(address), environment);
      database = new Database(log, catalog, rpc, environment, upkeep, memoryBytes);
      const isOld = catalog.cluster !== undefined && catalog.format === undefined;
      catalog.cluster ??= randomInteger(environment.random, 2 ** 53).toString(36);
      const upgrade = isOld ? upkeep.upgradeOf(catalog, database.context.nextId) : [];
      await database.committer.append(
        [{ kind: "cluster", id: catalog.cluster, format: FORMAT_VERSION }, ...upgrade],
        true,
      );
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
    return this.committer.failure;
  }

  /**
   * Runs `work` as the only writer of what it names. All that it did commits, or none of it. If a node is lost
   * meanwhile, it is run again.
   */
  write<T>(work: (transaction: Transaction) => Promise<T>, names: Names = "all", size: TaskSize = "large"): Promise<T> {
    return this.persevere(async () => {
      for (;;) {
        const done = await this.turns.run(
          names,
          async (claim) => {
            await this.confirmLead();
            if (this.members.isBroken) return undefined;
            const begin = (): Transaction => beginTransaction(this.context, this.newJob(), this.paths, claim);
            await this.upkeep.readyViews(this.context, claim, (own) => this.committer.transact(begin, own));
            return { result: await this.committer.transact(begin, work) };
          },
          size,
        );
        if (done) return done.result;
        await this.regrouping.run();
      }
    });
  }

  /**
   * Calls `open` with a reader of the latest version. Whoever ends up with the reader must close it. A query changes no
   * array of the catalog, not even for itself as a watch does, so the queries of one version share its chunk sets.
   */
  async read<T>(open: (reader: Reader) => T, { needsNoNode, isQuery, names, at }: ReadOptions = {}): Promise<T> {
    const isAlone = needsNoNode && !this.members.isWhole;
    do await (isAlone ? this.confirmLead() : this.whenWhole());
    while (!isAlone && !this.members.isWhole);
    if (at && !at.transaction.job.isAlive)
      fail("conflict", `version ${at.version} is no longer kept for this transaction; roll it back, and begin again`);
    const reader = this.reader(
      names,
      this.newJob(isAlone ? [] : undefined),
      isQuery ? this.queriesSets : undefined,
      at,
    );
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
  reader(names: Names = "all", job = this.newJob(), sharedSets?: Context["sharedSets"], at?: Reader): Reader {
    const { collector } = this.committer;
    const { catalog, commitCount } = at ?? {
      catalog: this.context.catalog.frozen(),
      commitCount: collector.commitCount,
    };
    // Names may have come to mean other arrays since an earlier version.
    const unpin = collector.pin(at ? Claim.ALL : Claim.makerFor(this.context.catalog)(names), commitCount);
    // What its query fetches is not remembered, so the writer's plans never count on runs that end with it.
    const own = { catalog, workspaces: new Map(), sharedSets, replicas: this.context.replicas.overlay() };
    const transaction = beginTransaction({ ...this.context, ...own }, job, this.paths, Claim.ALL, catalog.stamp);
    const close = (): void => {
      unpin();
      job.finish();
    };
    return { catalog, version: catalog.version, commitCount, transaction, close };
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

  /**
   * Takes the catalog from the nodes if this one is empty and they have copies. Returns whether it did.
   * Otherwise the members' `catalogFault` stays.
   */
  async recoverCatalog(): Promise<boolean> {
    const { members, context, log } = this;
    const { catalog } = context;
    if (!this.catalogCopies.areAllowed || !members.hasCatalogCopy || catalog.nodeStates.size > 0) return false;
    const recovery = await recoverCatalog(members, context.clock);
    if ("obstacle" in recovery) {
      members.catalogFault = `is missing or empty, and cannot be had from the nodes: ${recovery.obstacle}`;
      return false;
    }
    const { found } = recovery;
    const given = [...catalog.settings].map(([name, value]): Change => ({ kind: "setting", name, value }));
    try {
      await context.commits.run(() => log.compact(() => found.snapshot(), true));
    } catch (error) {
      fail("unavailable", `the catalog that the nodes gave cannot be written: ${messageOf(error)}`);
    }
    for (const commit of found.snapshot()) catalog.apply(commit);
    context.skipIdsTo(catalog.idFloor);
    members.markRecovered();
    await this.committer.append(given, true);
    context.log.warn(`the catalog was missing or empty, and is recovered from the nodes at version ${catalog.version}`);
    return true;
  }

  /** Changes a setting before the cluster starts. */
  configure(name: keyof Settings, value: SettingValue): Promise<void> {
    return this.turns.run("all", () => this.committer.append([{ kind: "setting", name, value }], true));
  }

  admit(candidates: readonly Member[]): Promise<void> {
    return this.turns.run("all", async () => {
      await this.regroup();
      await this.committer.confirmAborts();
      await this.roster.admit(candidates);
    });
  }

  /** Runs `action` while no writer of these names does. */
  between(action: () => void, names: Names = "all"): Promise<void> {
    return this.turns.run(names, async () => action());
  }

  /** Frees what readers have let go of, and looks after the catalog's log. */
  tidy(): Promise<void> {
    return this.turns.run([], () => this.committer.tidy(), "small");
  }

  async close(): Promise<void> {
    this.events.emit("closing");
    this.members.stop(this.failure ?? new ArrayViewError("unavailable", "the coordinator is stopping"));
    await this.turns.run("all", () => this.log.close());
  }

  private async regroup(): Promise<void> {
    await this.confirmLead();
    if (!this.members.isBroken) return;
    this.committer.forget();
    await this.roster.regroup();
  }

  /** A job on the nodes at `addresses`, which by default are all the members. */
  private newJob(addresses?: readonly string[]): Job {
    if (!addresses && this.members.isBroken) throw this.members.lastDisruption;
    const { replicas, nextId, clock } = this.context;
    return new Job(this.members, addresses ?? this.members.addresses, replicas, nextId, new Trace(clock));
  }
}
