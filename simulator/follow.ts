import { ok } from "node:assert/strict";
import { Watch } from "../coordinator/query/watch/watch.ts";
import type { Coordinator } from "../coordinator/server/coordinator.ts";
import { jsonRows } from "../formats/result-writers.ts";
import { asArrayViewError } from "../shared/base/errors.ts";
import type { Reading } from "./history.ts";
import type { Life } from "./time.ts";

/** Follows a view's changes from an earlier reading of it, for a while. Each commit mark gives one more reading. */
export async function follow(
  coordinator: Coordinator,
  life: Life,
  { relation, version: since, rows: first }: Reading,
  forMs: number,
  take: (reading: Reading) => void,
): Promise<void> {
  const watch = new Watch(coordinator.database, relation.name, { since, follow: true });
  const places = relation.columns.split(", ").map((column) => watch.fields.findIndex(({ name }) => name === column));
  const rows = [...first];
  const query = `the changes of ${relation.name} since version ${since}`;
  let isOver = false;
  life.sleep(forMs).then(() => {
    isOver = true;
    watch.close();
  });
  try {
    for await (const event of watch.events()) {
      if ("commit" in event) {
        take({ relation, query, version: event.version, rows: [...rows] });
        continue;
      }
      for (const all of jsonRows(watch.fields, event.table)) {
        const row = places.map((place) => all[place]);
        const at = rows.findIndex((other) => other.join() === row.join());
        ok(event.diff === 1 || at >= 0, `${query} take away ${row}, which was not there`);
        if (event.diff === 1) rows.push(row);
        else rows.splice(at, 1);
      }
    }
  } catch (error) {
    if (!isOver || asArrayViewError(error).code !== "unavailable") throw error;
  } finally {
    watch.close();
  }
}
