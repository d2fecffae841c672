import { RecordFile } from "../../shared/base/files/record-file.ts";
import { type Disk, unsynced } from "../../shared/base/runtime/disk.ts";
import { Queue } from "../../shared/base/runtime/queue.ts";

const FILE_NAME = "witness";
const MOST_BYTES = 16_384;

/**
 * The `lastJob` of the last commit that the node has heard of. A catalog that has lost its end looks like one whose
 * last write was torn, and would have the nodes delete acknowledged batches; this tells the two apart.
 * An earlier one is still true, so the file is never synced, and its failures are ignored.
 */
export class Witness {
  lastJob = 0;
  private file?: RecordFile;
  private readonly writes = new Queue();

  private constructor(private readonly disk: Disk) {}

  static async open(disk: Disk): Promise<Witness> {
    const witness = new Witness(unsynced(disk));
    witness.lastJob = (await RecordFile.readJson<number>(witness.disk, FILE_NAME).catch(() => 0)) ?? 0;
    return witness;
  }

  saw(job: number): void {
    if (job <= this.lastJob) return;
    this.lastJob = job;
    if (this.writes.length < 2) this.writes.run(() => this.write().catch(() => this.closeFile()));
  }

  close(): Promise<void> {
    return this.writes.run(() => this.closeFile());
  }

  private async write(): Promise<void> {
    if (!this.file || this.file.size > MOST_BYTES) {
      await this.closeFile();
      await this.disk.remove(FILE_NAME);
      this.file = await RecordFile.open(this.disk, FILE_NAME);
    }
    await this.file.append([Buffer.from(JSON.stringify(this.lastJob))]);
  }

  private async closeFile(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }
}
