import { sliceRows } from "../shared/columns/table.ts";
import type { SourceBlock } from "../shared/formats/source.ts";

/** Cuts a sequence of blocks anew, at any row. */
export class RowCutter {
  private readonly blocks: AsyncIterator<SourceBlock>;
  private rest?: SourceBlock;

  constructor(blocks: AsyncIterable<SourceBlock>) {
    this.blocks = blocks[Symbol.asyncIterator]();
  }

  /** A block that begins with the next row, or undefined at the end. */
  async peek(): Promise<SourceBlock | undefined> {
    while (!this.rest?.table.length) {
      const next = await this.blocks.next();
      if (next.done) return undefined;
      this.rest = next.value;
    }
    return this.rest;
  }

  /** Takes the next `most` rows, or fewer if `lengthIn` says that only part of a block belongs. */
  async take(
    most: number,
    lengthIn: (block: SourceBlock) => number = ({ table }) => table.length,
  ): Promise<SourceBlock[]> {
    const taken: SourceBlock[] = [];
    for (let left = most; left > 0; ) {
      const block = await this.peek();
      const count = block ? Math.min(left, lengthIn(block)) : 0;
      if (!block || count === 0) break;
      taken.push({ ...block, table: sliceRows(block.table, 0, count) });
      this.rest = { ...block, table: sliceRows(block.table, count, Infinity) };
      left -= count;
    }
    return taken;
  }

  /** Lets go of the source, if it was not read to its end. */
  async close(): Promise<void> {
    await this.blocks.return?.();
  }
}
