import { ArrayViewError } from "../../shared/base/errors.ts";
import { RecordFile } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";
import { commitFromJson, commitToJson } from "./commit-json.ts";
import { isDueForSnapshot, type OpenLog } from "./log.ts";
import type { Commit } from "./model.ts";

export const CATALOG_FILE = "catalog";
const NEXT_FILE = "catalog-next";

const encode = (commit: Commit): Uint8Array => Buffer.from(commitToJson(commit));

/** The embedded catalog: a file with one JSON record for each commit. The folder's lock keeps other writers out. */
export function fileLog(disk: Disk): OpenLog {
  return async (replay) => {
    let file = await RecordFile.open(disk, CATALOG_FILE);
    // JSON has no zero bytes, so a run of them is a part of the last commit that a power cut kept from the disk.
    const isTorn = (payload: Uint8Array): boolean => Buffer.from(payload).includes("\0\0") || payload.at(-1) === 0;
    const { places, damage } = await file.recover(isTorn);
    if (damage) throw damage;
    for (const place of places) replay(commitFromJson(Buffer.from(await file.read(place)).toString()));
    const doubt = new ArrayViewError("unavailable", `${file.path} could not be written; mend the disk and start again`);
    let snapshotBytes = 0;
    let swapFailed = false;

    return {
      async append(commit) {
        await file.append([encode(commit)]);
      },
      get failure() {
        return swapFailed || file.isInDoubt ? doubt : undefined;
      },
      async compact(snapshot) {
        // A new file has the current format, which an earlier release refuses. It would misread the latest commits.
        if (!file.hasOldFormat && !isDueForSnapshot(file.size, snapshotBytes)) return;
        await RecordFile.write(disk, NEXT_FILE, Array.from(snapshot(), encode));
        try {
          await file.close();
          await disk.rename(NEXT_FILE, CATALOG_FILE);
          file = await RecordFile.open(disk, CATALOG_FILE);
        } catch (error) {
          swapFailed = true;
          throw error;
        }
        snapshotBytes = file.size;
      },
      close: () => file.close(),
    };
  };
}
