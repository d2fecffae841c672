import { ArrayViewError } from "../../shared/base/errors.ts";
import { isTornText, RecordFile } from "../../shared/base/files/record-file.ts";
import type { Disk } from "../../shared/base/runtime/disk.ts";
import { commitReader, linesOf } from "./commit-json.ts";
import { isDueForSnapshot, type OpenLog } from "./log.ts";

export const CATALOG_FILE = "catalog";
const NEXT_FILE = "catalog-next";

/** The embedded catalog: a file with a record for each line of a commit. The folder's lock keeps other writers out. */
export function fileLog(disk: Disk): OpenLog {
  return async (replay) => {
    let file = await RecordFile.open(disk, CATALOG_FILE);
    try {
      const { places, damage } = await file.recover(isTornText);
      if (damage) throw damage;
      const read = commitReader(replay);
      for (const place of places) read(Buffer.from(await file.read(place)).toString());
    } catch (error) {
      await file.close();
      throw error;
    }
    const doubt = new ArrayViewError("unavailable", `${file.path} could not be written; mend the disk and start again`);
    let snapshotBytes = 0;
    let swapFailed = false;

    return {
      async append(commit) {
        // Each is synced by itself, as only a last record may be torn.
        for (const line of linesOf([commit])) await file.append([Buffer.from(line)]);
      },
      get failure() {
        return swapFailed || file.isInDoubt ? doubt : undefined;
      },
      async compact(snapshot, always) {
        // A new file has the current format, which an earlier release refuses. It would misread the latest commits.
        if (!always && !file.hasOldFormat && !isDueForSnapshot(file.size, snapshotBytes)) return;
        await RecordFile.write(
          disk,
          NEXT_FILE,
          Array.from(linesOf(snapshot()), (line) => Buffer.from(line)),
        );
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
