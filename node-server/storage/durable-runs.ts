import { groupBy, inGroups } from "../../shared/base/collections.ts";
import { fail } from "../../shared/base/errors.ts";
import type { Logger } from "../../shared/base/log.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";
import { NO_JOB } from "../../shared/wire/transport/rpc.ts";
import { type PackedBlock, type ReadRange, Segments } from "../files/index.ts";
import type { Job, Peers } from "../jobs/index.ts";
import { unpackOldRuns } from "./format-4.ts";
import type { Run } from "./run.ts";
import { packRuns, unpackRuns } from "./run-block.ts";

/** Runs are mended so many at a time, as their sizes are not known. */
const RUNS_PER_REPAIR = 8;

/**
 * The runs that a node keeps on its disk, as their home or as a mirror. One that is damaged there is fetched from a
 * peer.
 */
export class DurableRuns {
  readonly segments: Segments<Run>;
  /** Runs on their way to the disk. */
  readonly unwritten = new Map<number, Run>();

  constructor(
    disk: Disk,
    private readonly peers: Peers,
    private readonly log: Logger,
    segmentBytes?: number,
  ) {
    this.segments = new Segments(
      disk,
      "runs",
      { pack: packRuns, unpack: unpackRuns, unpackOld: unpackOldRuns },
      segmentBytes,
    );
  }

  /** The given runs, and any that share their blocks. Where it can, it reads them with `readPartly`. */
  async read(ids: readonly number[], readPartly?: (read: ReadRange) => Promise<Run[]>): Promise<Run[]> {
    const runs = await this.segments.read(ids, readPartly);
    const lacking = (): number[] => {
      const found = new Set(runs.map((run) => run.id));
      return ids.filter((id) => !found.has(id));
    };
    if (lacking().length === 0) return runs;
    for (const run of await this.mend(lacking())) runs.push(run);
    // Another reader may have mended it meanwhile.
    for (const run of await this.segments.read(lacking())) runs.push(run);
    for (const id of lacking()) {
      const why = this.segments.damaged.get(id) ?? fail("unavailable", `run ${id} is no longer kept`);
      fail("corrupt", `${why.message}, and no other node has run ${id}`);
    }
    return runs;
  }

  /** Starts to make runs durable here. Each group holds runs whose columns are alike. */
  persist(groups: readonly (readonly Run[])[], job: Job): Promise<void> {
    const fresh = groups.map((runs) => runs.filter(({ id }) => !this.segments.has(id) && !this.unwritten.has(id)));
    const ids = fresh.flat().map((run) => run.id);
    if (ids.length === 0) return Promise.resolve();
    for (const run of fresh.flat()) this.unwritten.set(run.id, run);
    // A run that was here already, but damaged, is kept whatever becomes of the job.
    const gained = ids.filter((id) => !this.segments.damaged.has(id));
    job.onAbort(() => {
      for (const id of ids) this.unwritten.delete(id);
      this.disown(gained);
    });
    const written = this.segments.write(fresh, (id) => this.unwritten.delete(id));
    job.inBackground(written);
    return written;
  }

  /** Makes new runs durable here. They cannot be read until it is done. */
  persistPacked(blocks: readonly PackedBlock[], job: Job): Promise<void> {
    const ids = new Set(blocks.flatMap(({ items }) => items.map(({ id }) => id)));
    job.onAbort(() => {
      this.disown([...ids]);
      ids.clear();
    });
    return this.segments.writePacked(blocks, (id) => ids.has(id));
  }

  disown(ids: readonly number[]): void {
    for (const id of ids) {
      this.unwritten.delete(id);
      this.segments.forget(id);
    }
  }

  /** Mends what it can of all that is known to be damaged. */
  async mendAll(): Promise<void> {
    await this.segments.recheck();
    for (const ids of inGroups([...this.segments.damaged.keys()], RUNS_PER_REPAIR, () => 1)) await this.mend(ids);
  }

  /**
   * Asks every peer in turn, as even a cached replica will do. Returns what it got, whether or not the disk takes it.
   */
  private async mend(ids: readonly number[]): Promise<Run[]> {
    const { rpc, addresses, self } = this.peers;
    const { damaged } = this.segments;
    const found = new Map<number, Run>();
    for (const address of addresses.filter((_, node) => node !== self)) {
      const lacking = ids.filter((id) => !found.has(id));
      if (lacking.length === 0) break;
      for (const run of (await rpc.call(address, "fetchIntact", lacking, NO_JOB)).flatMap(unpackRuns))
        found.set(run.id, run);
    }
    const mended = [...found.values()].filter(({ id }) => damaged.has(id));
    if (mended.length > 0) {
      this.log.warn(`${damaged.get(mended[0].id)?.message}; fetched ${mended.length} of its runs from other nodes`);
      await this.segments
        .write(groupsAlike(mended), (id) => damaged.has(id))
        .catch((error) => this.log.warn({ err: error }, "the mended runs could not be written"));
    }
    return [...found.values()];
  }
}

/** Runs of several arrays may share a block, as long as their columns are held alike. */
export function groupsAlike(runs: readonly Run[]): Run[][] {
  const kindsOf = (run: Run): string => run.table.columns.map((column) => (column.low ? "wide" : column.kind)).join();
  return [...groupBy(runs, kindsOf).values()];
}
