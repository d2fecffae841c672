import { RecordFile } from "../../shared/base/files/record-file.ts";
import { type Disk, unsynced } from "../../shared/base/runtime/disk.ts";

const PREFIX = "spool-";

export interface SpoolFile {
  readonly file: RecordFile;
  remove(): Promise<void>;
}

/** Files for batches on their way in, and changes on their way out. None is of use after a restart, so they are never synced. */
export class Spool {
  private count = 0;

  constructor(private readonly disk: Disk) {}

  /** Removes what an earlier process left. */
  async clear(): Promise<void> {
    for (const name of await this.disk.list()) if (name.startsWith(PREFIX)) await this.disk.remove(name);
  }

  async open(): Promise<SpoolFile> {
    const { disk } = this;
    const name = `${PREFIX}${++this.count}`;
    const file = await RecordFile.open(unsynced(disk), name);
    return { file, remove: () => file.close().then(() => disk.remove(name)) };
  }
}
