import type { ViewChunk } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";

/** The partial results of a step of a build, which the nodes hold for `job` (`views/drafted-step.ts`). */
export class BuildDraft {
  /** The job that merges it. While that runs, the draft's parts count as built. */
  swap?: Job;
  /** How often a writer has begun to add to it, and has not committed. */
  private unfinished = 0;

  constructor(
    readonly job: Job,
    /** The chunks that it joins. */
    readonly parts: ReadonlySet<number>,
    /** The view chunks that its results are for. */
    readonly targets: readonly ViewChunk[],
  ) {
    job.isKnownToAll = true;
  }

  /** Whether it has the pairs of all the batches that committed, and no swap has taken any. To be asked in a turn. */
  get isWhole(): boolean {
    return this.job.isAlive && this.unfinished === 0 && !this.swap;
  }

  /** To be called before a writer adds to it. What a failed writer has added cannot be taken out again. */
  willChange(writes: { onCommit(action: () => void): void }): void {
    this.unfinished++;
    writes.onCommit(() => this.unfinished--);
  }
}
