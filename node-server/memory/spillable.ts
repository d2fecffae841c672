/**
 * A value that is in memory, on the disk, or both.
 *
 * Reading one back takes a wait, but an abort or a release cannot wait. So those `edit` it: the change is made at
 * once if the value is in memory, and is made again whenever an image from before it is read.
 */

import { type ArrayViewError, fail, must } from "../../shared/base/errors.ts";
import { packData, unpackData } from "../../shared/base/files/plain-data.ts";
import type { Budget, Tenant } from "./budget.ts";
import type { SpillFiles } from "./spill-files.ts";

export interface Memory {
  readonly budget: Budget;
  readonly files: SpillFiles;
}

/** How one kind of value is measured and saved. */
export interface Form<T> {
  bytesOf(value: T): number;
  pack(value: T): Uint8Array;
  /** The value must share no memory with `data`, which is part of a larger block. */
  unpack(data: Uint8Array): T;
}

/** The form of values that could travel in a message. */
export function plainForm<T>(bytesOf: (value: T) => number): Form<T> {
  return { bytesOf, pack: packData, unpack: (data) => unpackData(new Uint8Array(data)) };
}

/** The part of a job that is needed to wait on its behalf. */
export interface Waiter {
  whileAlive<T>(work: Promise<T>): Promise<T>;
  checkAlive(): void;
  makeRoom(): Promise<void>;
}

/** Roughly the memory of the objects that keep track of one value. */
const OVERHEAD_BYTES = 600;

export class Spillable<T> implements Tenant {
  /** What it takes when it is in memory. */
  bytes = 0;
  /** Set once its image could not be read. */
  private loss?: ArrayViewError;
  private resident?: T;
  private image?: number;
  /** The edits made since the image was written. */
  private edits: ((value: T) => void)[] = [];
  private changes = 0;
  private pins = 0;
  private owners = 1;

  constructor(
    value: T,
    private readonly form: Form<T>,
    private readonly memory: Memory,
    private readonly onDiscard?: () => void,
  ) {
    this.moveIn(value);
  }

  /** Keeps values in memory while `work` runs. Only then may it use their `value`. */
  static async holding<T, Result>(
    items: readonly Spillable<T>[],
    job: Waiter,
    work: () => Result | Promise<Result>,
  ): Promise<Result> {
    for (const item of items) if (item.pins++ === 0) item.memory.budget.unlist(item);
    try {
      for (const item of items) {
        if (item.resident !== undefined) continue;
        await job.whileAlive(item.readBack());
        await job.makeRoom();
      }
      job.checkAlive();
      return await job.whileAlive(Promise.resolve(work()));
    } finally {
      for (const item of items) if (--item.pins === 0 && item.resident !== undefined) item.memory.budget.touch(item);
    }
  }

  get value(): T {
    return must(this.resident, "a value that is held in memory");
  }

  /**
   * The value, or undefined if it is spilled and must be `read`. Only a value that never changes may be used without
   * holding it.
   */
  peek(): T | undefined {
    return this.resident;
  }

  read(job: Waiter): Promise<T> {
    return Spillable.holding([this], job, () => this.value);
  }

  /** To be called after changing the value, while it is still held. */
  noteChange(): void {
    this.dropImage();
    this.measure();
  }

  /** Calls `change` if the value is in memory, and returns what that does. It need not be held, as nothing waits. */
  changeIfResident(change: (value: T) => boolean): boolean {
    if (this.resident === undefined) return false;
    try {
      return change(this.resident);
    } finally {
      this.noteChange();
      if (this.pins === 0) this.memory.budget.touch(this);
    }
  }

  edit(change: (value: T) => void): void {
    if (this.image === undefined) this.changes++;
    else this.edits.push(change);
    if (this.resident === undefined) return;
    change(this.resident);
    this.measure();
  }

  /** Adds an owner. The value lasts until each has called `free`. */
  share(): this {
    this.owners++;
    return this;
  }

  free(): void {
    if (--this.owners === 0) this.discard();
  }

  /** Frees it, whoever owns it. */
  discard(): void {
    this.dropImage();
    this.evict();
    this.onDiscard?.();
  }

  /** Gives up its image if that is known to be damaged. Returns whether the value is still to be had. */
  survives(): boolean {
    if (this.image !== undefined && this.memory.files.segments.damaged.has(this.image)) this.dropImage();
    return this.resident !== undefined || this.image !== undefined;
  }

  get unsaved(): this | undefined {
    return this.image === undefined ? this : undefined;
  }

  async save(): Promise<void> {
    const { changes } = this;
    const { files } = this.memory;
    const image = await files.write(this.form.pack(this.value), this.bytes, (data) => this.restore(data));
    if (changes === this.changes) this.image = image;
    else files.forget(image);
  }

  evict(): void {
    if (this.resident === undefined) return;
    this.resident = undefined;
    this.memory.budget.usedBytes -= this.bytes;
    this.memory.budget.unlist(this);
  }

  private async readBack(): Promise<void> {
    const loss = this.image === undefined ? undefined : await this.memory.files.read(this.image);
    if (loss) this.dropImage();
    if (this.resident !== undefined) return;
    this.loss ??= loss;
    throw this.loss ?? fail("unavailable", "the job was cancelled");
  }

  private restore(data: Uint8Array): void {
    if (this.resident !== undefined) return;
    this.memory.budget.missedBytes += data.length;
    const value = this.form.unpack(data);
    for (const change of this.edits) change(value);
    this.moveIn(value);
  }

  private moveIn(value: T): void {
    this.resident = value;
    this.bytes = 0;
    this.measure();
    if (this.pins === 0) this.memory.budget.touch(this);
  }

  private measure(): void {
    if (this.resident === undefined) return;
    const bytes = this.form.bytesOf(this.resident) + OVERHEAD_BYTES;
    this.memory.budget.usedBytes += bytes - this.bytes;
    this.bytes = bytes;
  }

  private dropImage(): void {
    this.changes++;
    if (this.image === undefined) return;
    this.memory.files.forget(this.image);
    this.image = undefined;
    this.edits = [];
  }
}
