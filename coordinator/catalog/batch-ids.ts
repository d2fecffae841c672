/**
 * The answers that an array has given to its latest batches with ids, for when one is sent again.
 *
 * An answer takes some 2 kB as an object, and is seldom asked for. So they are compressed in blocks, which is also how
 * a snapshot of the catalog holds them.
 */
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { sumOf } from "../../shared/base/collections.ts";
import type { BatchResult } from "../../shared/wire/protocol/api.ts";

const IDS_KEPT = 100_000;
/** A block is packed once it has this many answers and rejected rows together. */
const BLOCK_ITEMS = 128;
/** What the map takes for an id, besides its characters. */
const ENTRY_BYTES = 80;

export interface RememberedBatch {
  readonly hash: string;
  readonly result: BatchResult;
}

export interface BatchBlock {
  readonly ids: readonly string[];
  /** A `RememberedBatch` for each id: JSON, deflated, in base 64. */
  readonly packed: string;
}

export class BatchIds {
  /** About the memory of the blocks. */
  bytes = 0;
  /** Oldest first. */
  readonly blocks: BatchBlock[] = [];
  /** The answers that are newer than all the blocks, oldest first. */
  readonly latest = new Map<string, RememberedBatch>();
  private latestItems = 0;
  private readonly blockOf = new Map<string, BatchBlock>();

  /** Whether each new id takes the place of an old one. */
  get isFull(): boolean {
    return this.blockOf.size >= IDS_KEPT;
  }

  has(id: string): boolean {
    return this.latest.has(id) || this.blockOf.has(id);
  }

  get(id: string): RememberedBatch | undefined {
    const block = this.blockOf.get(id);
    return this.latest.get(id) ?? (block && unpack(block)[block.ids.indexOf(id)]);
  }

  add(id: string, batch: RememberedBatch): void {
    const { latest } = this;
    latest.set(id, batch);
    this.latestItems += 1 + batch.result.rejects.length;
    if (this.latestItems < BLOCK_ITEMS) return;
    const packed = deflateRawSync(JSON.stringify([...latest.values()])).toString("base64");
    this.addBlock({ ids: [...latest.keys()], packed });
    latest.clear();
    this.latestItems = 0;
  }

  /** Forgets the oldest blocks, as far as enough ids remain without them. */
  addBlock(block: BatchBlock): void {
    const { blocks, blockOf } = this;
    blocks.push(block);
    for (const id of block.ids) blockOf.set(id, block);
    this.bytes += bytesOf(block);
    while (blockOf.size - blocks[0].ids.length >= IDS_KEPT) {
      const [oldest] = blocks.splice(0, 1);
      // A release that forgot ids one by one may have been given one of them again.
      for (const id of oldest.ids) if (blockOf.get(id) === oldest) blockOf.delete(id);
      this.bytes -= bytesOf(oldest);
    }
  }

  /** Those that there are now, oldest first, whatever is added while they are read. */
  entries(): Iterable<[string, RememberedBatch]> {
    return entriesOf([...this.blocks], [...this.latest]);
  }
}

function* entriesOf(
  blocks: readonly BatchBlock[],
  latest: [string, RememberedBatch][],
): Generator<[string, RememberedBatch]> {
  for (const block of blocks) for (const [i, batch] of unpack(block).entries()) yield [block.ids[i], batch];
  yield* latest;
}

function unpack({ packed }: BatchBlock): RememberedBatch[] {
  return JSON.parse(inflateRawSync(Buffer.from(packed, "base64")).toString());
}

function bytesOf({ ids, packed }: BatchBlock): number {
  return packed.length + sumOf(ids, ({ length }) => length + ENTRY_BYTES);
}
