import { groupBy, inGroups, sumOf } from "../../shared/base/collections.ts";
import { repeat } from "../../shared/base/runtime/clock.ts";
import type { Part } from "../execution/index.ts";
import type { Transaction } from "../storage/index.ts";

/**
 * How long a step should take. A batch waits for one that is taken in a turn, and the merges of its chunks wait for one
 * that is drafted. But long steps are cheaper, as each ends with all nodes waiting for the slowest.
 */
const STEP_MS = { amidBatches: 200, alone: 1000 };
const FIRST_STEP_ROWS = 32_768;
/** A step that has taken this long gives way to a small batch, if it can be made shorter. */
const PATIENCE_MS = 500;
const CHECK_MS = 50;

/** A step was given up for a batch that waits. The next one will be shorter. */
export class Overrun extends Error {}

/** Cuts the computing of a stage into short steps, each sized by how long the last one took. */
export class Steps {
  /** Set from when a step is given up until no batch comes between two steps. */
  hasOverrun = false;
  /** The rows of the last step, if it was given up. One that is hardly smaller must go on, or none might ever end. */
  private overrunRows = Infinity;
  private rows = FIRST_STEP_ROWS;
  private startVersion?: number;
  private lastVersion?: number;

  /** The rows that each of so many nodes should read in the next step. */
  rowsEach(nodeCount: number): number {
    return this.rows / nodeCount;
  }

  /** The first of each node's parts, with about a step's rows in all, so that no node waits long for another. */
  next({ snapshot }: Transaction, left: readonly Part[]): Part[] {
    const byHome = [...groupBy(left, ({ home }) => home).values()];
    return byHome.flatMap((own) => {
      const [first] = inGroups(own, Math.min(this.rows, snapshot.roundRows) / byHome.length, (part) => part.rows);
      return first;
    });
  }

  /** Has `compute` read the parts of a `step`, and returns their ids. It may fail with `Overrun` if it `shouldGiveWay`. */
  async take(
    transaction: Transaction,
    step: readonly Part[],
    compute: (parts: ReadonlySet<number>) => Promise<unknown>,
    shouldGiveWay = (): boolean => false,
  ): Promise<ReadonlySet<number>> {
    const { clock, catalog } = transaction.context;
    this.startVersion ??= catalog.version;
    if (catalog.version === this.lastVersion) this.hasOverrun = false;
    this.lastVersion = catalog.version;
    const [startMs, stepRows] = [clock.now(), sumOf(step, ({ rows }) => rows)];
    const chosen = new Set(step.map(({ id }) => id));
    let isGivenUp = false;
    const stopChecking = repeat(clock, CHECK_MS, () => {
      isGivenUp ||= stepRows < 0.75 * this.overrunRows && clock.now() - startMs >= PATIENCE_MS && shouldGiveWay();
      if (isGivenUp) transaction.job.finish();
    });
    try {
      await compute(chosen);
    } catch (error) {
      if (!isGivenUp) throw error;
    } finally {
      stopChecking();
    }
    this.overrunRows = isGivenUp ? stepRows : Infinity;
    if (isGivenUp) {
      [this.hasOverrun, this.rows] = [true, stepRows / 4];
      throw new Overrun();
    }
    const stepMs = catalog.version === this.startVersion ? STEP_MS.alone : STEP_MS.amidBatches;
    this.rows = stepRows * Math.min(4, stepMs / (clock.now() - startMs));
    return chosen;
  }
}
