import type { Clock } from "./clock.ts";
import type { Disk } from "./disk.ts";

/** A disk that knows how long its oldest read, write or sync has been under way. */
export function watchedDisk(disk: Disk, clock: Clock): Disk & { longestWaitMs(): number } {
  /** Oldest first. */
  const calls = new Set<{ readonly startMs: number }>();
  const watch = <T>(work: Promise<T>): Promise<T> => {
    const call = { startMs: clock.now() };
    calls.add(call);
    return work.finally(() => calls.delete(call));
  };
  return {
    ...disk,
    async open(name) {
      const file = await watch(disk.open(name));
      return {
        ...file,
        read: (offset, length) => watch(file.read(offset, length)),
        write: (offset, parts) => watch(file.write(offset, parts)),
        sync: () => watch(file.sync()),
      };
    },
    longestWaitMs() {
      const [oldest] = calls;
      return oldest ? clock.now() - oldest.startMs : 0;
    },
  };
}
