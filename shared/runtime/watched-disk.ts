import type { Clock } from "./clock.ts";
import type { Disk } from "./disk.ts";

/** A disk that knows how long its oldest call has been under way. */
export function watchedDisk(disk: Disk, clock: Clock): Disk & { longestWaitMs(): number } {
  /** Oldest first. */
  const calls = new Set<{ readonly startMs: number }>();
  const watch = <T>(work: Promise<T>): Promise<T> => {
    const call = { startMs: clock.now() };
    calls.add(call);
    return work.finally(() => calls.delete(call));
  };
  return {
    pathOf: disk.pathOf,
    list: () => watch(disk.list()),
    rename: (from, to) => watch(disk.rename(from, to)),
    remove: (name) => watch(disk.remove(name)),
    async open(name) {
      const file = await watch(disk.open(name));
      return {
        size: () => watch(file.size()),
        read: (offset, length) => watch(file.read(offset, length)),
        write: (offset, parts) => watch(file.write(offset, parts)),
        truncate: (size) => watch(file.truncate(size)),
        sync: () => watch(file.sync()),
        close: () => watch(file.close()),
      };
    },
    longestWaitMs() {
      const [oldest] = calls;
      return oldest ? clock.now() - oldest.startMs : 0;
    },
  };
}
