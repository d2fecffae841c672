import { upTo } from "../../../shared/base/collections.ts";
import { hashRows } from "../../../shared/data/columns/hash.ts";
import { rowsByLabel } from "../../../shared/data/columns/rows.ts";
import { firstColumns, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import type { Job } from "../../cluster/index.ts";

const PARTITION_BITS = 5;
/** How often a partition may be divided again. */
export const MOST_DEPTH = 3;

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

/** Stashes that divide rows by their hash. At each `depth`, other bits of it decide. */
export class Partitions {
  readonly filled = new Set<Stash>();
  private readonly stashes: Stash[];

  constructor(
    job: Job,
    private readonly depth: number,
  ) {
    this.stashes = upTo(2 ** PARTITION_BITS).map(() => new Stash(job));
  }

  /** Divides the rows by their first `width` columns. `pack` gets each part, and its rows' numbers. */
  async add(table: Table, width: number, pack: (own: Table, rows: Int32Array) => Uint8Array): Promise<void> {
    const { stashes, depth } = this;
    const labels = hashRows(firstColumns(table, width)).map(
      (hash) => (hash << (PARTITION_BITS * depth)) >>> (32 - PARTITION_BITS),
    );
    const adding = rowsByLabel(labels, stashes.length).map(async (rows, label) => {
      if (rows.length === 0) return;
      this.filled.add(stashes[label]);
      await stashes[label].add(pack(takeRows(table, rows), rows));
    });
    await Promise.all(adding);
  }
}
