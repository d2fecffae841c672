import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { bytesOf } from "../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import { MOST_WRITERS } from "../../storage/index.ts";

/** Once the batches that wait for their turn hold this much, their senders must wait too. */
const WAITING_BYTES = 128 * 2 ** 20;

/** One batch's place among those that are open. */
export interface Ticket {
  /** The batch's rows, read no faster than there is room for them. */
  readonly blocks: AsyncIterator<SourceBlock>;
  /** To be called when the batch has its turn, from when it never waits for room. */
  takeTurn(): void;
  close(): void;
}

/** Bounds the batches that are open at once, and the memory that they take. */
export class Intake {
  /** Oldest first. */
  private readonly open = new Set<{ readonly array: number; bytes: number; hasTurn: boolean }>();
  private readonly waiters: (() => void)[] = [];

  enter(array: number, source: AsyncIterable<SourceBlock>): Ticket {
    const { open, waiters } = this;
    const advice = "; send this one later";
    checkLimit(open.size + 1, "queuedBatches", "the number of batches that wait for their turn", advice);
    const own = { array, bytes: 0, hasTurn: false };
    open.add(own);
    const wake = (): void => {
      for (const waiter of waiters.splice(0)) waiter();
    };
    // An array's oldest batch may find its turn free, but asks for it only once it has read some rows.
    const isNext = (): boolean =>
      [...groupBy(open, (each) => each.array).values()].slice(0, MOST_WRITERS).some(([oldest]) => oldest === own);
    const mustWait = (): boolean => {
      const isFull = sumOf(open, ({ bytes, hasTurn }) => (hasTurn ? 0 : bytes)) > WAITING_BYTES;
      return isFull && open.has(own) && !own.hasTurn && !isNext();
    };
    async function* blocks(): AsyncGenerator<SourceBlock> {
      let rows = 0;
      const room = async (): Promise<void> => {
        while (mustWait()) await new Promise<void>((resolve) => waiters.push(resolve));
      };
      await room();
      for await (const block of source) {
        checkLimit((rows += block.table.length), "batchRows", "the number of rows in a batch");
        own.bytes += bytesOf(block.table);
        yield block;
        await room();
      }
    }
    return {
      blocks: blocks(),
      takeTurn() {
        own.hasTurn = true;
        wake();
      },
      close() {
        open.delete(own);
        wake();
      },
    };
  }
}
