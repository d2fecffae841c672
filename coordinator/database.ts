import { ArrayViewError } from "../shared/errors.ts";
import type { Environment } from "../shared/runtime/environment.ts";
import { Queue } from "../shared/runtime/queue.ts";
import { randomInteger } from "../shared/runtime/random.ts";
import { Rpc } from "../shared/transport/rpc.ts";
import { Catalog } from "./catalog/catalog.ts";
import type { CatalogLog, OpenLog } from "./catalog/log.ts";
import type { Change } from "./catalog/model.ts";
import { GarbageCollector } from "./cluster/garbage.ts";
import { Job } from "./cluster/job.ts";
import { type CoordinatorRpc, Members } from "./cluster/members.ts";
import { rejoinNodes } from "./cluster/rejoin.ts";
import { Replicas } from "./cluster/replicas.ts";
import type { Context } from "./context.ts";
import { Journal } from "./maintenance/journal.ts";
import { Calibration } from "./planner/calibration.ts";
import { Window } from "./planner/window.ts";
import { Transaction } from "./transaction.ts";
import { Builds } from "./views/builds.ts";
import { LostViews } from "./views/lost-views.ts";
import { recoverViews } from "./views/recover.ts";

/** Each commit reserves this many ids, so that a restart begins above all that an unfinished job used. */
const IDS_RESERVED = 2 ** 26;

/** One version of the database, kept readable until `close`. */
export interface Reader {
  readonly catalog: Catalog;
  readonly version: number;
  /** For reading, and for what a query builds on the way. */
  readonly scratch: Transaction;
  close(): void;
}

/** Who may read and write, and when. Writers take turns; readers wait for nobody, unless a node must be brought back first. */
export class Database {
  readonly context: Context;
  readonly members: Members;
  /** Hears of each commit, with the transaction that made it. */
  commitListener?: (transaction: Transaction) => void;
  /** Statements that make or drop views take turns here too, as each may be many transactions. */
  readonly definitions = new Queue();
  private readonly writers = new Queue();
  private readonly collector = new GarbageCollector();
  /** Jobs that failed, and that some node may not have undone yet. */
  private readonly aborted: number[] = [];
  private started = false;

  private constructor(
    private readonly log: CatalogLog,
    catalog: Catalog,
    rpc: CoordinatorRpc,
    { clock, log: logger }: Environment,
  ) {
    let id = catalog.idFloor;
    const nextId = (): number => id++;
    this.context = {
      catalog,
      workspaces: new Map(),
      replicas: new Replicas(),
      window: new Window(catalog.window),
      calibration: new Calibration(),
      journal: new Journal(),
      lostViews: new LostViews(),
      builds: new Builds(),
      clock,
      log: logger,
      nextId,
    };
    this.members = new Members(rpc, catalog, clock, logger, () => {
      if (this.started) this.whenWhole().catch((error) => logger.warn({ err: error }, "the cluster is not whole"));
    });
  }

  /** Opens the catalog and listens for nodes at `address`. */
  static async open(address: string, environment: Environment, openLog: OpenLog): Promise<Database> {
    const { transport, random, log } = environment;
    const catalog = new Catalog();
    const catalogLog = await openLog((commit) => catalog.apply(commit));
    const cluster: Change[] = catalog.cluster
      ? []
      : [{ kind: "cluster", id: randomInteger(random, 2 ** 53).toString(36) }];
    catalog.apply({ version: catalog.version, idFloor: catalog.idFloor, changes: cluster });
    const rpc: CoordinatorRpc = new Rpc(await transport.bind(address), randomInteger(random, 2 ** 48), log);
    const database = new Database(catalogLog, catalog, rpc, environment);
    await database.append(cluster, catalog.version);
    return database;
  }

  /** Waits for the nodes that hold data, and for `nodeCount` in all, and recovers. */
  async start(nodeCount: number): Promise<void> {
    await this.members.waitForAll(nodeCount, true);
    this.started = true;
    await this.whenWhole();
  }

  get isIdle(): boolean {
    return this.writers.length === 0;
  }

  /** Runs `work` as the only writer. All that it did commits, or none of it. */
  write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.writers.run(async () => {
      await this.heal();
      return this.transact(work);
    });
  }

  /** Calls `open` with a reader of the latest version. Whoever ends up with the reader must close it. */
  async read<T>(open: (reader: Reader) => T): Promise<T> {
    while (!this.members.areSettled || this.context.lostViews.chunks.size > 0) await this.whenWhole();
    const reader = this.reader();
    try {
      return open(reader);
    } catch (error) {
      reader.close();
      throw error;
    }
  }

  /** A reader for the current writer, who knows that the cluster is whole. It does not see that writer's changes. */
  reader(): Reader {
    const job = this.newJob();
    const unpin = this.collector.pin();
    const catalog = this.context.catalog.frozen();
    // What its query fetches is not remembered, so the writer's plans never count on runs that end with it.
    const own = { catalog, workspaces: new Map(), replicas: this.context.replicas.overlay() };
    const scratch = new Transaction({ ...this.context, ...own }, job, this.collector.stamp);
    const close = (): void => {
      unpin();
      job.finish(false);
    };
    return { catalog, version: catalog.version, scratch, close };
  }

  /** Runs `action` while no writer does. */
  between(action: () => void): Promise<void> {
    return this.writers.run(async () => action());
  }

  /** Shortens the catalog's log if it is due, and frees what readers have let go of. */
  tidy(): Promise<void> {
    return this.writers.run(async () => {
      if (this.members.areSettled) this.releaseGarbage();
      await this.log.compact(() => this.context.catalog.snapshot());
    });
  }

  async close(): Promise<void> {
    this.members.stop();
    await this.writers.run(() => this.log.close());
  }

  private whenWhole(): Promise<void> {
    return this.writers.run(() => this.heal());
  }

  private async transact<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    // A peer's message could overtake ours, so no job may start until every node has undone the last.
    for (const job of this.aborted)
      await Promise.all(this.addresses().map((address) => this.members.rpc.call(address, "finish", false, job)));
    this.aborted.length = 0;
    const transaction = new Transaction(this.context, this.newJob());
    const { job } = transaction;
    let result: T;
    try {
      result = await work(transaction);
      if (job.called.size > 0) await transaction.seal();
      const changes = transaction.changes();
      if (changes.length > 0 || transaction.isVisible)
        await this.append(changes, transaction.version, () => this.collector.committed(job.id, transaction.garbage));
    } catch (error) {
      this.abort(transaction);
      // A router remembers every grid cell that it was asked about, and would stay over the limit.
      if (error instanceof ArrayViewError && error.code === "limit") this.context.workspaces.clear();
      throw error;
    }
    job.finish(true);
    for (const action of transaction.afterCommit) action();
    this.releaseGarbage();
    this.commitListener?.(transaction);
    return result;
  }

  /** The commit point. `alongside` runs in the same step as the catalog changes, so that no reader comes between. */
  private async append(changes: readonly Change[], version: number, alongside?: () => void): Promise<void> {
    const commit = { version, idFloor: this.context.nextId() + IDS_RESERVED, changes };
    await this.log.append(commit);
    this.context.catalog.apply(commit);
    alongside?.();
  }

  private abort({ job, touched }: Transaction): void {
    for (const array of touched.keys()) this.context.workspaces.delete(array);
    // If the commit may be on disk after all, the nodes must keep its runs for the restart that finds out.
    if (this.log.failure) return;
    job.finish(false);
    if (job.called.size === 0) return;
    this.aborted.push(job.id);
    this.context.replicas.removeAbove(job.id);
  }

  /** Makes the cluster whole: every node alive and in step with the catalog, and every view chunk in memory. */
  private async heal(): Promise<void> {
    const { catalog } = this.context;
    if (this.log.failure) throw this.log.failure;
    while (!this.members.areSettled) {
      await this.members.waitForAll(1, false);
      const newcomers = this.members
        .all()
        .map(({ id }) => id)
        .filter((id) => !catalog.nodes.includes(id));
      newcomers.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
      if (newcomers.length > 0)
        await this.append(
          newcomers.map((id) => ({ kind: "node", id })),
          catalog.version,
        );
      if (catalog.nodes.every((id) => this.members.find(id))) await rejoinNodes(this.members, this.context);
    }
    await recoverViews(this.context, (work) => this.transact(work));
  }

  private releaseGarbage(): void {
    const releaseFor = this.collector.collect(this.context.catalog);
    if (!releaseFor) return;
    this.context.replicas.remove(releaseFor(0).runs);
    for (const [node, id] of this.context.catalog.nodes.entries()) {
      const member = this.members.find(id);
      if (member?.joined) this.members.rpc.tell(member.address, "release", releaseFor(node));
    }
  }

  private addresses(): string[] {
    return this.context.catalog.nodes.map((id) => {
      const member = this.members.find(id);
      if (!member?.joined) throw this.members.lastLoss;
      return member.address;
    });
  }

  private newJob(): Job {
    return new Job(this.members, this.addresses(), this.context.nextId);
  }
}
