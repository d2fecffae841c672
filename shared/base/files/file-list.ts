import { type Disk, unsynced } from "../runtime/disk.ts";
import { RecordFile } from "./record-file.ts";

/**
 * A saved list of some files' recent names and sizes. Gaps in the files' numbers are usual, so only this list can name
 * a file that has gone. It serves nothing but an error message, so it is never synced, and its own failures are
 * ignored.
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
