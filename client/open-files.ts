import { lstat, readdir, readlink, realpath } from "node:fs/promises";

/**
 * Those of `paths` that some process has open for writing, as far as the system tells: on Linux, of this user's
 * processes. There a descriptor is a link under /proc, whose own permissions are those with which the file was opened.
 */
export async function openForWriting(paths: readonly string[]): Promise<Set<string>> {
  const found = new Set<string>();
  if (paths.length === 0) return found;
  const byTarget = new Map<string, string>();
  for (const path of paths) byTarget.set(await realpath(path).catch(() => path), path);
  const list = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  for (const pid of (await list("/proc")).filter((name) => /^\d+$/.test(name))) {
    const check = async (descriptor: string): Promise<void> => {
      const link = `/proc/${pid}/fd/${descriptor}`;
      const path = byTarget.get(await readlink(link));
      if (path !== undefined && (await lstat(link)).mode & 0o200) found.add(path);
    };
    // Descriptors close while they are looked at.
    await Promise.allSettled((await list(`/proc/${pid}/fd`)).map(check));
  }
  return found;
}
