import { type Disk, unsynced } from "../runtime/disk.ts";
import { RecordFile } from "./record-file.ts";

/**
 * The names and sizes that some files had of late. Gaps in their numbers are usual, so nothing else could name one
 * that has gone. Only a message depends on it, so it is never synced, and its own failures are ignored.
 */
export class FileList {
  constructor(
    private readonly disk: Disk,
    private readonly name: string,
  ) {}

  async save(sizes: ReadonlyMap<string, number>): Promise<void> {
    const record = Buffer.from(JSON.stringify([...sizes]));
    await RecordFile.write(unsynced(this.disk), this.name, [record]).catch(() => undefined);
  }

  /** In words, the files that are gone or have shrunk, if any have. */
  async faultIn(sizes: ReadonlyMap<string, number>): Promise<string | undefined> {
    const listed = await RecordFile.readJson<[string, number][]>(this.disk, this.name).catch(() => []);
    const faults = (listed ?? []).flatMap(([name, size]) =>
      (sizes.get(name) ?? -1) < size ? `${this.disk.pathOf(name)} is ${sizes.has(name) ? "cut short" : "missing"}` : [],
    );
    return faults.join(", ") || undefined;
  }
}
