import { ArrayViewError, asArrayViewError } from "../../../shared/base/errors.ts";
import { SingleFlight } from "../../../shared/base/runtime/queue.ts";
import { finishUpgrade } from "../../ingest/index.ts";
import type { Database } from "../../storage/index.ts";
import { Balancer } from "./balancer.ts";

/**
 * A cluster that holds data starts after this long with the nodes that it has. If one that it needs is down, requests
 * say so.
 */
const START_PATIENCE_MS = 10_000;
/** Views that could not be recomputed, and chunks that could not be copied, are tried again this often. */
const RETRY_MS = 10_000;
/** A task that failed rests for this long. */
const REST_MS = 2000;

/**
 * Keeps the cluster whole without waiting for a request: regroups, admits nodes, and has lost views and copies made
 * again.
 */
export class Supervisor {
  readonly balancer: Balancer;
  /** Resolves, with the cause, if the coordinator must be started again. */
  readonly failed: Promise<ArrayViewError>;
  private readonly admission = new SingleFlight(() => this.admitCandidates());
  /** The tasks that are running or resting. */
  private readonly busy = new Set<string>();
  /**
   * The ids of the views that awaited the upgrade when the upgrade last failed for a cause that waiting does not cure.
   */
  private stuckViews = "";
  private fail: (error: ArrayViewError) => void = () => undefined;

  constructor(
    private readonly database: Database,
    /** For messages. */
    private readonly catalogName: string,
  ) {
    this.balancer = new Balancer(database);
    this.failed = new Promise((resolve) => (this.fail = resolve));
  }

  /** Waits for `nodeCount` nodes, and for those that hold data. */
  async start(nodeCount: number): Promise<void> {
    const { database } = this;
    const { members, context } = database;
    const { catalog, clock } = context;
    let deadlineMs = catalog.nodes.length > 0 ? clock.now() + START_PATIENCE_MS : Infinity;
    const isReady = (): boolean =>
      catalog.nodes.every((id) => members.find(id)) && catalog.nodes.length + members.candidates.length >= nodeCount;
    for (; catalog.nodes.length === 0 || clock.now() < deadlineMs; await members.changed()) {
      if (members.isStopped) throw members.lastDisruption;
      if (await database.recoverCatalog()) deadlineMs = clock.now() + START_PATIENCE_MS;
      await this.checkCatalog();
      if (!isReady()) continue;
      await this.admission.run().catch((error) => this.report("a node could not join", error));
      if (catalog.nodes.length >= nodeCount) break;
    }
    this.watch();
    await this.upgrade();
  }

  /** Resolves once no view chunk is lost, and all is where it should be. */
  async settle(): Promise<void> {
    await this.admission.run();
    await this.database.recovery.run();
    await this.balancer.settle();
  }

  private async checkCatalog(): Promise<void> {
    // To a coordinator that is fenced off, the nodes look ahead of the catalog too.
    await this.database.confirmLead();
    const { catalogFault } = this.database.members;
    const cure = "put it back as it was, or restore a backup into new folders";
    if (catalogFault !== undefined) throw new ArrayViewError("corrupt", `${this.catalogName} ${catalogFault}; ${cure}`);
  }

  private async watch(): Promise<void> {
    const { database } = this;
    const { members, context } = database;
    for (let retriedMs = context.clock.now(); !members.isStopped; await members.changed()) {
      if (database.failure || members.catalogFault !== undefined) return this.checkCatalog().catch(this.fail);
      // Nodes ignore the jobs of a coordinator that is fenced off, and every other task may be waiting behind one.
      this.task("the catalog is lost", () => database.confirmLead());
      if (members.isBroken) {
        this.task("the cluster is not whole", () => database.whenWhole());
        continue;
      }
      if (context.clock.now() - retriedMs > RETRY_MS) {
        retriedMs = context.clock.now();
        this.balancer.retry();
        if (this.markedViews() !== this.stuckViews) this.task("the upgrade is not finished", () => this.upgrade());
        context.lostViews.retry();
      }
      this.task("a node could not join", () => this.admission.run());
      this.task("the views could not be recomputed", () => database.recovery.run());
      this.task("chunks could not be copied", () => this.balancer.settle());
    }
  }

  /**
   * The cluster serves all else even if this fails. It is tried again if a node or a disk was the cause, or once one of
   * its views is gone.
   */
  private async upgrade(): Promise<void> {
    this.stuckViews = "";
    await finishUpgrade(this.database).catch((error) => {
      if (asArrayViewError(error).code !== "unavailable") this.stuckViews = this.markedViews();
      this.report("the upgrade is not finished", error);
    });
  }

  private markedViews(): string {
    return this.database.context.catalog.namedViews.flatMap(({ id, upgrade }) => (upgrade ? id : [])).join();
  }

  private task(failure: string, work: () => Promise<void>): void {
    if (this.busy.has(failure)) return;
    this.busy.add(failure);
    const done = (): boolean => this.busy.delete(failure);
    work().then(done, (error) => {
      if (this.report(failure, error)) this.database.context.clock.after(REST_MS, done);
    });
  }

  /** Returns whether the coordinator is still running. */
  private report(failure: string, error: unknown): boolean {
    const { members, context } = this.database;
    const { code, message } = asArrayViewError(error);
    if (members.isStopped) return false;
    if (code === "internal") context.log.error({ err: error }, failure);
    else context.log.warn(`${failure}: ${message}`);
    return true;
  }

  private async admitCandidates(): Promise<void> {
    const { database } = this;
    await database.whenWhole();
    const { candidates } = database.members;
    const reaches = await Promise.all(candidates.map((candidate) => database.roster.canReachAll(candidate)));
    const fit = candidates.filter((_, i) => reaches[i]);
    if (fit.length > 0) await database.admit(fit);
    const unfit = candidates.find((_, i) => !reaches[i]);
    if (unfit) throw new ArrayViewError("unavailable", `node ${unfit.id} cannot reach all the other nodes`);
  }
}
