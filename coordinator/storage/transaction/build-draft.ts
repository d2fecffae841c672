import type { ViewChunk } from "../../catalog/index.ts";
import type { Job } from "../../cluster/index.ts";

/** The partial results of a step of a build, which the nodes hold for `job` (`views/drafted-step.ts`). */
export class BuildDraft {
  /** The job that merges it. While that runs, the draft's parts count as built. */
  swappingJob?: Job;
  /** A batch's job, from when it first adds to the draft until it commits. */
  addingJob?: Job;

  constructor(
    readonly job: Job,
    /** The chunks that it joins. */
    readonly parts: ReadonlySet<number>,
    /** The view chunks that its results are for. */
    readonly targets: readonly ViewChunk[],
  ) {}

  /** A draft is spoilt by a batch that added to it and then failed, and by a swap that took some of it and failed. */
  get isUsable(): boolean {
    return this.job.isAlive && this.addingJob?.isAlive !== false && !this.swappingJob;
  }
}
