import { entryOf, groupBy } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import { liveRowsOf, NO_NODE, type ViewChunk, type ViewDefinition } from "../catalog/index.ts";
import { anchorOf, BUCKETS, isAggregation } from "../sql/index.ts";
import type { Database } from "./database.ts";
import { canWaitForMerge, mergeRuns, needsMerge } from "./rewriting/merge.ts";
import { RewriteQuota } from "./rewriting/quota.ts";
import { nearlyFull, splitNearlyFull } from "./rewriting/split.ts";
import type { Transaction } from "./transaction/transaction.ts";

const TICK_MS = 1000;
/** Views are checkpointed once batches have paused for `QUIET_MS`, and at least once every `MOST_LAG_MS`. */
const QUIET_MS = 5000;
const MOST_LAG_MS = 120_000;
/** One step of a checkpoint holds up the next batch, so it is kept to about this many rows. */
const CHECKPOINT_ROWS = 500_000;

/** By array. */
type ChunkIds = Map<number, Set<number>>;

/**
 * The work between batches: merging runs, splitting chunks, checkpointing views, and freeing what is no longer read. It
 * makes no new version.
 */
export class Housekeeping {
  /** The chunks that may need a merge or a split, by the name of their array's owner. */
  private readonly unmerged = new Map<string, ChunkIds>();
  /** The owners whose merge waits for its turn. */
  private readonly waiting = new Set<string>();
  private lastChangeMs: number;
  private lastCheckpointMs: number;
  private ticking = false;
  private readonly stopTicks: () => void;
  private readonly stopListening: () => void;

  constructor(private readonly database: Database) {
    const { clock } = database.context;
    this.lastChangeMs = clock.now();
    this.lastCheckpointMs = clock.now();
    this.stopListening = database.events.on("committed", this.afterCommit);
    this.stopTicks = repeat(clock, TICK_MS, () => this.inBackground(this.tick()));
  }

  /**
   * Saves the planner's window, and checkpoints every view chunk that has changed, so that the next start recomputes
   * nothing.
   */
  async checkpoint(): Promise<void> {
    this.lastCheckpointMs = this.database.context.clock.now();
    const { window, catalog } = this.database.context;
    if (window.hasChanged)
      await this.database.write(
        async ({ writes }) => writes.record({ kind: "window", window: window.save(catalog.arrays) }),
        [],
      );
    for (const view of [...catalog.views.values()]) await this.checkpointView(view);
  }

  stop(): void {
    this.stopTicks();
    this.stopListening();
  }

  private async checkpointView({ name, stages }: ViewDefinition): Promise<void> {
    const { aggregations } = this.database.context.catalog;
    const viewChunks = stages.flatMap((id) => [...(aggregations.get(id)?.chunks.values() ?? [])]);
    // Batches may go on undoing the work, so it stops after as many chunks as there were at the start.
    for (let left = viewChunks.filter(isUnsaved).length, saved = 1; left > 0 && saved > 0; left -= saved)
      saved = await this.database.write((transaction) => checkpointSome(transaction, stages), [name]);
  }

  private readonly afterCommit = (transaction: Transaction): void => {
    if (!transaction.writes.makesVersion) return;
    const { catalog, clock } = transaction.context;
    this.lastChangeMs = clock.now();
    for (const [array, ids] of transaction.writes.touched) {
      if (!catalog.arrays.has(array)) continue;
      const chunks = transaction.snapshot.chunksOf(array);
      const own = [...ids].flatMap((id) => chunks.find(id) ?? []);
      const [due, full] = [own.filter(needsMerge), nearlyFull(transaction.snapshot, chunks, ids)];
      if (due.length + full.length === 0) continue;
      const owner = must(catalog.ownerOf(array), "an array's owner");
      addChunks(this.unmerged, owner, array, ids);
      if (full.length > 0 || !due.every(canWaitForMerge)) this.beginMerge(owner);
    }
  };

  /** Its chunks can grow in number until the merge has its turn. Those that the quota refuses stay listed. */
  private beginMerge(owner: string): void {
    const { database, unmerged, waiting } = this;
    if (waiting.has(owner)) return;
    let taken: ChunkIds | undefined;
    const merge = async (transaction: Transaction): Promise<void> => {
      if (!taken) {
        taken = unmerged.get(owner) ?? new Map();
        unmerged.delete(owner);
        waiting.delete(owner);
      }
      const existing = new Map([...taken].filter(([id]) => database.context.catalog.arrays.has(id)));
      const quota = new RewriteQuota();
      for (const [array, ids] of existing)
        await splitNearlyFull(transaction, transaction.snapshot.chunksOf(array), ids, quota);
      await mergeRuns(transaction, existing, quota);
      for (const [array, ids] of existing) {
        const refused = [...ids].filter((id) => quota.refused.has(id));
        if (refused.length > 0) addChunks(unmerged, owner, array, refused);
      }
    };
    waiting.add(owner);
    this.inBackground(database.write(merge, [owner]).finally(() => taken || waiting.delete(owner)));
  }

  /** Any write drops the half-built views within its claim, but none may come for long. */
  private dropAbandoned(): void {
    for (const { name } of this.database.context.builds.abandonedIn(this.database.context.catalog))
      this.inBackground(this.database.write(async () => undefined, [name]));
  }

  /** It waits for no merge or checkpoint, as those may wait long for a writer. */
  private async tick(): Promise<void> {
    if (this.ticking || !this.database.members.isWhole) return;
    this.ticking = true;
    try {
      // Without this, chunks that no later batch touches would wait for ever.
      for (const owner of this.unmerged.keys()) this.beginMerge(owner);
      this.dropAbandoned();
      await this.database.tidy();
      const now = this.database.context.clock.now();
      const isQuiet =
        this.database.isIdle && now - this.lastChangeMs > QUIET_MS && this.lastChangeMs >= this.lastCheckpointMs;
      if (isQuiet || now - this.lastCheckpointMs > MOST_LAG_MS) this.inBackground(this.checkpoint());
    } finally {
      this.ticking = false;
    }
  }

  private inBackground(work: Promise<void>): void {
    const { members, context } = this.database;
    work.catch((error) => {
      if (!members.isStopped)
        context.log.warn({ err: error }, "a merge or checkpoint failed; a later one will make up for it");
    });
  }
}

function addChunks(byOwner: Map<string, ChunkIds>, owner: string, array: number, ids: Iterable<number>): void {
  const byArray = entryOf(byOwner, owner, (): ChunkIds => new Map());
  for (const id of ids) entryOf(byArray, array, () => new Set()).add(id);
}

function isUnsaved({ home, checkpoint }: ViewChunk): boolean {
  return home !== NO_NODE && checkpoint === undefined;
}

/** Checkpoints some of the stages' view chunks that have changed, and returns how many. */
async function checkpointSome(transaction: Transaction, stages: readonly number[]): Promise<number> {
  const { job, snapshot, writes } = transaction;
  const saved: { copy: number; checkpoint: number; home: number }[] = [];
  let rows = 0;
  for (const aggregation of snapshot.stages.filter(isAggregation).filter(({ id }) => stages.includes(id))) {
    const chunks = writes.viewChunksOf(aggregation.id);
    const anchor = anchorOf(aggregation);
    for (const chunk of chunks.all()) {
      if (!isUnsaved(chunk) || rows >= CHECKPOINT_ROWS) continue;
      const checkpointed = { ...chunk, checkpoint: job.nextId() };
      chunks.put(checkpointed);
      saved.push(checkpointed);
      rows += anchor === undefined ? CHECKPOINT_ROWS / BUCKETS : liveRowsOf(snapshot.chunksOf(anchor).get(chunk.id));
    }
  }
  const byHome = groupBy(saved, ({ home }) => home);
  await job.callEach("checkpoint", byHome, (own) => own);
  return saved.length;
}
