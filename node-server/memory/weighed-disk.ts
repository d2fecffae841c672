import type { Disk } from "../../shared/base/runtime/disk.ts";
import type { Budget } from "./budget.ts";

/** Compacting and scrubbing make garbage outside any job, so the process is also weighed at each read and write. */
export function weighedDisk(disk: Disk, budget: Budget): Disk {
  return {
    ...disk,
    async open(name) {
      const file = await disk.open(name);
      return {
        ...file,
        read(offset, length) {
          budget.weigh();
          return file.read(offset, length);
        },
        write(offset, parts) {
          budget.weigh();
          return file.write(offset, parts);
        },
      };
    },
  };
}
