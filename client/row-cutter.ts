import { until } from "../shared/base/runtime/deadline.ts";
import { sliceRows } from "../shared/data/columns/table.ts";
import type { SourceBlock } from "../shared/data/source.ts";

/** Cuts a sequence of blocks anew, at any row. */
export class RowCutter {
  private readonly blocks: AsyncIterator<SourceBlock>;
  /** Rows that have been read and not taken. None of these blocks is empty. */
  private held: SourceBlock[] = [];
  /**
   * The read under way, which may outlast the `take` that began it. A failed read stays here, so that the next caller
   * gets its error.
   */
  private reading?: Promise<SourceBlock | undefined>;

  constructor(blocks: AsyncIterable<SourceBlock>) {
    this.blocks = blocks[Symbol.asyncIterator]();
  }

  /** A block that begins with the next row, or undefined at the end. */
  async peek(): Promise<SourceBlock | undefined> {
    return this.held[0] ?? (this.reading ??= this.read());
  }

  /**
   * Takes the next `most` rows, or fewer if `lengthIn` says that only part of a block belongs, or if `waitMs` runs out.
   */
  async take(
    most: number,
    lengthIn: (block: SourceBlock) => number = ({ table }) => table.length,
    waitMs = Infinity,
  ): Promise<SourceBlock[]> {
    const deadlineMs = performance.now() + waitMs;
    const taken: SourceBlock[] = [];
    for (let left = most; left > 0; ) {
      const block = await until(deadlineMs, this.peek());
      const count = block ? Math.min(left, lengthIn(block)) : 0;
      if (!block || count === 0) break;
      taken.push({ ...block, table: sliceRows(block.table, 0, count) });
      if (count === block.table.length) this.held.shift();
      else this.held[0] = { ...block, table: sliceRows(block.table, count, Infinity) };
      left -= count;
    }
    return taken;
  }

  /** Puts back the blocks that were last taken, so that they come again. */
  putBack(taken: readonly SourceBlock[]): void {
    this.held = [...taken, ...this.held];
  }

  /**
   * Lets go of the source, if it was not read to its end. That is not awaited, as a read that never ends may be in the
   * way.
   */
  close(): void {
    this.blocks.return?.().catch(() => undefined);
  }

  private async read(): Promise<SourceBlock | undefined> {
    for (let next = await this.blocks.next(); !next.done; next = await this.blocks.next()) {
      if (next.value.table.length === 0) continue;
      this.held.push(next.value);
      this.reading = undefined;
      return this.held[0];
    }
    return undefined;
  }
}
