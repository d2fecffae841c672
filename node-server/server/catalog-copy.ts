import { inGroups } from "../../shared/base/collections.ts";
import { fail, must } from "../../shared/base/errors.ts";
import { isTornText, RecordFile, type RecordPlace } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";
import { Queue } from "../../shared/base/runtime/queue.ts";
import type { CatalogCopyApi, CopyRecord, CopyWrite } from "../../shared/wire/protocol/catalog-copy.ts";
import type { Handlers } from "../../shared/wire/transport/rpc.ts";

const COPY_FILE = "catalog-copy";
const NEXT_FILE = "catalog-copy-next";
/** A copy asks to be replaced once it is this large, and twice what it began as. */
const LEAST_REPLACED_BYTES = 2 ** 20;
const BYTES_PER_READ = 2 ** 22;
const LINE_FEED = 0x0a;

/** A file and what it holds. A record is the line `after floor`, and then its own lines. */
interface Contents {
  readonly file: RecordFile;
  readonly places: RecordPlace[];
  readonly firstBytes: number;
  last: Pick<CopyRecord, "after" | "floor">;
}

/** A node's copy of the catalog. The node never looks inside it, and one that is damaged counts as none. */
export class CatalogCopy {
  private contents?: Contents;
  private next?: RecordFile;
  private readonly calls = new Queue();

  constructor(
    private readonly disk: Disk,
    /** Called if a write that failed may have happened all the same. */
    private readonly onDoubt: () => void,
  ) {}

  get floor(): number | undefined {
    return this.contents?.last.floor;
  }

  readonly handlers: Handlers<CatalogCopyApi> = {
    extendCatalog: (write) => this.calls.run(() => this.extend(write)),
    replaceCatalog: (write) => this.calls.run(() => this.replace(write)),
    readCatalog: (from) => this.calls.run(() => this.read(from)),
  };

  /** Finds the copy on the disk, unless it has it. A read that failed may succeed later. */
  open(): Promise<void> {
    return this.calls.run(() => this.load().catch(() => undefined));
  }

  remove(): Promise<void> {
    return this.calls.run(async () => {
      await this.closeFiles();
      if ((await this.disk.list()).includes(COPY_FILE)) await this.disk.remove(COPY_FILE);
    });
  }

  close(): Promise<void> {
    return this.calls.run(() => this.closeFiles());
  }

  private async extend({ record, attempt }: CopyWrite): Promise<boolean> {
    const { contents } = this;
    const { after, floor } = record;
    this.checkAttempt(attempt);
    if (!contents || (after !== contents.last.floor && after !== contents.last.after)) return false;
    if (after !== floor && contents.file.size > Math.max(LEAST_REPLACED_BYTES, 2 * contents.firstBytes)) return false;
    try {
      contents.places.push(...(await contents.file.append([bytesOf(record)])));
    } catch (error) {
      if (contents.file.isInDoubt) await this.closeFiles().finally(this.onDoubt);
      throw error;
    }
    contents.last = { after, floor };
    return true;
  }

  private async replace({
    record,
    attempt,
    isFirst,
    isLast,
  }: Parameters<CatalogCopyApi["replaceCatalog"]>[0]): Promise<void> {
    const { disk } = this;
    this.checkAttempt(attempt);
    if (isFirst) {
      await this.next?.close();
      this.next = undefined;
      await disk.remove(NEXT_FILE);
      this.next = await RecordFile.open(disk, NEXT_FILE);
    }
    await (this.next ?? fail("unavailable", "the node restarted")).append([bytesOf(record)]);
    if (!isLast) return;
    await this.closeFiles();
    await disk.rename(NEXT_FILE, COPY_FILE).finally(() => this.load());
    if (this.floor !== record.floor) fail("unavailable", `${disk.pathOf(COPY_FILE)} cannot be read back`);
  }

  private async read(from: number): Promise<CopyRecord[]> {
    const { file, places } = must(this.contents, "a copy of the catalog");
    const [own = []] = inGroups(places.slice(from), BYTES_PER_READ, ({ length }) => length);
    return Promise.all(own.map(async (place) => recordIn(await file.read(place))));
  }

  private async load(): Promise<void> {
    if (this.contents || !(await this.disk.list()).includes(COPY_FILE)) return;
    const file = await RecordFile.open(this.disk, COPY_FILE);
    try {
      const { places, damage } = await file.recover(isTornText);
      if (damage) throw damage;
      const { after, floor } = recordIn(await file.read(must(places.at(-1), "a record")));
      this.contents = { file, places, firstBytes: file.size, last: { after, floor } };
    } catch (error) {
      await file.close();
      throw error;
    }
  }

  private checkAttempt(attempt: number): void {
    if (attempt < (this.floor ?? 0)) fail("unavailable", "a node has the catalog of a later coordinator");
  }

  private async closeFiles(): Promise<void> {
    const files = [this.contents?.file, this.next];
    [this.contents, this.next] = [undefined, undefined];
    for (const file of files) await file?.close();
  }
}

function bytesOf({ after, floor, lines }: CopyRecord): Uint8Array {
  return Buffer.concat([Buffer.from(`${after} ${floor}\n`), lines]);
}

function recordIn(bytes: Uint8Array): CopyRecord {
  const end = bytes.indexOf(LINE_FEED);
  const [after, floor] = Buffer.from(bytes.subarray(0, end)).toString().split(" ").map(Number);
  return { after, floor, lines: bytes.subarray(end + 1) };
}
