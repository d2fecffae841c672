import type { Job } from "../../cluster/index.ts";

/** A list of blocks of bytes that the nodes keep, for as long as a job lasts. */
export class Stash {
  private readonly ids: number[] = [];

  constructor(private readonly job: Job) {}

  add(bytes: Uint8Array): Promise<void> {
    const { job, ids } = this;
    const id = job.nextId();
    ids.push(id);
    return job.call(id % job.nodeCount, "stash", { id, bytes });
  }

  /** The blocks in their order. With `frees`, they cannot be read again. */
  async *read(frees: boolean): AsyncGenerator<Uint8Array> {
    const { job } = this;
    for (const id of this.ids) yield new Uint8Array(await job.call(id % job.nodeCount, "fetchStashed", { id, frees }));
  }
}
