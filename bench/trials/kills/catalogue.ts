import type { Session } from "../../../client/session.ts";
import { Fingerprint } from "../../workloads/fingerprint.ts";
import { createQuakes, QUAKE_COLUMNS, type Quake, rowOf } from "../../workloads/quake-model.ts";
import { type Batch, sendBatch } from "../load.ts";
import type { Script } from "../workload.ts";

const QUERY = "SELECT COUNT(*), SUM(cnt) FROM catalogue_near";
const EVERY_BATCHES = 20;
const ROWS_REVISED = 20;

/**
 * Loads the whole catalogue and its view, so that losing a node leaves much to restore. Returns a function that adds to
 * a script a reader of that view, and batches that revise magnitudes all over it, as those need its lost chunks. No
 * count changes.
 */
export async function loadCatalogue(session: Session, quakes: readonly Quake[]): Promise<(script: Script) => Script> {
  const { array, view } = createQuakes("catalogue");
  const upsert = { array: "catalogue", mode: "upsert", columns: QUAKE_COLUMNS } as const;
  const batchOf = (rows: readonly Quake[]): Batch => ({ ...upsert, rows: rows.map(rowOf) });
  await session.sql(array);
  await sendBatch(session, batchOf(quakes), "all");
  await session.sql(view);
  const answer = Fingerprint.of((await session.sql(QUERY)).rows);
  const sample = quakes.filter((_, i) => i % Math.ceil(quakes.length / ROWS_REVISED) === 0);
  return (script) => ({
    answers: () => new Map([...script.answers(), [QUERY, answer]]),
    *batches(isEnough) {
      let count = 0;
      for (const batch of script.batches(isEnough)) {
        yield batch;
        if (++count % EVERY_BATCHES > 0) continue;
        yield batchOf(sample.map((quake) => ({ ...quake, mag: quake.mag + (count % 7) / 100 })));
      }
    },
  });
}
