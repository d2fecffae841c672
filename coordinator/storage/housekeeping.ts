import { groupBy } from "../../shared/base/collections.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import { liveRowsOf, NO_NODE, type ViewChunk, type ViewDefinition } from "../catalog/index.ts";
import { anchorOf, BUCKETS, isAggregation } from "../sql/index.ts";
import type { Database } from "./database.ts";
import { Merger } from "./merger.ts";
import type { Transaction } from "./transaction/transaction.ts";

const TICK_MS = 1000;
/** Views are checkpointed once batches have paused for `QUIET_MS`, and at least once every `MOST_LAG_MS`. */
const QUIET_MS = 5000;
const MOST_LAG_MS = 120_000;
/** One step of a checkpoint holds up the next batch, so it is kept to about this many rows. */
const CHECKPOINT_ROWS = 500_000;

/**
 * The work in the background: merging runs, splitting chunks, checkpointing views, and freeing what is no longer read.
 * It makes no new version.
 */
export class Housekeeping {
  private readonly merger: Merger;
  private lastChangeMs: number;
  private lastCheckpointMs: number;
  private ticking = false;
  private readonly stopTicks: () => void;
  private readonly stopListening: () => void;

  constructor(private readonly database: Database) {
    const { clock } = database.context;
    this.merger = new Merger(database, (work) => this.inBackground(work));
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
    this.lastChangeMs = transaction.context.clock.now();
    this.merger.afterBatch(transaction);
  };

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
      this.merger.beginAll();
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
