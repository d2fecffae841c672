import { groupBy, inGroups } from "../../shared/collections.ts";
import { fail } from "../../shared/errors.ts";
import type { Disk } from "../../shared/runtime/disk.ts";
import { Queue } from "../../shared/runtime/queue.ts";
import { RecordFile, type RecordPlace } from "../../shared/storage/record-file.ts";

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
  readonly file: RecordFile;
  readonly blocks: Block[];
  writtenBytes: number;
  liveBytes: number;
  /** Set once a block of it could not be read. It is then left as it is. */
  isDamaged?: boolean;
}

interface Block {
  readonly segment: Segment;
  readonly place: RecordPlace;
  readonly ids: readonly number[];
}

/** A block is read whole, so it is closed at about this size. */
export const BLOCK_BYTES = 2 ** 20;
const SEGMENT_BYTES = 32 * 2 ** 20;
/** A finished segment is rewritten once less than this share of it is live. */
const LEAST_LIVE_SHARE = 0.5;

/**
 * Immutable items on disk, in append-only files named `<prefix>-<number>`. Many items share a block, and any number
 * of blocks share one write and one sync. A block is two records: the f64 id and size of each item, then the items.
 */
export class Segments<T extends Stored> {
  private segments: Segment[] = [];
  private readonly entries = new Map<number, { block: Block; bytes: number }>();
  private readonly queue = new Queue();

  constructor(
    private readonly disk: Disk,
    private readonly prefix: string,
    private readonly codec: BlockCodec<T>,
    private readonly segmentBytes = SEGMENT_BYTES,
  ) {}

  /** Reads the files anew, and treats all but the `live` items as garbage. */
  open(live: ReadonlySet<number>): Promise<void> {
    return this.queue.run(async () => {
      await this.closeFiles();
      for (const name of (await this.disk.list()).filter((file) => file.startsWith(`${this.prefix}-`)).sort()) {
        const segment = await this.openSegment(name);
        const places = await segment.file.recover();
        for (let i = 0; i + 1 < places.length; i += 2) {
          const directory = new Float64Array(new Uint8Array(await segment.file.read(places[i])).buffer);
          // An item is here twice if a compaction was cut short. The copy may be torn, and then the original must stay.
          const isCopy = directory.some((id, at) => at % 2 === 0 && this.entries.has(id));
          const isTorn = isCopy && !(await segment.file.read(places[i + 1]).catch(() => undefined));
          this.index(segment, places[i + 1], directory, (id) => live.has(id) && !(isTorn && this.entries.has(id)));
        }
        // A crash can leave a directory without its block. Nothing may follow it in the file.
        if (places.length % 2 === 1) segment.writtenBytes = Infinity;
      }
    });
  }

  has(id: number): boolean {
    return this.entries.has(id);
  }

  /** Makes items durable. `wanted` is asked about each once it is written, as it may be garbage by then. Items of different groups never share a block. */
  write(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    return this.queue.run(() => this.append(groups, wanted));
  }

  /** The given items, and any live ones that share their blocks. */
  read(ids: readonly number[]): Promise<T[]> {
    return this.queue.run(async () => {
      const blocks = groupBy(ids, (id) => this.entries.get(id)?.block ?? this.missing(id));
      return (await Promise.all([...blocks.keys()].map((block) => this.liveItems(block)))).flat();
    });
  }

  forget(id: number): void {
    const entry = this.entries.get(id);
    if (entry) entry.block.segment.liveBytes -= entry.bytes;
    this.entries.delete(id);
  }

  /** Frees the finished segments that are mostly garbage, moving what lives in them to the newest. */
  async compact(): Promise<void> {
    const isWasteful = (segment: Segment): boolean =>
      segment !== this.segments.at(-1) &&
      !segment.isDamaged &&
      segment.liveBytes < segment.writtenBytes * LEAST_LIVE_SHARE;
    while (this.segments.some(isWasteful)) {
      await this.queue.run(async () => {
        const segment = this.segments.find(isWasteful);
        if (!segment) return;
        const groups = await Promise.all(segment.blocks.map((block) => this.liveItems(block))).catch((error) => {
          segment.isDamaged = true;
          throw error;
        });
        await this.append(groups, (id) => this.entries.has(id));
        this.segments = this.segments.filter((other) => other !== segment);
        await segment.file.close();
        await this.disk.remove(segment.name);
      });
    }
  }

  close(): Promise<void> {
    return this.queue.run(() => this.closeFiles());
  }

  private async append(groups: readonly (readonly T[])[], wanted: (id: number) => boolean): Promise<void> {
    const blocks = groups.flatMap((items) => [...inGroups(items, BLOCK_BYTES, sizeOf)]);
    if (blocks.length === 0) return;
    const segment = await this.writableSegment();
    const directories = blocks.map((items) => new Float64Array(items.flatMap((item) => [item.id, sizeOf(item)])));
    const records = blocks.flatMap((items, i) => [new Uint8Array(directories[i].buffer), this.codec.pack(items)]);
    const places = await segment.file.append(records);
    for (const [i, directory] of directories.entries()) this.index(segment, places[2 * i + 1], directory, wanted);
  }

  private index(segment: Segment, place: RecordPlace, directory: Float64Array, isLive: (id: number) => boolean): void {
    const block = { segment, place, ids: Array.from(directory.filter((_, i) => i % 2 === 0)) };
    segment.blocks.push(block);
    for (const [i, id] of block.ids.entries()) {
      const bytes = directory[2 * i + 1];
      segment.writtenBytes += bytes;
      if (!isLive(id)) continue;
      this.forget(id);
      this.entries.set(id, { block, bytes });
      segment.liveBytes += bytes;
    }
  }

  private async liveItems(block: Block): Promise<T[]> {
    const isHere = (id: number): boolean => this.entries.get(id)?.block === block;
    if (!block.ids.some(isHere)) return [];
    return this.codec.unpack(await block.segment.file.read(block.place)).filter((item) => isHere(item.id));
  }

  private async writableSegment(): Promise<Segment> {
    const last = this.segments.at(-1);
    if (last && last.writtenBytes < this.segmentBytes && !last.file.isInDoubt) return last;
    const number = last ? Number(last.name.slice(this.prefix.length + 1)) + 1 : 1;
    return this.openSegment(`${this.prefix}-${String(number).padStart(9, "0")}`);
  }

  private async openSegment(name: string): Promise<Segment> {
    const segment = { name, file: await RecordFile.open(this.disk, name), blocks: [], writtenBytes: 0, liveBytes: 0 };
    this.segments.push(segment);
    return segment;
  }

  private async closeFiles(): Promise<void> {
    this.entries.clear();
    await Promise.all(this.segments.splice(0).map((segment) => segment.file.close()));
  }

  private missing(id: number): never {
    return fail(
      "corrupt",
      `no file ${this.disk.pathOf(`${this.prefix}-*`)} holds item ${id}; one is missing or cut short`,
    );
  }
}

/** With its share of the directories, so that an empty item still counts. */
function sizeOf(item: Stored): number {
  return item.bytes + 40;
}
