import { deserialize, serialize } from "node:v8";
import { groupBy, sumOf } from "../../shared/collections.ts";
import { must } from "../../shared/errors.ts";
import type { Reset } from "../../shared/protocol/membership.ts";
import type { CopyImage, CopyRef, NewCopy, Release } from "../../shared/protocol/messages.ts";
import type { Disk } from "../../shared/runtime/disk.ts";
import type { Job } from "../job.ts";
import { Segments } from "../store/segments.ts";
import type { VersionedStates } from "./versioned-states.ts";
import { ViewCopy } from "./view-copy.ts";

interface Checkpoint {
  readonly id: number;
  readonly bytes: number;
  readonly image: CopyImage;
}

type Saved = readonly { readonly copy: number; readonly checkpoint: number }[];

/** The view chunks whose home this node is. They live in memory; checkpoints only spare a restart from recomputing them. */
export class CopyStore {
  private readonly copies = new Map<number, ViewCopy>();
  private readonly checkpoints: Segments<Checkpoint>;
  /** States that hold undo records, each with the copy that last changed them. */
  private readonly changed = new Map<VersionedStates, ViewCopy>();

  constructor(disk: Disk) {
    this.checkpoints = new Segments(disk, "views", { pack: serialize, unpack: deserialize });
  }

  /** Keeps just the listed copies, reading those that it lacks from their checkpoints. Returns those that are lost. */
  async reset(listed: Reset["copies"]): Promise<number[]> {
    const wanted = new Set(listed.map(({ copy }) => copy));
    const copies = [...this.copies.keys()].filter((id) => !wanted.has(id));
    this.release({ stamp: Infinity, copies, checkpoints: [] });
    const copyOf = new Map(listed.flatMap(({ copy, checkpoint }) => (checkpoint ? [[checkpoint, copy] as const] : [])));
    await this.checkpoints.retain(new Set(copyOf.keys()));
    for (const [checkpoint, copy] of copyOf) {
      if (this.copies.has(copy)) continue;
      for (const { id, image } of await this.checkpoints.read([checkpoint])) {
        const owner = must(copyOf.get(id), "a checkpoint's view chunk");
        if (!this.copies.has(owner)) this.copies.set(owner, ViewCopy.fromImage(owner, image));
      }
    }
    this.forgetCheckpoints([...this.checkpoints.damaged.keys()]);
    return [...wanted].filter((id) => !this.copies.has(id));
  }

  get(id: number): ViewCopy {
    return must(this.copies.get(id), `view chunk ${id}`);
  }

  add(copy: ViewCopy, job: Job): void {
    this.copies.set(copy.id, copy);
    job.onAbort(() => this.copies.delete(copy.id));
  }

  /** Gets copies from wherever they are. Those of other nodes are not kept. */
  async load(refs: readonly CopyRef[], job: Job): Promise<(id: number) => ViewCopy> {
    const remote = groupBy(
      refs.filter((ref) => ref.home !== job.self),
      (ref) => ref.home,
    );
    const fetches = [...remote].map(([node, own]) =>
      job.call(node, "fetchCopies", [...new Set(own.map((ref) => ref.copy))]),
    );
    const images = new Map((await job.whileAlive(Promise.all(fetches))).flat().map((image) => [image.id, image]));
    return (id) => {
      const image = images.get(id);
      return image ? ViewCopy.fromImage(id, image) : this.get(id);
    };
  }

  async create(fresh: readonly NewCopy[], job: Job): Promise<void> {
    const sourceCopy = await this.load(
      fresh.flatMap(({ source }) => source ?? []),
      job,
    );
    for (const { copy, source, part } of fresh) {
      if (!source) this.add(new ViewCopy(copy), job);
      else if (part) this.add(sourceCopy(source.copy).partOf(copy, part.stamp, part.lanes, job.id), job);
      else this.add(ViewCopy.fromImage(copy, sourceCopy(source.copy).toImage()), job);
    }
  }

  /** To be called before `job` changes some groups of `states`. */
  willChange(copy: ViewCopy, states: VersionedStates, groups: Int32Array, job: Job): void {
    if (states.privateTo === job.id) return;
    states.willChange(job.id, groups);
    this.changed.set(states, copy);
    job.onAbort(() => states.rollBack(job.id));
  }

  /** No batch runs meanwhile, so the images stay as they are until they are written. */
  checkpoint(saved: Saved, job: Job): void {
    const items = saved.map(({ copy, checkpoint }) => {
      const image = this.get(copy).toImage();
      return {
        id: checkpoint,
        image,
        bytes: sumOf(image.states.values(), ({ cells }) => cells.byteLength) + (image.keys?.length ?? 0),
      };
    });
    job.onAbort(() => this.forgetCheckpoints(saved.map(({ checkpoint }) => checkpoint)));
    job.inBackground(this.checkpoints.write([items], () => true));
  }

  release({ stamp, copies, checkpoints }: Pick<Release, "stamp" | "copies" | "checkpoints">): void {
    for (const id of copies) this.copies.delete(id);
    this.forgetCheckpoints(checkpoints);
    // With no stamp this is a job that frees its own garbage, and others may be running.
    if (stamp === 0) return;
    for (const [states, copy] of this.changed) {
      states.forgetUpTo(stamp);
      if (states.hasHistory) continue;
      this.changed.delete(states);
      copy.sweepKeys();
    }
  }

  compact(): Promise<void> {
    return this.checkpoints.compact();
  }

  close(): Promise<void> {
    return this.checkpoints.close();
  }

  private forgetCheckpoints(ids: readonly number[]): void {
    for (const id of ids) this.checkpoints.forget(id);
  }
}
