import { groupBy, inGroups, sumOf } from "../../shared/base/collections.ts";
import type { Part } from "../execution/index.ts";
import type { Transaction } from "../storage/index.ts";

/**
 * How long a step should take. A batch that arrives meanwhile waits for one step, but long steps are cheaper, as each
 * ends with all nodes waiting for the slowest.
 */
const STEP_MS = { amidBatches: 300, alone: 1000 };
const FIRST_STEP_ROWS = 32_768;

/** Cuts the computing of a stage into short transactions, each sized by how long the last one took. */
export class Steps {
  private rows = FIRST_STEP_ROWS;
  private startVersion?: number;

  /** Has `compute` read some of the parts that are `left`, and returns their ids. */
  async take(
    transaction: Transaction,
    left: readonly Part[],
    compute: (parts: ReadonlySet<number>) => Promise<unknown>,
  ): Promise<ReadonlySet<number>> {
    const { clock, catalog } = transaction.context;
    this.startVersion ??= catalog.version;
    const startMs = clock.now();
    const step = evenStep(left, Math.min(this.rows, transaction.snapshot.roundRows));
    const chosen = new Set(step.map(({ id }) => id));
    await compute(chosen);
    const stepMs = catalog.version === this.startVersion ? STEP_MS.alone : STEP_MS.amidBatches;
    this.rows = sumOf(step, ({ rows }) => rows) * Math.min(4, stepMs / (clock.now() - startMs));
    return chosen;
  }
}

/** The first of each node's parts, with about `rows` rows in all, so that no node waits long for another. */
function evenStep(parts: readonly Part[], rows: number): Part[] {
  const byHome = [...groupBy(parts, ({ home }) => home).values()];
  return byHome.flatMap((own) => {
    const [first] = inGroups(own, rows / byHome.length, (part) => part.rows);
    return first;
  });
}
