/**
 * A log-structured store. Items are appended to the newest file, a *segment*, in blocks, and are never overwritten.
 * Forgetting an item only makes it garbage. Compaction appends a segment's live items anew, and removes its file:
 *
 *     runs-000000001  [1 2 3] [4]      forget 1, 2 and 4, and compact
 *     runs-000000002  [5]          ──▶ runs-000000002  [5] [3]
 *
 * The files do not say which items live. After a restart, the caller lists them in `retain`.
 */

import { inGroups, sumOf } from "../../shared/base/collections.ts";
import { ArrayViewError } from "../../shared/base/errors.ts";
import { FileList } from "../../shared/base/files/file-list.ts";
import { RecordFile } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";
import { Queue, SingleFlight } from "../../shared/base/runtime/queue.ts";
import { type Block, type Directory, type ReadRange, Segment } from "./segment.ts";

export interface Stored {
  readonly id: number;
  /** What it takes in memory, by which blocks are filled and shared out. */
  readonly bytes: number;
}

export interface PackedBlock {
  readonly items: readonly Stored[];
  readonly bytes: Uint8Array;
}

export interface BlockCodec<T> {
  pack(items: readonly T[]): Uint8Array;
  unpack(block: Uint8Array): T[];
  /** For a block in a file of an earlier format. */
  unpackOld?(block: Uint8Array): T[];
}

/** Small items share a block of about this size. */
export const BLOCK_BYTES = 2 ** 20;
/** Reading one item brings all of its block's, so a block has no more than this many. */
const BLOCK_ITEMS = 12;
const LEAST_PARTLY_READ_BYTES = 2 ** 16;
const SEGMENT_BYTES = 32 * 2 ** 20;
/**
 * Segments are compacted while less than this share of their bytes is live, unless all their garbage is less than
 * `SLACK_SHARE` of a full segment.
 */
const LEAST_LIVE_SHARE = 2 / 3;
const SLACK_SHARE = 1 / 32;
/**
 * While a segment is compacted, its live items are on the disk twice. So a segment is closed once it reaches this share
 * of all live bytes.
 */
const SEGMENT_SHARE = 1 / 4;

/**
 * Immutable items on disk, in append-only files named `<prefix>-<number>`. Many items share a block, and any number
 * of blocks share one write and one sync.
 */
export class Segments<T extends Stored> {
  /** The live items that cannot be read, each with why. Writing one again mends it. */
  readonly damaged = new Map<number, ArrayViewError>();
  private segments: Segment[] = [];
  private lastNumber?: number;
  private readonly list: FileList;
  private readonly entries = new Map<number, { block: Block; bytes: number }>();
  private readonly queue = new Queue();
  private readonly compaction = new SingleFlight(async () => {
    for (let segment = this.nextToFree(); segment; segment = this.nextToFree()) await this.free(segment);
  });

  constructor(
    private readonly disk: Disk,
    private readonly prefix: string,
    private readonly codec: BlockCodec<T>,
    private readonly segmentBytes = SEGMENT_BYTES,
  ) {
    this.list = new FileList(disk, `${prefix}-list`);
  }

  /** Treats all but the `live` items and the `spare` ones as garbage. The first call reads the files. */
  retain(live: ReadonlySet<number>, spare: ReadonlySet<number> = new Set()): Promise<void> {
    const isKept = (id: number): boolean => live.has(id) || spare.has(id);
    return this.queue.run(async () => {
      if (this.lastNumber === undefined) await this.openAll(isKept);
      for (const id of this.entries.keys()) if (!isKept(id)) this.forget(id);
      for (const id of this.damaged.keys()) if (!live.has(id)) this.forget(id);
      const absent = [...live].filter((id) => !this.entries.has(id));
      if (absent.length === 0) return;
      const why = await this.whyAbsent();
      for (const id of absent) this.damaged.set(id, why);
    });
  }

  has(id: number): boolean {
    return this.entries.has(id) && !this.damaged.has(id);
  }

  /**
   * Makes items durable. `wanted` is asked about each once it is written, as it may be garbage by then. Items of
   * different groups never share a block.
   */
  write(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    return this.queue.run(() => this.append(groups, wanted));
  }

  /** As `write`, for items that are in the form of the codec already. */
  writePacked(blocks: readonly PackedBlock[], wanted: (id: number) => boolean): Promise<void> {
    return this.queue.run(() => this.appendPacked(blocks, wanted));
  }

  /**
   * Those of the given items that can be read, and any live ones that share their blocks. `readPartly` may make them
   * from parts of a block, which it must check itself.
   */
  read(ids: readonly number[], readPartly?: (read: ReadRange) => Promise<T[]>): Promise<T[]> {
    const itemsOf = async (block: Block): Promise<T[]> => {
      const isWhole =
        !readPartly || block.bytes < LEAST_PARTLY_READ_BYTES || block.segment.hasOldFormat || block.segment.damage;
      // If a part cannot be read, reading the whole finds out what is wrong.
      const items = isWhole ? undefined : await readPartly(block.readRange).catch(() => undefined);
      return items ? this.liveAmong(items, block) : this.liveItems(block);
    };
    return this.queue.run(async () => (await Promise.all(this.blocksOf(ids).map(itemsOf))).flat());
  }

  /** Tries again to read the damaged items, as a disk's errors may pass. */
  recheck(): Promise<void> {
    return this.queue.run(async () => {
      const ids = [...this.damaged.keys()];
      for (const segment of this.segments.filter(({ isPartial }) => isPartial))
        await this.openSegment(segment, (id) => this.damaged.has(id));
      for (const block of this.blocksOf(ids)) await this.payloadOf(block);
    });
  }

  forget(id: number): void {
    const entry = this.entries.get(id);
    if (entry) {
      entry.block.segment.liveItems--;
      entry.block.segment.liveBytes -= entry.bytes;
    }
    this.entries.delete(id);
    this.damaged.delete(id);
  }

  /** Frees the segments that are wasteful, damaged or of an earlier format, moving what lives in them to the newest. */
  compact(): Promise<void> {
    return this.nextToFree() ? this.compaction.run() : Promise.resolve();
  }

  /** What its files take, garbage included. */
  get bytes(): number {
    return sumOf(this.segments, ({ bytes }) => bytes);
  }

  /** Reads all that is stored, to find damage while it can still be mended. Yields the bytes of each block. */
  async *scrub(): AsyncGenerator<number> {
    for (const segment of [...this.segments]) {
      const isThere = (): boolean => this.segments.includes(segment);
      if (!(await this.disk.list()).includes(segment.name) && isThere())
        segment.noteDamage(new ArrayViewError("corrupt", `${this.disk.pathOf(segment.name)} is missing`));
      for (const block of [...segment.blocks]) {
        await this.queue.run(async () => isThere() && this.check(block));
        yield block.bytes;
      }
    }
  }

  close(): Promise<void> {
    return this.queue.run(() => this.closeFiles());
  }

  /** It moves a few blocks at a time, so that a batch's write does not wait for a whole segment. */
  private async free(segment: Segment): Promise<void> {
    await this.queue.run(async () => (segment.isClosed = true));
    const isLive = (id: number): boolean => this.entries.has(id);
    for (const blocks of inGroups(segment.blocks, 2 * BLOCK_BYTES, ({ bytes }) => bytes))
      await this.queue.run(async () =>
        this.append(await Promise.all(blocks.map((own) => this.liveItems(own))), isLive),
      );
    await this.queue.run(async () => {
      if (segment.liveItems > 0 || !this.segments.includes(segment)) return;
      await this.disk.remove(segment.name);
      this.segments = this.segments.filter((other) => other !== segment);
      await segment.close();
      await this.saveList();
    });
  }

  private nextToFree(): Segment | undefined {
    // Until all the files have been listed, one that looks empty may not be.
    if (this.lastNumber === undefined) return undefined;
    // A damaged file may hold all that is left of a damaged item.
    const free = this.segments.filter(({ damage }) => !damage || this.damaged.size === 0);
    const urgent = free.find(
      (each) => each.damage || each.hasOldFormat || (each.liveItems === 0 && !this.isWritable(each)),
    );
    if (urgent) return urgent;
    const [all, live] = [sumOf(free, ({ bytes }) => bytes), sumOf(free, ({ liveBytes }) => liveBytes)];
    if (live >= LEAST_LIVE_SHARE * all || all - live <= SLACK_SHARE * this.segmentBytes) return undefined;
    return free.reduce((a, b) => (a.liveBytes / a.bytes <= b.liveBytes / b.bytes ? a : b));
  }

  private append(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    const blocks = groups.flatMap((items) => inBlocks(items));
    return this.appendPacked(
      blocks.map((items) => ({ items, bytes: this.codec.pack(items) })),
      wanted,
    );
  }

  private async appendPacked(blocks: readonly PackedBlock[], wanted: (id: number) => boolean): Promise<void> {
    if (blocks.length === 0) return;
    const segment = await this.writableSegment();
    const listed = blocks.map(({ items, bytes }) => ({
      directory: new Float64Array(items.flatMap((item) => [item.id, sizeOf(item)])),
      items: bytes,
    }));
    for (const [i, block] of (await segment.append(listed)).entries()) this.index(block, listed[i].directory, wanted);
  }

  /** Each item is charged its share of the block's bytes on disk. */
  private index(block: Block, directory: Directory, isLive: (id: number) => boolean): void {
    const { segment, ids } = block;
    const scale = block.bytes / sumOf(ids.keys(), (i) => directory[2 * i + 1]);
    for (const [i, id] of ids.entries()) {
      if (!isLive(id)) continue;
      const bytes = scale * directory[2 * i + 1];
      this.forget(id);
      this.entries.set(id, { block, bytes });
      segment.liveItems++;
      segment.liveBytes += bytes;
    }
  }

  private blocksOf(ids: readonly number[]): Block[] {
    return [...new Set(ids.flatMap((id) => this.entries.get(id)?.block ?? []))];
  }

  private async liveItems(block: Block): Promise<T[]> {
    const bytes = await this.payloadOf(block);
    const unpack = (block.segment.hasOldFormat && this.codec.unpackOld) || this.codec.unpack;
    return bytes ? this.liveAmong(unpack(bytes), block) : [];
  }

  private liveAmong(items: readonly T[], block: Block): T[] {
    return items.filter(({ id }) => this.entries.get(id)?.block === block);
  }

  /** Undefined if nothing in the block lives, or if it is damaged. */
  private async payloadOf(block: Block): Promise<Uint8Array | undefined> {
    const liveIds = (): number[] => block.ids.filter((id) => this.entries.get(id)?.block === block);
    if (liveIds().length === 0) return undefined;
    try {
      const bytes = await block.read();
      if (this.damaged.size > 0) for (const id of liveIds()) this.damaged.delete(id);
      return bytes;
    } catch (error) {
      const damage = block.segment.noteDamage(error);
      for (const id of liveIds()) this.damaged.set(id, damage);
      return undefined;
    }
  }

  private async check(block: Block): Promise<void> {
    await block.checkListing().catch((error) => block.segment.noteDamage(error));
    await this.payloadOf(block);
  }

  private isWritable(segment: Segment): boolean {
    if (segment !== this.segments.at(-1) || !segment.isWritable) return false;
    const share = SEGMENT_SHARE * sumOf(this.segments, ({ liveBytes }) => liveBytes);
    return segment.bytes < Math.min(this.segmentBytes, Math.max(share, 2 * SLACK_SHARE * this.segmentBytes));
  }

  private async writableSegment(): Promise<Segment> {
    const last = this.segments.at(-1);
    if (last && this.isWritable(last)) return last;
    const number = (this.lastNumber ?? 0) + 1;
    const name = `${this.prefix}-${String(number).padStart(9, "0")}`;
    const segment = new Segment(this.disk, name, await RecordFile.open(this.disk, name));
    this.lastNumber = number;
    this.segments.push(segment);
    await this.saveList();
    return segment;
  }

  private async openAll(isLive: (id: number) => boolean): Promise<void> {
    await this.closeFiles();
    const names = (await this.disk.list()).filter((name) => new RegExp(`^${this.prefix}-\\d{9}$`).test(name)).sort();
    this.segments = names.map((name) => new Segment(this.disk, name));
    for (const segment of this.segments) await this.openSegment(segment, isLive);
    this.lastNumber = Number(names.at(-1)?.slice(this.prefix.length + 1) ?? 0);
  }

  private openSegment(segment: Segment, isLive: (id: number) => boolean): Promise<void> {
    return segment.list(async (block, directory) => {
      // An item is here twice if it was mended, or a compaction was cut short. If the copy is torn, the original must
      // stay.
      const isCopy = block.ids.some((id) => this.entries.has(id));
      const isTorn = isCopy && !(await block.read().catch(() => undefined));
      this.index(block, directory, (id) => isLive(id) && !(isTorn && this.entries.has(id)));
    });
  }

  private async closeFiles(): Promise<void> {
    this.entries.clear();
    await Promise.all(this.segments.splice(0).map((segment) => segment.close()));
  }

  private get sizes(): Map<string, number> {
    return new Map(this.segments.map(({ name, bytes }) => [name, bytes]));
  }

  /** Saves the files' names and sizes, except while items are damaged: the old list may then name the missing file. */
  private async saveList(): Promise<void> {
    if (this.damaged.size === 0) await this.list.save(this.sizes);
  }

  private async whyAbsent(): Promise<ArrayViewError> {
    const damage = this.segments.find((segment) => segment.damage)?.damage;
    const fault = (await this.list.faultIn(this.sizes)) ?? damage?.message;
    const newest = this.segments.at(-1)?.name ?? `${this.prefix}-*`;
    const guess = `${this.disk.pathOf(newest)} is cut short, or another file is missing`;
    return new ArrayViewError("corrupt", fault ?? guess);
  }
}

/** The items that are to share each block. */
export function inBlocks<T extends Pick<Stored, "bytes">>(items: readonly T[]): T[][] {
  return [...inGroups(items, BLOCK_BYTES, ({ bytes }) => Math.max(bytes, BLOCK_BYTES / BLOCK_ITEMS))];
}

/** An item's size, with an allowance for its entry in the directory, so that an empty item still counts. */
function sizeOf(item: Stored): number {
  return item.bytes + 40;
}
