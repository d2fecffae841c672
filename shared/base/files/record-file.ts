/**
 * The one kind of file that arrayview stores: a header with the format version, then checksummed records.
 *
 *     header   "arrayview\n", two zero bytes, u32 format version
 *     record   u32 length, u32 CRC-32 of the payload, u32 zero, u32 CRC-32 of those twelve bytes, the payload
 *
 * Numbers are little-endian.
 */
import { crc32 } from "@node-rs/crc32";
import { ArrayViewError, fail, messageOf } from "../errors.ts";
import type { Disk, DiskFile } from "../runtime/disk.ts";

export const FORMAT_VERSION = 5;
/** The oldest format that opens. It has the same records, with other payloads. */
const OLDEST_FORMAT = 4;

const MAGIC = Buffer.from("arrayview\n\0\0");
/** The size of the file's header, and of each record's. */
export const HEADER_BYTES = 16;
/** A power cut keeps or loses whole sectors, and one that is lost reads as zeros. */
const SECTOR_BYTES = 512;
const FILE_HEADER = Buffer.concat([MAGIC], HEADER_BYTES);
FILE_HEADER.writeUInt32LE(FORMAT_VERSION, MAGIC.length);

/** Where a record's payload lies, and the checksum that it should have. */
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
    readonly hasOldFormat: boolean,
  ) {}

  /** Makes the file if it is not there. */
  static async open(disk: Disk, name: string): Promise<RecordFile> {
    const path = disk.pathOf(name);
    let file: DiskFile | undefined;
    try {
      file = await disk.open(name);
      const header = Buffer.from(await file.read(0, HEADER_BYTES + 1));
      const isNew = header.length <= HEADER_BYTES && !header.equals(FILE_HEADER) && header.every(isZeroOrAsInHeader);
      if (isNew) await file.write(0, [FILE_HEADER]);
      else checkFileHeader(header, path);
      // What a process that was killed had written may not be on the disk yet, and we are about to rely on it.
      await file.sync();
      const hasOldFormat = !isNew && !header.subarray(0, HEADER_BYTES).equals(FILE_HEADER);
      return new RecordFile(path, file, await file.size(), hasOldFormat);
    } catch (error) {
      await file?.close();
      throw error instanceof ArrayViewError ? error : fail("unavailable", `cannot open ${path}: ${messageOf(error)}`);
    }
  }

  /** A file's last record, as JSON. Undefined if it has none. */
  static async readJson<T>(disk: Disk, name: string): Promise<T | undefined> {
    const file = await RecordFile.open(disk, name);
    try {
      const last = (await file.recover()).places.at(-1);
      return last && JSON.parse(Buffer.from(await file.read(last)).toString());
    } finally {
      await file.close();
    }
  }

  /** Writes a file anew, to be renamed once it is whole. */
  static async write(disk: Disk, name: string, payloads: readonly Uint8Array[]): Promise<void> {
    await disk.remove(name);
    const file = await RecordFile.open(disk, name);
    await file.append(payloads).finally(() => file.close());
  }

  /**
   * Lists the records, and cuts off a last one that a crash left unfinished: too short, or failing its checksum
   * in a way that `isTorn` knows. Other damage to a header hides the records from there on, and is returned.
   */
  async recover(
    isTorn?: (payload: Uint8Array) => boolean,
  ): Promise<{ places: RecordPlace[]; damage?: ArrayViewError }> {
    const places: RecordPlace[] = [];
    let offset = HEADER_BYTES;
    while (offset + HEADER_BYTES <= this.size) {
      const place = placeIn(await this.bytesAt(offset, HEADER_BYTES), 0, offset);
      if (!place && isTornTail(await this.bytesAt(offset, this.size - offset), offset)) break;
      if (!place) return { places, damage: new ArrayViewError("corrupt", `${this.path} is damaged at byte ${offset}`) };
      if (place.offset + place.length > this.size) break;
      if (isTorn && place.offset + place.length === this.size) {
        const payload = await this.bytesAt(place.offset, place.length);
        if (crc32(payload) !== place.checksum && isTorn(payload)) break;
      }
      places.push(place);
      offset = place.offset + place.length;
    }
    const isCut = offset < this.size;
    this.size = offset;
    if (isCut)
      await this.cutBack().catch((error) => fail("unavailable", `cannot write ${this.path}: ${messageOf(error)}`));
    return { places };
  }

  async read({ offset, length, checksum }: RecordPlace): Promise<Uint8Array> {
    const payload = await this.bytesAt(offset, length);
    return crc32(payload) === checksum
      ? payload
      : fail("corrupt", `${this.path} is damaged: the record at byte ${offset} fails its checksum`);
  }

  /** Fails unless `recover` would still find the record, as far as its own header and the file's decide that. */
  async checkHeaders({ offset }: RecordPlace): Promise<void> {
    const start = offset - HEADER_BYTES;
    if (start === HEADER_BYTES) checkFileHeader(await this.bytesAt(0, HEADER_BYTES), this.path);
    if (!placeIn(await this.bytesAt(start, HEADER_BYTES), 0, start))
      fail("corrupt", `${this.path} is damaged at byte ${start}`);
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
      const error = new ArrayViewError("unavailable", `cannot write ${this.path}: ${messageOf(cause)}`, { cause });
      await this.cutBack().catch(() => (this.broken = error));
      throw error;
    }
    this.size = end;
    return places;
  }

  close(): Promise<void> {
    return this.file.close();
  }

  /** Nothing checks these. */
  async bytesAt(offset: number, length: number): Promise<Buffer> {
    const bytes = await this.file
      .read(offset, length)
      .catch((error) => fail("corrupt", `${this.path} cannot be read at byte ${offset}: ${messageOf(error)}`));
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  private async cutBack(): Promise<void> {
    await this.file.truncate(this.size);
    await this.file.sync();
  }

  /** Whether a failed `append` may have left its records behind. */
  get isInDoubt(): boolean {
    return this.broken !== undefined;
  }
}

/** Text has no zero bytes, so a run of them is a part of the last record that a power cut kept from the disk. */
export function isTornText(payload: Uint8Array): boolean {
  return Buffer.from(payload).includes("\0\0") || payload.at(-1) === 0;
}

function isZeroOrAsInHeader(byte: number, at: number): boolean {
  return byte === 0 || byte === FILE_HEADER[at];
}

function checkFileHeader(header: Buffer, path: string): void {
  if (header.length < HEADER_BYTES || !header.subarray(0, MAGIC.length).equals(MAGIC))
    fail("corrupt", `${path} is not an arrayview file`);
  const version = header.readUInt32LE(MAGIC.length);
  if (version >= OLDEST_FORMAT && version <= FORMAT_VERSION) return;
  const cure = version > FORMAT_VERSION ? "upgrade arrayview" : "no release wrote it, so load the data again";
  fail(
    "corrupt",
    `${path} has format ${version}, and this release reads formats ${OLDEST_FORMAT} to ${FORMAT_VERSION}; ${cure}`,
  );
}

/**
 * The record whose header is at `at` in `bytes`, which begin at `start` in the file. Undefined if that is no header.
 */
function placeIn(bytes: Buffer, at: number, start: number): RecordPlace | undefined {
  if (at + HEADER_BYTES > bytes.length || bytes.readUInt32LE(at + 8) !== 0) return undefined;
  const checksum = bytes.readUInt32LE(at + 12);
  // Twelve zeros never have the checksum zero. Computing it is skipped, as a torn file may hold millions of zeros.
  const isBlank = checksum === 0 && bytes.readUInt32LE(at) === 0;
  if (isBlank || checksum !== crc32(bytes.subarray(at, at + 12))) return undefined;
  return { offset: start + at + HEADER_BYTES, length: bytes.readUInt32LE(at), checksum: bytes.readUInt32LE(at + 4) };
}

/**
 * Whether `tail`, the rest of a file from a bad header at `start`, looks like a write that a power cut tore: a sector
 * under that header is all zeros, and no valid header follows.
 */
function isTornTail(tail: Buffer, start: number): boolean {
  const border = SECTOR_BYTES - (start % SECTOR_BYTES);
  const sectors = [tail.subarray(0, border)];
  if (border < HEADER_BYTES) sectors.push(tail.subarray(border, border + SECTOR_BYTES));
  if (!sectors.some((sector) => sector.every((byte) => byte === 0))) return false;
  for (let at = 0; at < tail.length; at++) if (placeIn(tail, at, start)) return false;
  return true;
}
