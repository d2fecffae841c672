import { sumOf } from "../../shared/base/collections.ts";
import { type ArrayViewError, asArrayViewError, must } from "../../shared/base/errors.ts";
import { HEADER_BYTES, RecordFile, type RecordPlace } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";

/** What a block holds: for each item, its id and then its size. */
export type Directory = Float64Array;

export type ReadRange = (offset: number, length: number) => Promise<Uint8Array>;

/** Two records of a segment: a directory, and then the items. */
export class Block {
  readonly ids: readonly number[];
  readonly bytes: number;

  constructor(
    readonly segment: Segment,
    private readonly file: RecordFile,
    readonly places: readonly [directory: RecordPlace, items: RecordPlace],
    directory: Directory,
  ) {
    this.ids = Array.from(directory.filter((_, i) => i % 2 === 0));
    this.bytes = sumOf(places, ({ length }) => HEADER_BYTES + length);
  }

  /** Reads a stretch of the items, which nothing checks. */
  readonly readRange: ReadRange = (offset, length) => {
    const { offset: start, length: all } = this.places[1];
    return this.file.bytesAt(start + offset, Math.max(0, Math.min(length, all - offset)));
  };

  read(): Promise<Uint8Array> {
    return this.file.read(this.places[1]);
  }

  /** Fails unless the block would still be found when the node next starts. */
  async checkListing(): Promise<void> {
    const { file, places } = this;
    await Promise.all([file.read(places[0]), ...places.map((place) => file.checkHeaders(place))]);
  }
}

/** One append-only file of blocks, and what is known to be wrong with it. */
export class Segment {
  readonly blocks: Block[] = [];
  liveItems = 0;
  liveBytes = 0;
  /** Set once nothing may be added to it. */
  isClosed = false;
  /** Set while it may have blocks that could not be listed. */
  isPartial = false;
  /** Set once some part of it could not be read. */
  damage?: ArrayViewError;

  constructor(
    private readonly disk: Disk,
    readonly name: string,
    private file?: RecordFile,
  ) {}

  get bytes(): number {
    return this.file?.size ?? 0;
  }

  get hasOldFormat(): boolean {
    return this.file?.hasOldFormat === true;
  }

  get isWritable(): boolean {
    return !this.isClosed && !this.hasOldFormat && this.file?.isInDoubt === false;
  }

  /**
   * Reads the file's directories, and calls `take` for each block that was not listed before. Damage is noted, and the
   * blocks that can still be found are listed all the same.
   */
  async list(take: (block: Block, directory: Directory) => Promise<void>): Promise<void> {
    let hasGaps = false;
    const noteGap = (error: unknown): undefined => {
      if (asArrayViewError(error).code !== "corrupt") throw error;
      this.noteDamage(error);
      hasGaps = true;
    };
    const file = (this.file ??= await RecordFile.open(this.disk, this.name).catch(noteGap));
    const { places = [], damage } = (await file?.recover().catch(noteGap)) ?? {};
    if (damage) noteGap(damage);
    // A crash can leave a directory without its items. Nothing may follow it in the file.
    if (places.length % 2 === 1) this.isClosed = true;
    const known = new Set(this.blocks.map((block) => block.places[0].offset));
    for (let i = 0; file && i + 1 < places.length; i += 2) {
      const listing = known.has(places[i].offset) ? undefined : await file.read(places[i]).catch(noteGap);
      if (!listing) continue;
      const directory = new Float64Array(new Uint8Array(listing).buffer);
      await take(this.addBlock(file, places[i], places[i + 1], directory), directory);
    }
    this.isPartial = hasGaps;
  }

  /** Adds blocks with one write and one sync. It must be writable. */
  async append(blocks: readonly { directory: Directory; items: Uint8Array }[]): Promise<Block[]> {
    const file = must(this.file, `the file ${this.name}`);
    const places = await file.append(
      blocks.flatMap(({ directory, items }) => [new Uint8Array(directory.buffer), items]),
    );
    return blocks.map(({ directory }, i) => this.addBlock(file, places[2 * i], places[2 * i + 1], directory));
  }

  noteDamage(error: unknown): ArrayViewError {
    this.isClosed = true;
    return (this.damage = asArrayViewError(error));
  }

  async close(): Promise<void> {
    await this.file?.close();
  }

  private addBlock(file: RecordFile, listing: RecordPlace, items: RecordPlace, directory: Directory): Block {
    const block = new Block(this, file, [listing, items], directory);
    this.blocks.push(block);
    return block;
  }
}
