import type { Disk, DiskFile } from "../shared/base/runtime/disk.ts";
import type { Dice } from "./dice.ts";
import type { Life } from "./time.ts";

export type DiskCall = "open" | "read" | "write" | "truncate" | "sync" | "rename" | "remove";

interface File {
  /** `cached` is what a process sees, and `synced` is certain to outlast a power cut. Neither is changed in place. */
  cached: Buffer;
  synced: Buffer;
}

const SECTOR_BYTES = 512;
const EMPTY = Buffer.alloc(0);

/**
 * A disk that promises no more than `Disk` does. It outlives the processes that mount it.
 *
 * Say a file has 1,000 synced bytes, and a process appends 2,000 without a sync. If the process is killed, the next one
 * sees all 3,000. After a power cut the file has 1,000 to 3,000 bytes, and some sectors of the new ones may be zero.
 */
export class SimulatedDisk {
  readonly files = new Map<string, File>();
  /** Called just before each call takes effect. If it throws, the call fails, and a write leaves half of its bytes. */
  onCall?: (call: DiskCall, name: string) => void;
  /** Every call waits for this promise first. */
  hang?: Promise<void>;
  /** Files whose removal is not yet durable. */
  private readonly removed = new Map<string, File>();

  constructor(
    private readonly host: string,
    private readonly dice: Dice,
  ) {}

  mount(life: Life): Disk {
    const call = async <T>(kind: DiskCall, name: string, effect: () => T, halfEffect?: () => void): Promise<T> => {
      if (this.hang) await this.hang;
      await life.sleep(this.dice.random() * (kind === "sync" ? 3 : 0.3));
      try {
        this.onCall?.(kind, name);
      } catch (error) {
        halfEffect?.();
        throw error;
      }
      // A process that has ended has no effect and gets no answer.
      if (life.isOver) return new Promise(() => undefined);
      const result = effect();
      // The process may end after the effect, but before it learns of it.
      if (kind !== "read") await life.sleep(0.1);
      return result;
    };
    const fileOf = (file: File, name: string): DiskFile => ({
      size: async () => file.cached.length,
      read: (offset, length) => call("read", name, () => new Uint8Array(file.cached.subarray(offset, offset + length))),
      write(offset, parts) {
        const bytes = Buffer.concat(parts);
        const putHalf = (): void => put(file, offset, bytes.subarray(0, bytes.length >> 1));
        return call("write", name, () => put(file, offset, bytes), putHalf);
      },
      truncate: (size) => call<void>("truncate", name, () => (file.cached = file.cached.subarray(0, size))),
      sync: () => call<void>("sync", name, () => (file.synced = file.cached)),
      close: async () => undefined,
    });
    const fileAt = (name: string): File => this.files.get(name) ?? this.link(name, { cached: EMPTY, synced: EMPTY });
    return {
      pathOf: (name) => `${this.host}/${name}`,
      list: async () => [...this.files.keys()],
      open: (name) => call("open", name, () => fileOf(fileAt(name), name)),
      rename: (from, to) => call<void>("rename", from, () => this.link(to, this.unlink(from))),
      remove: (name) =>
        call<void>("remove", name, () => this.files.has(name) && this.removed.set(name, this.unlink(name))),
    };
  }

  /**
   * Loses a random part of what was not synced. A file may be left with any length from its synced to its cached one.
   */
  cutPower(): void {
    const { dice } = this;
    for (const [name, file] of this.removed) if (dice.chance(0.5)) this.files.set(name, file);
    this.removed.clear();
    for (const file of this.files.values()) {
      const { cached, synced } = file;
      if (cached === synced) continue;
      const [shorter, longer] = [cached.length, synced.length].sort((a, b) => a - b);
      const left = Buffer.concat([cached], dice.pick([synced.length, cached.length, dice.int(shorter, longer)]));
      synced.copy(left);
      for (let holes = dice.int(0, 2); holes > 0; holes--) {
        const at = dice.int(shorter, longer - 1);
        const start = Math.max(synced.length, at - (at % SECTOR_BYTES));
        left.subarray(start, at - (at % SECTOR_BYTES) + SECTOR_BYTES).fill(0);
      }
      file.cached = file.synced = left;
    }
  }

  flipBit(name: string): void {
    const file = this.files.get(name);
    if (!file || file.synced.length === 0) return;
    const [at, bit] = [this.dice.int(0, file.synced.length - 1), 1 << this.dice.int(0, 7)];
    const flipped = (bytes: Buffer): Buffer => Buffer.from(bytes.map((byte, i) => (i === at ? byte ^ bit : byte)));
    [file.cached, file.synced] = [flipped(file.cached), flipped(file.synced)];
  }

  /** A new name is durable at once, and makes all earlier removals durable too. */
  private link(name: string, file: File): File {
    this.removed.clear();
    this.files.set(name, file);
    return file;
  }

  private unlink(name: string): File {
    const file = this.files.get(name);
    if (!file) throw new Error(`there is no file ${name}`);
    this.files.delete(name);
    return file;
  }
}

function put(file: File, offset: number, bytes: Buffer): void {
  file.cached = Buffer.concat([file.cached.subarray(0, offset), bytes, file.cached.subarray(offset + bytes.length)]);
}
