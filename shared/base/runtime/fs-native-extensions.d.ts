// Pinned at 1.4.4, which ships no types: 1.6 crashes on Node.js 20.
declare module "fs-native-extensions" {
  /** Takes an exclusive lock that the system drops when the file is closed or the process ends. */
  export function tryLock(fd: number, options?: { shared: boolean }): boolean;
}
