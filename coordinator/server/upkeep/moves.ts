import { entryOf } from "../../../shared/base/collections.ts";
import { bytesOfChunk, type Chunk, type HistoryRun, keepersOf, NO_NODE, type ViewChunk } from "../../catalog/index.ts";
import { type Aggregation, anchorOf, isAggregation } from "../../sql/index.ts";
import { type ChunkSet, Copying, type Transaction, withMirrors } from "../../storage/index.ts";
import { addViewChunks } from "../../views/index.ts";

/** What a chunk costs a step besides its rows, and a guess at a view chunk's size. */
const CHUNK_BYTES = 2000;
const VIEW_CHUNK_BYTES = 2 ** 20;

/** The changes of homes and mirrors that one transaction makes apart from any batch. */
export class Moves {
  /** The ids of the chunks, and of the runs of history, that it copies. */
  readonly ids: number[] = [];
  readonly aggregations: readonly Aggregation[];
  private bytes = 0;
  private readonly copying = new Copying();
  private readonly viewChunks = new Map<Aggregation, { id: number; home: number; source: ViewChunk }[]>();

  constructor(
    readonly transaction: Transaction,
    private readonly mostBytes: number,
    /** Ids that are to be left where they are. */
    private readonly excepted: ReadonlySet<number> = new Set(),
  ) {
    this.aggregations = transaction.snapshot.stages.filter(isAggregation);
  }

  get isEmpty(): boolean {
    return this.bytes === 0;
  }

  get isFull(): boolean {
    return this.bytes >= this.mostBytes;
  }

  /** View chunks that live with the chunk go along. The transaction's seal makes up the number of mirrors. */
  chunk(chunks: ChunkSet, chunk: Chunk, { home = chunk.home, mirrors = chunk.mirrors }: Partial<Chunk>): void {
    if (!this.takes(chunk.id, bytesOfChunk(chunk))) return;
    if (!keepersOf(chunk).includes(home)) this.copying.add(home, chunk.home, chunk.runs);
    this.transaction.writes.putChunk(chunks, { ...chunk, home, mirrors });
    if (home === chunk.home) return;
    for (const aggregation of this.aggregations.filter((each) => anchorOf(each) === chunks.array)) {
      const view = this.transaction.snapshot.viewChunksOf(aggregation.id).find(chunk.id);
      if (view?.home === chunk.home) this.addViewChunk(aggregation, view, home);
    }
  }

  viewChunk(aggregation: Aggregation, chunk: ViewChunk, home: number): void {
    const isMoving = this.viewChunks.get(aggregation)?.some(({ id }) => id === chunk.id);
    if (this.isFull || isMoving || chunk.home === NO_NODE) return;
    this.bytes += VIEW_CHUNK_BYTES;
    this.addViewChunk(aggregation, chunk, home);
  }

  history(array: number, old: HistoryRun, home = old.home): void {
    if (!this.takes(old.run, old.bytes)) return;
    const { transaction } = this;
    const run = withMirrors(transaction.snapshot, { ...old, home }, old.run, [old.home]);
    const [before, after] = [keepersOf(old), keepersOf(run)];
    for (const node of after)
      if (!before.includes(node)) this.copying.add(node, old.home, [{ id: run.run, bytes: run.bytes }]);
    for (const node of before)
      if (!after.includes(node)) transaction.writes.garbage.departures.push({ node, runs: [run.run] });
    transaction.writes.record({ kind: "historyRun", array, run });
  }

  async run(): Promise<void> {
    await this.copying.run(this.transaction.job);
    for (const [aggregation, moved] of this.viewChunks) await addViewChunks(this.transaction, aggregation, moved);
  }

  private takes(id: number, bytes: number): boolean {
    if (this.isFull || this.excepted.has(id)) return false;
    this.ids.push(id);
    this.bytes += bytes + CHUNK_BYTES;
    return true;
  }

  private addViewChunk(aggregation: Aggregation, source: ViewChunk, home: number): void {
    entryOf(this.viewChunks, aggregation, () => []).push({ id: source.id, home, source });
  }
}
