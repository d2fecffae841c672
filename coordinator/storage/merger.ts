import { entryOf } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { Database, Reader } from "./database.ts";
import { type Drafted, draft, largeMergeOf, swap } from "./rewriting/drafts.ts";
import { type ChunkIds, canWaitForMerge, mergeRuns, needsMerge } from "./rewriting/merge.ts";
import { RewriteQuota } from "./rewriting/quota.ts";
import { nearlyFull, splitNearlyFull } from "./rewriting/split.ts";
import type { Transaction } from "./transaction/transaction.ts";

/** Merges the runs that batches have piled up, and splits the chunks that they have nearly filled. */
export class Merger {
  /** The chunks that may need a merge or a split, by the name of their array's owner. */
  private readonly unmerged = new Map<string, ChunkIds>();
  /** The owners that have a chunk whose merge or split is worth drafting. */
  private readonly large = new Set<string>();
  /** The owners whose merge is being drafted, or waits for its turn. */
  private readonly waiting = new Set<string>();

  constructor(
    private readonly database: Database,
    private readonly inBackground: (work: Promise<void>) => void,
  ) {}

  afterBatch({ context: { catalog }, snapshot, writes }: Transaction): void {
    for (const [array, ids] of writes.touched) {
      if (!catalog.arrays.has(array)) continue;
      const chunks = snapshot.chunksOf(array);
      const own = [...ids].flatMap((id) => chunks.find(id) ?? []);
      const [due, full] = [own.filter(needsMerge), nearlyFull(snapshot, chunks, ids)];
      if (due.length + full.length === 0) continue;
      const owner = must(catalog.ownerOf(array), "an array's owner");
      this.list(owner, array, ids);
      if (full.length > 0 || due.some((chunk) => largeMergeOf(snapshot, chunk))) this.large.add(owner);
      if (full.length > 0 || !due.every(canWaitForMerge)) this.begin(owner);
    }
  }

  /** Without this, chunks that no later batch touches would wait for ever. */
  beginAll(): void {
    for (const owner of this.unmerged.keys()) this.begin(owner);
  }

  private begin(owner: string): void {
    if (this.waiting.has(owner)) return;
    this.waiting.add(owner);
    this.inBackground(this.merge(owner));
  }

  /** Merges and splits the chunks that are listed when the turn comes. Those that the quota refuses stay listed. */
  private async merge(owner: string): Promise<void> {
    const { database, unmerged, waiting } = this;
    let reader: Reader | undefined;
    let taken: ChunkIds | undefined;
    try {
      if (this.large.delete(owner)) reader = await database.read((opened) => opened, { names: [owner] });
      const { drafts, quota } = await this.draftLarge(owner, reader);
      const inTurn = async (transaction: Transaction): Promise<void> => {
        if (!taken) {
          taken = unmerged.get(owner) ?? new Map();
          unmerged.delete(owner);
          waiting.delete(owner);
        }
        // A retry has no drafts, as the attempt that was aborted has dropped them.
        if (reader?.transaction.job.isAlive) await swap(transaction, drafts.splice(0));
        await this.rewrite(transaction, owner, taken, quota);
      };
      await database.write(inTurn, [owner]);
    } finally {
      reader?.close();
      if (!taken) waiting.delete(owner);
    }
  }

  /** After a failure the turn gets the whole quota, so it does the work itself, or meets the fault and reports it. */
  private async draftLarge(owner: string, reader?: Reader): Promise<{ drafts: Drafted[]; quota: RewriteQuota }> {
    const quota = new RewriteQuota();
    const ids = this.unmerged.get(owner);
    const drafts =
      reader && ids && (await draft(reader.transaction, this.freeAmong(ids), quota).catch(() => undefined));
    return drafts ? { drafts, quota } : { drafts: [], quota: new RewriteQuota() };
  }

  private async rewrite(transaction: Transaction, owner: string, taken: ChunkIds, quota: RewriteQuota): Promise<void> {
    const existing = new Map([...taken].filter(([id]) => transaction.context.catalog.arrays.has(id)));
    const free = this.freeAmong(existing);
    for (const [array, ids] of free)
      await splitNearlyFull(transaction, transaction.snapshot.chunksOf(array), ids, quota);
    await mergeRuns(transaction, free, quota);
    for (const [array, ids] of existing) {
      const refused = [...ids].filter((id) => quota.refused.has(id) || !free.get(array)?.has(id));
      if (refused.length === 0) continue;
      this.list(owner, array, refused);
      this.large.add(owner);
    }
  }

  /** Leaves out the chunks that a step of a build is joining. */
  private freeAmong(byArray: ChunkIds): ChunkIds {
    const { drafted } = this.database.context.builds;
    return new Map([...byArray].map(([array, ids]) => [array, new Set([...ids].filter((id) => !drafted.has(id)))]));
  }

  private list(owner: string, array: number, ids: Iterable<number>): void {
    const byArray = entryOf(this.unmerged, owner, (): ChunkIds => new Map());
    for (const id of ids) entryOf(byArray, array, () => new Set()).add(id);
  }
}
