import { groupBy, sumOf } from "../../../shared/base/collections.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import { bytesOf } from "../../../shared/data/columns/table.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { OpenRequest } from "../../storage/index.ts";
import type { Blocks } from "../convert/ingest.ts";
import { BYTES_IN_MEMORY } from "./replay.ts";

/** Once the open batches hold this share of the coordinator's memory, their senders must wait too. */
const WAITING_SHARE = 1 / 16;
/** A batch that holds less than this waits only once they hold `MODEST_FACTOR` times that share. */
const [MODEST_BYTES, MODEST_FACTOR] = [2 ** 21, 3];
/** However full the intake is, one array's oldest batch is read on for every so many bytes of memory. */
const READ_ON_BYTES = 2 ** 29;
/** One large batch for every so many bytes may be passing its rows on, before that holds up a new one. */
const PASSING_BYTES = 2 ** 27;

/** One batch's place among those that are open. */
export interface Ticket {
  /** The batch's rows, read no faster than there is room for them. */
  readonly blocks: AsyncIterator<SourceBlock>;
  /** To be called once its rows go on to the nodes or the spool, from when it never waits for room. */
  passOn(): void;
  close(): void;
}

/** Bounds the batches that are open at once, and the memory that they take. */
export class Intake {
  /** Oldest first. */
  private readonly open = new Set<{ readonly array: number; bytes: number; isPassedOn: boolean }>();
  private readonly waiters: (() => void)[] = [];

  private readonly memoryBytes: number;

  constructor(memoryBytes: number) {
    this.memoryBytes = Math.max(2 * READ_ON_BYTES, memoryBytes);
  }

  /** A batch that is known to be `isTiny` never waits, so that large ones cannot hold it up. */
  enter(array: number, request: OpenRequest, source: Blocks, isTiny = false): Ticket {
    const { open, waiters, memoryBytes } = this;
    const advice = "; send this one later";
    checkLimit(open.size + 1, "queuedBatches", "the number of batches that wait for their turn", advice);
    const own = { array, bytes: 0, isPassedOn: false };
    open.add(own);
    const wake = (): void => {
      for (const waiter of waiters.splice(0)) waiter();
    };
    // Some batches must be read on, or none would end: each array's oldest that is not passing its rows on.
    const isNext = (): boolean => {
      const holding = [...open].filter(({ isPassedOn }) => !isPassedOn);
      const byArray = [...groupBy(holding, (each) => each.array).values()].slice(0, memoryBytes / READ_ON_BYTES);
      return open.size - holding.length < memoryBytes / PASSING_BYTES && byArray.some(([oldest]) => oldest === own);
    };
    const isFull = (): boolean =>
      sumOf(open, ({ bytes, isPassedOn }) => (isPassedOn ? Math.min(bytes, BYTES_IN_MEMORY) : bytes)) >
      (own.bytes < MODEST_BYTES ? MODEST_FACTOR : 1) * WAITING_SHARE * memoryBytes;
    const mustWait = (): boolean => !isTiny && open.has(own) && !own.isPassedOn && isFull() && !isNext();
    async function* blocks(): AsyncGenerator<SourceBlock> {
      let rows = 0;
      const room = async (): Promise<void> => {
        while (mustWait()) {
          request.forMemory.begin();
          await new Promise<void>((resolve) => waiters.push(resolve));
          request.forMemory.end();
        }
      };
      await room();
      for await (const block of request.receive(source)) {
        checkLimit((rows += block.table.length), "batchRows", "the number of rows in a batch");
        own.bytes += bytesOf(block.table);
        yield block;
        await room();
      }
    }
    return {
      blocks: blocks(),
      passOn() {
        own.isPassedOn = true;
        wake();
      },
      close() {
        open.delete(own);
        wake();
      },
    };
  }
}
