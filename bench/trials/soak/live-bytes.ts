import { sumOf } from "../../../shared/base/collections.ts";
import { bytesOfFiles } from "../../harness/cluster.ts";
import { until } from "../../harness/trial.ts";
import type { Supervised } from "../supervised.ts";
import { HISTORY_ROWS_PER_BATCH } from "./churn.ts";

const HISTORY_VERSIONS = 100;
/** Four columns of 8 bytes. */
const ROW_BYTES = 32;
const STEADY_MS = 2000;

/**
 * What the disks must hold after so many batches: each copy of the array, its keys and its history, and one checkpoint
 * of the views. It is to be called just after the load, as later the database's own figures count dead rows too.
 */
export async function measureLiveBytes({ session, folder }: Supervised): Promise<(batches: number) => number> {
  let checkpoints = { bytes: 0, sinceMs: 0 };
  await until("the views are checkpointed", () => {
    const bytes = bytesOfFiles(folder, /^views-/);
    if (bytes !== checkpoints.bytes) checkpoints = { bytes, sinceMs: performance.now() };
    return bytes > 0 && performance.now() - checkpoints.sinceMs > STEADY_MS;
  });
  const { arrays, replicas } = await session.status();
  const arrayBytes = sumOf(arrays, ({ bytes }) => bytes);
  return (batches) =>
    checkpoints.bytes +
    replicas * (arrayBytes + Math.min(batches, HISTORY_VERSIONS) * HISTORY_ROWS_PER_BATCH * ROW_BYTES);
}
