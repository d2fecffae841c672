import { type Clock, roundMs } from "../../../shared/base/runtime/clock.ts";
import type { Read } from "./access.ts";
import { Ledger } from "./ledger.ts";
import { Stopwatch } from "./stopwatch.ts";

/**
 * How far a query is with its present join: the shares of the rows that probed in earlier rounds, and that do in this
 * one.
 */
export interface Progress {
  readonly startMs: number;
  readonly before: number;
  readonly during: number;
}

/** What a transaction has spent and done. Reports, tuning and the doctor read it, and no answer depends on it. */
export class Profile {
  readonly ledger: Ledger;
  readonly stopwatch: Stopwatch;
  /** The stored rows that it has examined. */
  rowsScanned = 0;
  /** The rows of the largest slice of its batch so far. */
  largestSlice = 0;
  chunksMoved = 0;
  viewRowsUpdated = 0;
  progress?: Progress;
  /** How a client's statement read each source. */
  readonly reads: Read[] = [];
  readonly indexesUsed = new Set<string>();
  /** What it has spent on work that was left for idle time. */
  catchUpMs = 0;
  /** By id: what each stage that it built took. */
  readonly stages = new Map<number, { readonly ms: number; readonly rowsScanned: number }>();

  constructor(
    private readonly clock: Clock,
    nodeCount: number,
  ) {
    this.ledger = new Ledger(nodeCount);
    this.stopwatch = new Stopwatch(clock);
  }

  async measureStage(id: number, build: () => Promise<void>): Promise<void> {
    const [startMs, startRows] = [this.clock.now(), this.rowsScanned];
    await build();
    this.stages.set(id, { ms: roundMs(this.clock.now() - startMs), rowsScanned: this.rowsScanned - startRows });
  }
}
