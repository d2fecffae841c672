import { messageOf } from "../base/errors.ts";
import type { Disk, DiskFile, Space } from "../base/runtime/disk.ts";
import type { Environment } from "./environment.ts";
import type { Vitals } from "./protocol/vitals.ts";

const SPACE_INTERVAL_MS = 400;

/** Measures a process's use of the processor, and of the disk that it reaches through `disk`. */
export class Gauges {
  readonly disk: Disk;
  private readonly writes = { syncs: 0, syncMs: 0, diskFaults: 0 };
  private diskFault?: string;
  private space?: Space;
  private spaceDueMs = -Infinity;

  constructor(private readonly environment: Pick<Environment, "disk" | "clock" | "logbook">) {
    const { disk } = environment;
    this.disk = { ...disk, open: async (name) => this.measured(await this.watched(disk.open(name))) };
  }

  /** The arguments are the figures that only a node has: those of its cache, its files and its calls to the disk. */
  read({ evictedBytes, missedBytes } = { evictedBytes: 0, missedBytes: 0 }, storedBytes = 0, diskWaitMs = 0): Vitals {
    const { clock, logbook } = this.environment;
    this.askForSpace();
    const processor = { cpuMs: clock.cpuMs(), busyMs: clock.busyMs?.() ?? 0 };
    return {
      ...this.space,
      startDateMs: logbook.startDateMs,
      counters: { ...processor, ...this.writes, evictedBytes, missedBytes },
      storedBytes,
      diskWaitMs,
      diskFault: this.diskFault,
    };
  }

  /** The answer is for a later reading, and a disk that hangs is asked only once. */
  private askForSpace(): void {
    const { clock, disk } = this.environment;
    if (!disk.space || clock.now() < this.spaceDueMs) return;
    const dueMs = clock.now() + SPACE_INTERVAL_MS;
    this.spaceDueMs = Infinity;
    disk
      .space()
      .catch(() => undefined)
      .then((space) => ([this.space, this.spaceDueMs] = [space, dueMs]));
  }

  private measured(file: DiskFile): DiskFile {
    const { clock } = this.environment;
    return {
      ...file,
      write: (offset, parts) => this.watched(file.write(offset, parts)),
      sync: async () => {
        const startMs = clock.now();
        await this.watched(file.sync());
        this.writes.syncs++;
        this.writes.syncMs += clock.now() - startMs;
      },
    };
  }

  private watched<T>(call: Promise<T>): Promise<T> {
    call.catch((error) => {
      this.writes.diskFaults++;
      this.diskFault = messageOf(error);
    });
    return call;
  }
}
