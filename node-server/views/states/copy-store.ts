import { entryOf, groupBy, inGroups, sumOf } from "../../../shared/base/collections.ts";
import { must } from "../../../shared/base/errors.ts";
import { packData, unpackData } from "../../../shared/base/files/plain-data.ts";
import type { Disk } from "../../../shared/base/runtime/disk.ts";
import type { Reset } from "../../../shared/wire/protocol/membership.ts";
import type { CopyImage, CopyRef, NewCopy, Release } from "../../../shared/wire/protocol/messages.ts";
import { Segments, type Stored } from "../../files/index.ts";
import type { Job } from "../../jobs/index.ts";
import { type Memory, Spillable } from "../../memory/index.ts";
import { type RunStore, upgradeTable } from "../../storage/index.ts";
import type { VersionedStates } from "./versioned-states.ts";
import { type StoredStates, ViewCopy } from "./view-copy.ts";

interface Checkpoint extends Stored {
  readonly image: CopyImage;
}

type Saved = readonly { readonly copy: number; readonly checkpoint: number }[];

/** What a node holds, and the job that works on it. */
export interface Holdings {
  readonly runs: RunStore;
  readonly copies: CopyStore;
  readonly job: Job;
}

/**
 * The view chunks whose home this node is. They live in memory or spilled; checkpoints only spare a restart from
 * recomputing them.
 */
export class CopyStore {
  private readonly copies = new Map<number, ViewCopy>();
  readonly checkpoints: Segments<Checkpoint>;
  /** States that hold undo records, each with the jobs that made those, oldest first. */
  private readonly changed = new Map<StoredStates, number[]>();
  /**
   * The last job to make undo records, and the states that hold them. Most are forgotten before the next job begins.
   */
  private latest: { readonly job: number; readonly changed: Set<StoredStates> } = { job: 0, changed: new Set() };

  constructor(
    disk: Disk,
    private readonly memory: Memory,
  ) {
    this.checkpoints = new Segments(disk, "views", { pack: packData, unpack: unpackData, unpackOld });
  }

  /** Keeps just the listed copies, reading those that it lacks from their checkpoints. Returns those that are lost. */
  async reset(listed: Reset["copies"]): Promise<number[]> {
    const wanted = new Set(listed.map(({ copy }) => copy));
    const isKept = ({ id, stored }: ViewCopy): boolean => wanted.has(id) && stored.every((each) => each.survives());
    const copies = [...this.copies.values()].flatMap((copy) => (isKept(copy) ? [] : copy.id));
    for (const id of copies) this.drop(id);
    this.forgetUndos(() => true);
    const copyOf = new Map(listed.flatMap(({ copy, checkpoint }) => (checkpoint ? [[checkpoint, copy] as const] : [])));
    await this.checkpoints.retain(new Set(copyOf.keys()));
    for (const [checkpoint, copy] of copyOf) {
      if (this.copies.has(copy)) continue;
      for (const { id, image } of await this.checkpoints.read([checkpoint])) {
        const owner = must(copyOf.get(id), "a checkpoint's view chunk");
        if (!this.copies.has(owner)) this.copies.set(owner, ViewCopy.fromImage(owner, image, this.memory));
      }
      try {
        await this.memory.budget.makeRoom();
      } catch {
        // With a full disk the node still joins, so that its arrays can be read, and dropped.
        this.drop(copy);
      }
    }
    this.forgetCheckpoints([...this.checkpoints.damaged.keys()]);
    return [...wanted].filter((id) => !this.copies.has(id));
  }

  get(id: number): ViewCopy {
    return must(this.copies.get(id), `view chunk ${id}`);
  }

  add(copy: ViewCopy, job: Job): ViewCopy {
    const { id } = copy;
    this.copies.set(id, copy);
    job.onAbort(() => this.drop(id));
    return copy;
  }

  addEmpty(id: number, job: Job): ViewCopy {
    return this.add(new ViewCopy(id, this.memory), job);
  }

  /** The first of the given copies, for a peer: a step's worth, and at least one. */
  serve(ids: readonly number[], job: Job): Promise<CopyImage[]> {
    const [first = []] = inGroups(ids, this.memory.budget.stepBytes, (id) => this.bytesOf(id));
    return this.withImages(first, job, (images) => images);
  }

  /** Hands `take` the images of those of the copies that other nodes have, as they arrive. */
  async fetch(refs: readonly CopyRef[], job: Job, take: (image: CopyImage) => void): Promise<void> {
    const remote = refs.filter(({ home }) => home !== job.self);
    const fetches = [...groupBy(remote, ({ home }) => home)].map(async ([node, own]) => {
      for (const ids = [...new Set(own.map(({ copy }) => copy))]; ids.length > 0; await job.makeRoom()) {
        const images = await job.call(node, "fetchCopies", ids);
        for (const image of images) take(image);
        ids.splice(0, images.length);
      }
    });
    await job.whileAlive(Promise.all(fetches));
  }

  async create(fresh: readonly NewCopy[], job: Job): Promise<void> {
    const bySource = groupBy(fresh, ({ source }) => source?.copy);
    for (const { copy } of bySource.get(undefined) ?? []) this.addEmpty(copy, job);
    const sources = fresh.flatMap(({ source }) => source ?? []);
    await this.fetch(sources, job, (image) => {
      for (const { copy } of bySource.get(image.id) ?? []) this.add(ViewCopy.fromImage(copy, image, this.memory), job);
    });
    for (const { copy, source, part } of fresh) {
      if (source?.home !== job.self) continue;
      const old = this.get(source.copy);
      const derive = (): ViewCopy =>
        part ? old.partOf(copy, part.stamp, part.lanes, job.id) : ViewCopy.fromImage(copy, old.toImage(), this.memory);
      await Spillable.holding(old.stored, job, () => this.add(derive(), job));
      await job.makeRoom();
    }
  }

  /** To be called before `job` changes some groups of `stored`, which it holds. */
  willChange(stored: StoredStates, groups: Int32Array, job: Job): void {
    stored.value.reaches?.touch(groups);
    if (this.needsUndo(stored, job)) stored.value.willChange(job.id, groups);
  }

  /** Whether `job` must save what it overwrites in `stored`. If so, that is rolled back if it fails. */
  needsUndo(stored: StoredStates, job: Job): boolean {
    const { id } = job;
    if (stored.value.privateTo === id) return false;
    if (this.latest.job !== id) {
      for (const each of this.latest.changed) each.peek()?.detachUndos(this.latest.job);
      this.latest = { job: id, changed: new Set() };
    }
    this.latest.changed.add(stored);
    const jobs = entryOf(this.changed, stored, () => []);
    if (jobs.at(-1) === id) return true;
    jobs.push(id);
    job.onAbort(() => {
      stored.edit(rollingBack(id));
      jobs.pop();
      if (jobs.length === 0) this.changed.delete(stored);
    });
    return true;
  }

  /** No batch changes them meanwhile, so the images stay as they are until they are written. */
  async checkpoint(saved: Saved, job: Job): Promise<void> {
    job.onAbort(() => this.forgetCheckpoints(saved.map(({ checkpoint }) => checkpoint)));
    for (const group of inGroups(saved, this.memory.budget.stepBytes, ({ copy }) => this.bytesOf(copy))) {
      const ids = group.map(({ copy }) => copy);
      const write = (images: CopyImage[]): Promise<void> => {
        const items = images.map((image, i) => ({ id: group[i].checkpoint, image, bytes: bytesOfImage(image) }));
        return this.checkpoints.write([items], () => !job.isAborted);
      };
      await job.whileAlive(this.withImages(ids, job, write));
    }
  }

  release({ jobs, copies, checkpoints }: Release): void {
    for (const id of copies) this.drop(id);
    this.forgetCheckpoints(checkpoints);
    const seen = new Set(jobs);
    if (seen.size > 0) this.forgetUndos((job) => seen.has(job));
  }

  /** The jobs that change one view take turns, so a reader that sees one of them sees all the earlier ones. */
  private forgetUndos(isSeen: (job: number) => boolean): void {
    for (const [stored, jobs] of this.changed) {
      const last = jobs.findLastIndex(isSeen);
      if (last < 0) continue;
      stored.edit(forgettingUpTo(jobs[last]));
      jobs.splice(0, last + 1);
      if (jobs.length === 0) this.changed.delete(stored);
    }
  }

  private drop(id: number): void {
    this.copies.get(id)?.free();
    this.copies.delete(id);
  }

  private bytesOf(id: number): number {
    return sumOf(this.get(id).stored, ({ bytes }) => bytes);
  }

  private withImages<T>(ids: readonly number[], job: Job, use: (images: CopyImage[]) => T | Promise<T>): Promise<T> {
    const copies = ids.map((id) => this.get(id));
    const stored = copies.flatMap((copy) => copy.stored);
    return Spillable.holding(stored, job, () => use(copies.map((copy) => copy.toImage())));
  }

  private forgetCheckpoints(ids: readonly number[]): void {
    for (const id of ids) this.checkpoints.forget(id);
  }
}

function bytesOfImage({ states, keys }: CopyImage): number {
  return sumOf(states.values(), ({ cells }) => cells.byteLength) + (keys?.length ?? 0);
}

/** An edit may be kept for long, so its closure is made here, where it captures nothing but a number. */
function rollingBack(job: number): (states: VersionedStates) => void {
  return (states) => states.rollBack(job);
}

function forgettingUpTo(job: number): (states: VersionedStates) => void {
  return (states) => states.forgetUpTo(job);
}

function unpackOld(block: Uint8Array): Checkpoint[] {
  return unpackData<Checkpoint[]>(block).map(({ image, ...rest }) => ({
    ...rest,
    image: { ...image, keys: image.keys && upgradeTable(image.keys) },
  }));
}
