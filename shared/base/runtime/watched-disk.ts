import { fail, messageOf } from "../errors.ts";
import type { Clock } from "./clock.ts";
import type { Disk } from "./disk.ts";

export interface Wait {
  readonly ms: number;
  /** Such as "sync of /data/n1/runs-000000001". */
  readonly call: string;
}

/** A disk that knows which of its calls has been under way the longest. */
export function watchedDisk(disk: Disk, clock: Clock): Disk & { longestWait(): Wait | undefined } {
  /** Oldest first. */
  const calls = new Set<{ readonly startMs: number; readonly kind: string; readonly name: string }>();
  const watch = <T>(kind: string, name: string, work: Promise<T>): Promise<T> => {
    const call = { startMs: clock.now(), kind, name };
    calls.add(call);
    return work.finally(() => calls.delete(call));
  };
  /**
   * Watches a call on the folder, and puts its failure into words. A file's failures are worded by its reader or
   * writer.
   */
  const inFolder = <T>(kind: string, name: string, work: Promise<T>): Promise<T> =>
    watch(kind, name, work).catch((error) =>
      fail("unavailable", `the ${kind} of ${disk.pathOf(name)} failed: ${messageOf(error)}`),
    );
  return {
    pathOf: disk.pathOf,
    list: () => inFolder("listing", "", disk.list()),
    rename: (from, to) => inFolder("renaming", from, disk.rename(from, to)),
    remove: (name) => inFolder("removal", name, disk.remove(name)),
    async open(name) {
      const file = await watch("opening", name, disk.open(name));
      return {
        size: () => watch("sizing", name, file.size()),
        read: (offset, length) => watch("read", name, file.read(offset, length)),
        write: (offset, parts) => watch("write", name, file.write(offset, parts)),
        truncate: (size) => watch("truncation", name, file.truncate(size)),
        sync: () => watch("sync", name, file.sync()),
        close: () => watch("closing", name, file.close()),
      };
    },
    longestWait() {
      const [oldest] = calls;
      return oldest && { ms: clock.now() - oldest.startMs, call: `${oldest.kind} of ${disk.pathOf(oldest.name)}` };
    },
  };
}
