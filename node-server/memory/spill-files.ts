import { ArrayViewError } from "../../shared/base/errors.ts";
import { packData, unpackData } from "../../shared/base/files/plain-data.ts";
import { type Disk, unsynced } from "../../shared/base/runtime/disk.ts";
import { Segments, type Stored } from "../files/index.ts";

/** A value as it was at one time. It is never written again: a value that has changed gets a new image. */
interface Image extends Stored {
  readonly data: Uint8Array;
}

/** Takes an image's bytes whenever they are read, which may be because they share a block with others. */
type Reader = (data: Uint8Array) => void;

const PREFIX = "spill";

/** Where a node puts what does not fit its memory. Nothing in these files outlives the process, so none is synced. */
export class SpillFiles {
  readonly segments: Segments<Image>;
  private readonly readers = new Map<number, Reader>();
  private lastId = 0;
  private next?: { readonly images: Image[]; readonly written: Promise<void> };
  private isOpen = false;
  private isSuspect = false;

  constructor(
    private readonly disk: Disk,
    /** Called when an image cannot be read back, before the read returns its error. */
    private readonly onLoss: () => void,
    segmentBytes?: number,
  ) {
    this.segments = new Segments(unsynced(disk), PREFIX, { pack: packData, unpack: unpackData }, segmentBytes);
  }

  /**
   * The first call removes what an earlier process left. After a loss it looks for more damage, so that one reset
   * mends all of it.
   */
  async reset(): Promise<void> {
    if (this.isSuspect) for await (const _ of this.segments.scrub());
    this.isSuspect = false;
    if (this.isOpen) return;
    await this.removeFiles();
    await this.segments.retain(new Set());
    this.isOpen = true;
  }

  /**
   * Writes an image, and returns its id. Calls with no wait between them share one write to the disk. A block's images
   * come back together, so it is filled by the `bytes` that they take in memory.
   */
  async write(data: Uint8Array, bytes: number, reader: Reader): Promise<number> {
    const id = ++this.lastId;
    this.next ??= { images: [], written: Promise.resolve().then(() => this.writeNext()) };
    this.next.images.push({ id, bytes, data });
    await this.next.written;
    this.readers.set(id, reader);
    return id;
  }

  /** Hands the image to its reader, unless it was forgotten meanwhile. Returns why, if it is lost. */
  async read(id: number): Promise<ArrayViewError | undefined> {
    const images = await this.segments.read([id]);
    for (const image of images) this.readers.get(image.id)?.(image.data);
    if (!this.readers.has(id) || images.some((image) => image.id === id)) return undefined;
    const why = this.segments.damaged.get(id)?.message ?? `${this.disk.pathOf(`${PREFIX}-*`)} lacks a block`;
    this.forget(id);
    this.isSuspect = true;
    this.onLoss();
    return new ArrayViewError("unavailable", `what was spilled cannot be read back, and will be recomputed: ${why}`);
  }

  forget(id: number): void {
    this.readers.delete(id);
    this.segments.forget(id);
  }

  async close(): Promise<void> {
    await this.segments.close();
    // The next start removes any that are left.
    if (this.lastId > 0) await this.removeFiles().catch(() => undefined);
  }

  private async writeNext(): Promise<void> {
    const images = this.next?.images ?? [];
    this.next = undefined;
    await this.segments.write([images], () => true);
    // One job may spill the same values many times over. A failure here loses nothing, and the next write meets it too.
    this.segments.compact().catch(() => undefined);
  }

  private async removeFiles(): Promise<void> {
    for (const name of await this.disk.list()) if (name.startsWith(`${PREFIX}-`)) await this.disk.remove(name);
  }
}
