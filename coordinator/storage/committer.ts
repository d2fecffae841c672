/**
 * Takes each writer's transaction to its end:
 *
 *     work ─▶ seal ─▶ wait for earlier commits ─▶ copy to the nodes ─▶ append to the catalog's log ─▶ publish
 *                                                                      (the commit point)
 *
 * A failure before the commit point aborts the job on the nodes. A failure after it halts the coordinator, whose next
 * start reads the log.
 */

import { ArrayViewError, asArrayViewError, messageOf } from "../../shared/base/errors.ts";
import type { Stamp } from "../../shared/wire/protocol/stamp.ts";
import { type CatalogLog, type Change, type Commit, runsPutOn } from "../catalog/index.ts";
import { type CatalogCopies, Interruption, type Job, type Members } from "../cluster/index.ts";
import { GarbageCollector } from "./garbage.ts";
import { seal } from "./seal.ts";
import type { Context } from "./transaction/context.ts";
import { checkClaim, type Transaction } from "./transaction/transaction.ts";

/** Each commit reserves this many ids, so that a restart begins above all that an unfinished job used. */
const IDS_RESERVED = 2 ** 26;

export class Committer {
  readonly collector = new GarbageCollector();
  /** The writers' transactions, by their jobs. */
  private readonly running = new Map<number, Transaction>();
  /** Jobs that failed, and that some node may not have undone yet. */
  private readonly aborted = new Set<number>();
  /** Set if a commit is in the log, but perhaps not wholly in memory. */
  private halted?: ArrayViewError;

  constructor(
    private readonly context: Context,
    private readonly log: CatalogLog,
    private readonly members: Members,
    private readonly catalogCopies: CatalogCopies,
    private readonly onCommitted: (transaction: Transaction) => void,
  ) {}

  /** Set once nothing more can commit until the coordinator is started again. */
  get failure(): ArrayViewError | undefined {
    return this.halted ?? this.log.failure;
  }

  /** For when the nodes are reset, which undoes the aborted jobs and frees all garbage. */
  forget(): void {
    this.aborted.clear();
    this.collector.forget();
  }

  /** Frees what readers have let go of, and looks after the catalog's log. */
  async tidy(): Promise<void> {
    const { catalog, commits, nextId } = this.context;
    if (this.failure) return;
    this.releaseGarbage();
    // Queries use up ids too.
    if (nextId() > catalog.idFloor - IDS_RESERVED / 2) await this.append([]);
    await commits.run(() => this.log.compact(() => catalog.snapshot()));
  }

  /**
   * No writer's job may start until every node has undone the aborted ones, as a peer's message for the new job could overtake
   * the coordinator's word of the abort.
   */
  async confirmAborts(): Promise<void> {
    const { members } = this;
    for (const job of [...this.aborted]) {
      if (members.isBroken) throw members.lastDisruption;
      await Promise.all(members.addresses.map((address) => members.rpc.call(address, "finish", null, job)));
      this.aborted.delete(job);
    }
  }

  /** Runs `work` in the transaction that `begin` gives, and commits or aborts that. */
  async transact<T>(begin: () => Transaction, work: (transaction: Transaction) => Promise<T>): Promise<T> {
    if (this.failure) throw this.failure;
    await this.confirmAborts();
    const transaction = begin();
    const { job, writes } = transaction;
    this.running.set(job.id, transaction);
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
    if (!this.halted) this.onCommitted(transaction);
    return result;
  }

  /** Commits changes that belong to no transaction. Those made `beforeNodes` have come reach them with the next commit. */
  append(changes: readonly Change[], beforeNodes = false): Promise<void> {
    return this.context.commits.run(async () => {
      const commit = await this.makeDurable(changes, undefined, beforeNodes);
      this.orHalt(() => this.context.catalog.apply(commit));
      // The roster must not go on to reset the nodes to a catalog that is wrong.
      if (this.halted) throw this.halted;
    });
  }

  /** The commit point. Once this has returned, a restart finds the changes, whatever else happens. */
  private async makeDurable(
    changes: readonly Change[],
    transaction?: Transaction,
    beforeNodes = false,
  ): Promise<Commit> {
    if (this.failure) throw this.failure;
    const { catalog, nextId } = this.context;
    const version = transaction?.writes.version ?? catalog.version;
    const stamp = transaction && this.stampAfter(transaction.job);
    const commit = { version, idFloor: nextId() + IDS_RESERVED, stamp, changes };
    const takeBack = beforeNodes ? undefined : await this.catalogCopies.send(commit);
    try {
      await this.log.append(commit);
      return commit;
    } catch (error) {
      if (!this.log.failure) await takeBack?.();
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
      for (const path of transaction.paths) path.follow?.(transaction);
      if (commit.changes.some(({ kind }) => kind === "rename")) this.collector.renamed(snapshot.claim);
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
}
