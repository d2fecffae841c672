import { Queue } from "../../shared/base/runtime/queue.ts";
import { stepBytesOf, wholeBytesOf } from "../../shared/wire/protocol/memory.ts";

/** Something in memory that can be had again: a cached run, or a value that can spill. */
export interface Tenant {
  /** Set while it must be saved before it can be evicted. */
  readonly unsaved?: { readonly bytes: number; save(): Promise<void> };
  /** Lets go of its memory, and tells the budget so. */
  evict(): void;
}

/**
 * The bytes that the process may still take, for which it may collect garbage. Negative only if it holds too much
 * even after that, and 0 if it cannot tell. It is asked between any two steps of work, so it must be quick.
 */
export type SpareBytes = () => number;

/** Going well below the cap makes evictions rare, and lets many share a write. */
const LOW_WATER = 0.9;

/**
 * One cap for all that a node keeps in memory from one step of work to the next. What was used longest ago goes first.
 */
export class Budget {
  readonly stepBytes: number;
  readonly wholeBytes: number;
  usedBytes = 0;
  /** The bytes evicted so far, and the bytes that were wanted and had to be read from the disk. */
  evictedBytes = 0;
  missedBytes = 0;
  /** Less than `mostBytes` while the rest of the process needs more than its share. */
  private capBytes: number;
  private isExhausted = false;
  /**
   * The tenants that may be evicted, least recently used first. One that is in use counts in `usedBytes`, but is not
   * listed.
   */
  private readonly tenants = new Set<Tenant>();
  private readonly evictions = new Queue();

  constructor(
    readonly mostBytes: number,
    private readonly spareBytes?: SpareBytes,
  ) {
    this.capBytes = mostBytes;
    this.stepBytes = stepBytesOf(mostBytes);
    this.wholeBytes = wholeBytesOf(mostBytes);
  }

  /** Lists a tenant as the last to go. */
  touch(tenant: Tenant): void {
    this.tenants.delete(tenant);
    this.tenants.add(tenant);
  }

  unlist(tenant: Tenant): void {
    this.tenants.delete(tenant);
  }

  /** Whether work should wait for `makeRoom`. */
  get isOver(): boolean {
    this.weigh();
    return this.isExhausted || (this.usedBytes > this.capBytes && this.tenants.size > 0);
  }

  /** Has the process collect its garbage if it must, and fits the cap to what it then holds. */
  weigh(): void {
    if (!this.spareBytes) return;
    const spare = this.spareBytes();
    if (spare === 0) return;
    const fitting = this.usedBytes + spare;
    this.capBytes = Math.min(this.mostBytes, spare < 0 ? fitting : Math.max(this.capBytes, fitting));
    this.isExhausted = fitting < 0;
  }

  /** True, once, if the process was found too large even with nothing cached. Some job must then give way. */
  takeExhaustion(): boolean {
    const { isExhausted } = this;
    this.isExhausted = false;
    return isExhausted;
  }

  /** Evicts until the tenants fit. If the disk takes no more, it fails, and all that is unsaved stays. */
  makeRoom(): Promise<void> {
    return this.evictions.run(async () => {
      if (this.usedBytes <= this.capBytes) return;
      try {
        for (let saves = this.evictOldest(); saves.length > 0; saves = this.evictOldest()) await Promise.all(saves);
      } catch (error) {
        for (const tenant of this.tenants) if (!tenant.unsaved) tenant.evict();
        if (this.usedBytes > this.capBytes) throw error;
      }
    });
  }

  /**
   * Evicts the least recently used tenants. For any that is unsaved it starts a save instead, and returns those saves.
   * The next call evicts such a tenant, unless it was used meanwhile.
   */
  private evictOldest(): Promise<void>[] {
    const saves: Promise<void>[] = [];
    const { usedBytes } = this;
    let savingBytes = 0;
    for (const tenant of this.tenants) {
      if (this.usedBytes - savingBytes <= LOW_WATER * this.capBytes || savingBytes >= this.stepBytes) break;
      const { unsaved } = tenant;
      if (unsaved) saves.push(unsaved.save());
      else tenant.evict();
      savingBytes += unsaved?.bytes ?? 0;
    }
    this.evictedBytes += usedBytes - this.usedBytes;
    return saves;
  }
}
