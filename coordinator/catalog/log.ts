import type { Disk } from "../../shared/runtime/disk.ts";
import { RecordFile } from "../../shared/storage/record-file.ts";
import type { Commit } from "./model.ts";

/** Where commits become durable. One call runs at a time. */
export interface CatalogLog {
  /** Durable on return. If it throws the commit did not happen, unless `isInDoubt`. */
  append(commit: Commit): Promise<void>;
  /** Whether a failed `append` may still have happened. Only a restart can tell. */
  readonly isInDoubt: boolean;
  /** Replaces the commits so far with `snapshot`, if they have grown enough for that to pay. */
  compact(snapshot: () => Iterable<Commit>): Promise<void>;
  close(): Promise<void>;
}

const FILE_NAME = "catalog";
const NEXT_FILE_NAME = "catalog-next";
const LEAST_COMPACTED_BYTES = 4 * 2 ** 20;

/** Opens the embedded catalog, a file with one JSON record for each commit, and replays it. */
export async function openCatalogLog(disk: Disk, replay: (commit: Commit) => void): Promise<CatalogLog> {
  let file = await RecordFile.open(disk, FILE_NAME);
  // JSON has no zero bytes, so a run of them is a part of the last commit that a power cut kept from the disk.
  const isTorn = (payload: Uint8Array): boolean => Buffer.from(payload).includes("\0\0") || payload.at(-1) === 0;
  for (const place of await file.recover(isTorn)) replay(JSON.parse(Buffer.from(await file.read(place)).toString()));
  let compactedBytes = 0;
  let swapping = false;
  const encode = (commit: Commit): Uint8Array => Buffer.from(JSON.stringify(commit));

  return {
    async append(commit) {
      await file.append([encode(commit)]);
    },
    get isInDoubt() {
      return swapping || file.isInDoubt;
    },
    async compact(snapshot) {
      if (swapping || file.isInDoubt || file.size < Math.max(LEAST_COMPACTED_BYTES, 3 * compactedBytes)) return;
      await disk.remove(NEXT_FILE_NAME);
      const next = await RecordFile.open(disk, NEXT_FILE_NAME);
      await next.append(Array.from(snapshot(), encode)).finally(() => next.close());
      swapping = true;
      await file.close();
      await disk.rename(NEXT_FILE_NAME, FILE_NAME);
      file = await RecordFile.open(disk, FILE_NAME);
      compactedBytes = file.size;
      swapping = false;
    },
    close: () => file.close(),
  };
}
