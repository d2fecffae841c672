import { inGroups, sumOf } from "../../shared/collections.ts";
import { ArrayViewError, asArrayViewError } from "../../shared/errors.ts";
import type { Disk } from "../../shared/runtime/disk.ts";
import { Queue } from "../../shared/runtime/queue.ts";
import { HEADER_BYTES, RecordFile, type RecordPlace } from "../../shared/storage/record-file.ts";

export interface Stored {
  readonly id: number;
  readonly bytes: number;
}

export interface BlockCodec<T> {
  pack(items: readonly T[]): Uint8Array;
  unpack(block: Uint8Array): T[];
}

interface Segment {
  readonly name: string;
  /** Absent if it could not be opened. */
  file?: RecordFile;
  readonly blocks: Block[];
  liveItems: number;
  liveBytes: number;
  /** Set once nothing may be added to it. */
  isClosed?: boolean;
  /** Set while it may have blocks that could not be listed. */
  isPartial?: boolean;
  /** Set once some part of it could not be read. */
  damage?: ArrayViewError;
}

interface Block {
  readonly segment: Segment;
  readonly file: RecordFile;
  readonly places: readonly [directory: RecordPlace, items: RecordPlace];
  readonly ids: readonly number[];
}

/** A block is read whole, so it is closed at about this size. */
export const BLOCK_BYTES = 2 ** 20;
const SEGMENT_BYTES = 32 * 2 ** 20;
/** Segments are rewritten while less than this share of them all is live, unless they waste less than `SLACK_SHARE` of one. */
const LEAST_LIVE_SHARE = 2 / 3;
const SLACK_SHARE = 1 / 32;

/**
 * Immutable items on disk, in append-only files named `<prefix>-<number>`. Many items share a block, and any number
 * of blocks share one write and one sync. A block is two records: the f64 id and size of each item, then the items.
 */
export class Segments<T extends Stored> {
  /** The live items that cannot be read, each with why. Writing one again mends it. */
  readonly damaged = new Map<number, ArrayViewError>();
  private segments: Segment[] = [];
  private lastNumber?: number;
  private readonly entries = new Map<number, { block: Block; bytes: number }>();
  private readonly queue = new Queue();

  constructor(
    private readonly disk: Disk,
    private readonly prefix: string,
    private readonly codec: BlockCodec<T>,
    private readonly segmentBytes = SEGMENT_BYTES,
  ) {}

  /** Treats all but the `live` items and the `spare` ones as garbage. The first call reads the files. */
  retain(live: ReadonlySet<number>, spare: ReadonlySet<number> = new Set()): Promise<void> {
    const isKept = (id: number): boolean => live.has(id) || spare.has(id);
    return this.queue.run(async () => {
      if (this.lastNumber === undefined) await this.openAll(isKept);
      for (const id of this.entries.keys()) if (!isKept(id)) this.forget(id);
      for (const id of this.damaged.keys()) if (!live.has(id)) this.forget(id);
      const absent = [...live].filter((id) => !this.entries.has(id));
      const why = this.whyAbsent();
      for (const id of absent) this.damaged.set(id, why);
    });
  }

  has(id: number): boolean {
    return this.entries.has(id) && !this.damaged.has(id);
  }

  /** Makes items durable. `wanted` is asked about each once it is written, as it may be garbage by then. Items of different groups never share a block. */
  write(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    return this.queue.run(() => this.append(groups, wanted));
  }

  /** Those of the given items that can be read, and any live ones that share their blocks. */
  read(ids: readonly number[]): Promise<T[]> {
    return this.queue.run(async () => {
      return (await Promise.all(this.blocksOf(ids).map((block) => this.liveItems(block)))).flat();
    });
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

  /** Frees the segments that are wasteful or damaged, moving what lives in them to the newest. */
  async compact(): Promise<void> {
    while (this.nextToFree()) {
      await this.queue.run(async () => {
        const segment = this.nextToFree();
        if (!segment) return;
        segment.isClosed = true;
        for (const blocks of inGroups(segment.blocks, 4 * BLOCK_BYTES, ({ places }) => places[1].length))
          await this.append(await Promise.all(blocks.map((block) => this.liveItems(block))), (id) =>
            this.entries.has(id),
          );
        if (segment.liveItems > 0) return;
        await this.disk.remove(segment.name);
        this.segments = this.segments.filter((other) => other !== segment);
        await segment.file?.close();
      });
    }
  }

  /** Reads all that is stored, to find damage while it can still be mended. Yields the bytes of each block. */
  async *scrub(): AsyncGenerator<number> {
    for (const segment of [...this.segments]) {
      const isThere = (): boolean => this.segments.includes(segment);
      if (!(await this.disk.list()).includes(segment.name) && isThere())
        this.noteDamage(segment, new ArrayViewError("corrupt", `${this.disk.pathOf(segment.name)} is missing`));
      for (const block of [...segment.blocks]) {
        await this.queue.run(async () => isThere() && this.check(block));
        yield block.places[1].length;
      }
    }
  }

  close(): Promise<void> {
    return this.queue.run(() => this.closeFiles());
  }

  private nextToFree(): Segment | undefined {
    // Until all the files have been listed, one that looks empty may not be.
    if (this.lastNumber === undefined) return undefined;
    // A damaged file may hold all that is left of a damaged item.
    const free = this.segments.filter(({ damage }) => !damage || this.damaged.size === 0);
    const urgent = free.find((each) => each.damage || (each.liveItems === 0 && !this.isWritable(each)));
    if (urgent) return urgent;
    const bytesOf = ({ file }: Segment): number => file?.size ?? 0;
    const [all, live] = [sumOf(free, bytesOf), sumOf(free, ({ liveBytes }) => liveBytes)];
    if (live >= LEAST_LIVE_SHARE * all || all - live <= SLACK_SHARE * this.segmentBytes) return undefined;
    return free.reduce((a, b) => (a.liveBytes / bytesOf(a) <= b.liveBytes / bytesOf(b) ? a : b));
  }

  private async append(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    const blocks = groups.flatMap((items) => [...inGroups(items, BLOCK_BYTES, sizeOf)]);
    if (blocks.length === 0) return;
    const [segment, file] = await this.writableSegment();
    const directories = blocks.map((items) => new Float64Array(items.flatMap((item) => [item.id, sizeOf(item)])));
    const records = blocks.flatMap((items, i) => [new Uint8Array(directories[i].buffer), this.codec.pack(items)]);
    const places = await file.append(records);
    for (const [i, directory] of directories.entries())
      this.index({ segment, file, places: [places[2 * i], places[2 * i + 1]] }, directory, wanted);
  }

  /** Each item is charged its share of the block's bytes on disk. */
  private index(where: Omit<Block, "ids">, directory: Float64Array, isLive: (id: number) => boolean): void {
    const block = { ...where, ids: Array.from(directory.filter((_, i) => i % 2 === 0)) };
    const { segment, places, ids } = block;
    const scale = sumOf(places, ({ length }) => HEADER_BYTES + length) / sumOf(ids.keys(), (i) => directory[2 * i + 1]);
    segment.blocks.push(block);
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
    return bytes ? this.codec.unpack(bytes).filter(({ id }) => this.entries.get(id)?.block === block) : [];
  }

  /** Undefined if nothing in the block lives, or if it is damaged. */
  private async payloadOf(block: Block): Promise<Uint8Array | undefined> {
    const liveIds = (): number[] => block.ids.filter((id) => this.entries.get(id)?.block === block);
    if (liveIds().length === 0) return undefined;
    try {
      const bytes = await block.file.read(block.places[1]);
      if (this.damaged.size > 0) for (const id of liveIds()) this.damaged.delete(id);
      return bytes;
    } catch (error) {
      const damage = this.noteDamage(block.segment, error);
      for (const id of liveIds()) this.damaged.set(id, damage);
      return undefined;
    }
  }

  private async check(block: Block): Promise<void> {
    const { segment, file, places } = block;
    await Promise.all([file.read(places[0]), ...places.map((place) => file.checkHeaders(place))]).catch((error) =>
      this.noteDamage(segment, error),
    );
    await this.payloadOf(block);
  }

  private noteDamage(segment: Segment, error: unknown): ArrayViewError {
    segment.isClosed = true;
    return (segment.damage = asArrayViewError(error));
  }

  private isWritable(segment: Segment): boolean {
    const { file, isClosed } = segment;
    return segment === this.segments.at(-1) && !isClosed && !!file && file.size < this.segmentBytes && !file.isInDoubt;
  }

  private async writableSegment(): Promise<[Segment, RecordFile]> {
    const last = this.segments.at(-1);
    if (last?.file && this.isWritable(last)) return [last, last.file];
    const number = (this.lastNumber ?? 0) + 1;
    const name = `${this.prefix}-${String(number).padStart(9, "0")}`;
    const segment = { name, file: await RecordFile.open(this.disk, name), blocks: [], liveItems: 0, liveBytes: 0 };
    this.lastNumber = number;
    this.segments.push(segment);
    return [segment, segment.file];
  }

  private async openAll(isLive: (id: number) => boolean): Promise<void> {
    await this.closeFiles();
    const names = (await this.disk.list()).filter((name) => new RegExp(`^${this.prefix}-\\d{9}$`).test(name)).sort();
    for (const name of names) {
      const segment: Segment = { name, blocks: [], liveItems: 0, liveBytes: 0 };
      this.segments.push(segment);
      await this.openSegment(segment, isLive);
    }
    this.lastNumber = Number(names.at(-1)?.slice(this.prefix.length + 1) ?? 0);
  }

  private async openSegment(segment: Segment, isLive: (id: number) => boolean): Promise<void> {
    let hasGaps = false;
    const noteGap = (error: unknown): undefined => {
      if (asArrayViewError(error).code !== "corrupt") throw error;
      this.noteDamage(segment, error);
      hasGaps = true;
    };
    const file = (segment.file ??= await RecordFile.open(this.disk, segment.name).catch(noteGap));
    const { places = [], damage } = (await file?.recover().catch(noteGap)) ?? {};
    if (damage) noteGap(damage);
    const known = new Set(segment.blocks.map((block) => block.places[0].offset));
    // A crash can leave a directory without its block. Nothing may follow it in the file.
    if (places.length % 2 === 1) segment.isClosed = true;
    for (let i = 0; file && i + 1 < places.length; i += 2) {
      const listing = known.has(places[i].offset) ? undefined : await file.read(places[i]).catch(noteGap);
      if (!listing) continue;
      const directory = new Float64Array(new Uint8Array(listing).buffer);
      // An item is here twice if it was mended, or a compaction was cut short. If the copy is torn, the original must stay.
      const isCopy = directory.some((id, at) => at % 2 === 0 && this.entries.has(id));
      const isTorn = isCopy && !(await file.read(places[i + 1]).catch(() => undefined));
      const isBest = (id: number): boolean => isLive(id) && !(isTorn && this.entries.has(id));
      this.index({ segment, file, places: [places[i], places[i + 1]] }, directory, isBest);
    }
    segment.isPartial = hasGaps;
  }

  private async closeFiles(): Promise<void> {
    this.entries.clear();
    await Promise.all(this.segments.splice(0).map((segment) => segment.file?.close()));
  }

  private whyAbsent(): ArrayViewError {
    const pattern = this.disk.pathOf(`${this.prefix}-*`);
    return (
      this.segments.find(({ damage }) => damage)?.damage ??
      new ArrayViewError("corrupt", `one of the files ${pattern} is missing or cut short`)
    );
  }
}

/** With its share of the directories, so that an empty item still counts. */
function sizeOf(item: Stored): number {
  return item.bytes + 40;
}
