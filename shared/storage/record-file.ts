/**
 * The one kind of file that arrayview stores: a header with the format version, then checksummed records.
 *
 *     header   "arrayview\n", two zero bytes, u32 format version
 *     record   u32 length, u32 CRC-32 of the payload, u32 zero, u32 CRC-32 of those twelve bytes, the payload
 *
 * Numbers are little-endian.
 */
import { crc32 } from "node:zlib";
import { ArrayViewError, fail, messageOf } from "../errors.ts";
import type { Disk, DiskFile } from "../runtime/disk.ts";

const FORMAT_VERSION = 2;

const MAGIC = Buffer.from("arrayview\n\0\0");
const HEADER_BYTES = 16;

/** Where a record's payload lies, and what it should add up to. */
export interface RecordPlace {
  readonly offset: number;
  readonly length: number;
  readonly checksum: number;
}

export class RecordFile {
  /** Set once a failed write could not be undone. What the file holds is then unknown until it is opened again. */
  private broken?: ArrayViewError;

  private constructor(
    readonly path: string,
    private readonly file: DiskFile,
    public size: number,
  ) {}

  static async open(disk: Disk, name: string): Promise<RecordFile> {
    const path = disk.pathOf(name);
    const file = await disk.open(name);
    const header = Buffer.from(await file.read(0, HEADER_BYTES));
    if (header.length < HEADER_BYTES) {
      const fresh = Buffer.concat([MAGIC], HEADER_BYTES);
      fresh.writeUInt32LE(FORMAT_VERSION, MAGIC.length);
      await file.write(0, [fresh]);
      await file.sync();
    } else if (!header.subarray(0, MAGIC.length).equals(MAGIC)) {
      fail("corrupt", `${path} is not an arrayview file`);
    } else if (header.readUInt32LE(MAGIC.length) !== FORMAT_VERSION) {
      const version = header.readUInt32LE(MAGIC.length);
      const cure = version > FORMAT_VERSION ? "upgrade arrayview" : "no release wrote it, so load the data again";
      fail("corrupt", `${path} has format ${version}, and this release reads format ${FORMAT_VERSION}; ${cure}`);
    }
    return new RecordFile(path, file, await file.size());
  }

  /**
   * Lists the records, and cuts off a last one that a crash left unfinished: too short, or failing its checksum
   * in a way that `isTorn` knows. Any other damage is an error, now or when the record is read.
   */
  async recover(isTorn?: (payload: Uint8Array) => boolean): Promise<RecordPlace[]> {
    const places: RecordPlace[] = [];
    let offset = HEADER_BYTES;
    while (offset + HEADER_BYTES <= this.size) {
      const header = Buffer.from(await this.file.read(offset, HEADER_BYTES));
      if (header.readUInt32LE(12) !== crc32(header.subarray(0, 12))) {
        // After a power cut a file can be longer than what reached the disk. The rest reads as zeros.
        if ((await this.file.read(offset, this.size - offset)).every((byte) => byte === 0)) break;
        fail("corrupt", `${this.path} is damaged at byte ${offset}`);
      }
      const place = { offset: offset + HEADER_BYTES, length: header.readUInt32LE(0), checksum: header.readUInt32LE(4) };
      if (place.offset + place.length > this.size) break;
      if (isTorn && place.offset + place.length === this.size) {
        const payload = await this.file.read(place.offset, place.length);
        if (crc32(payload) !== place.checksum && isTorn(payload)) break;
      }
      places.push(place);
      offset = place.offset + place.length;
    }
    if (offset < this.size) await this.file.truncate(offset);
    this.size = offset;
    return places;
  }

  async read({ offset, length, checksum }: RecordPlace): Promise<Uint8Array> {
    const payload = await this.file.read(offset, length);
    return crc32(payload) === checksum
      ? payload
      : fail("corrupt", `${this.path} is damaged: the record at byte ${offset} fails its checksum`);
  }

  /** Adds records with one write and one sync. On failure none is added. Only one call may run at a time. */
  async append(payloads: readonly Uint8Array[]): Promise<RecordPlace[]> {
    if (this.broken) throw this.broken;
    const parts: Uint8Array[] = [];
    let end = this.size;
    const places = payloads.map((payload) => {
      const place = { offset: end + HEADER_BYTES, length: payload.length, checksum: crc32(payload) };
      const header = Buffer.alloc(HEADER_BYTES);
      header.writeUInt32LE(place.length, 0);
      header.writeUInt32LE(place.checksum, 4);
      header.writeUInt32LE(crc32(header.subarray(0, 12)), 12);
      parts.push(header, payload);
      end = place.offset + place.length;
      return place;
    });
    try {
      await this.file.write(this.size, parts);
      await this.file.sync();
    } catch (cause) {
      throw await this.undoWrite(cause);
    }
    this.size = end;
    return places;
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private async undoWrite(cause: unknown): Promise<ArrayViewError> {
    const error = new ArrayViewError("unavailable", `cannot write ${this.path}: ${messageOf(cause)}`, { cause });
    try {
      await this.file.truncate(this.size);
      await this.file.sync();
    } catch {
      this.broken = error;
    }
    return error;
  }

  /** Whether a failed `append` may have left its records behind. */
  get isInDoubt(): boolean {
    return this.broken !== undefined;
  }
}
