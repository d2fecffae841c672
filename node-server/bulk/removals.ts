import { constantColumn } from "../../shared/data/columns/column.ts";
import { packedTableOf } from "../../shared/data/columns/encoding.ts";
import { NO_ROWS } from "../../shared/data/columns/rows.ts";
import { coordinatesOf, sliceRows, type Table } from "../../shared/data/columns/table.ts";
import { boxAround } from "../../shared/data/geometry/box.ts";
import { arrayProbes } from "../../shared/data/key-directory.ts";
import { Op } from "../../shared/data/net-effect.ts";
import { type ArraySchema, fieldsOf, identityColumns } from "../../shared/data/schema.ts";
import type { StagedRows } from "../../shared/wire/protocol/bulk.ts";
import type { HeldChange } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { Run, type RunStore } from "../storage/index.ts";
import { loadOf } from "./load.ts";
import type { StoredChunk } from "./stored-chunk.ts";

/** Writes runs of tombstones for the rows that the chunks lose, and keeps a copy of those rows. */
export async function storeRemovals(
  chunks: Iterable<StoredChunk>,
  changeRows: number,
  nextId: () => number,
  runs: RunStore,
  job: Job,
): Promise<HeldChange[]> {
  const { plan, runOrder, staging } = loadOf(job).deal;
  const changes: HeldChange[] = [];
  for (const chunk of chunks) {
    for await (const { table, places } of chunk.removed(changeRows)) {
      const [run, copy] = [Run.of(nextId(), sliceRows(table, 0, 0), places), Run.of(nextId(), table, NO_ROWS)];
      if (plan.into === "directory") staging.keepStaged(copy.id, deletesOf(plan.schema, table));
      await runs.persist(plan.into === "directory" ? [[run]] : [[run], [copy]], job);
      const bounds = boxAround(coordinatesOf(table, runOrder.rank));
      changes.push({
        chunk: chunk.asked.id,
        home: job.self,
        run: run.summary,
        bounds,
        copy: { run: copy.id, bytes: copy.bytes },
      });
      await job.pause();
    }
  }
  return changes;
}

/** The rows of a batch that would delete those to which a directory's `entries` lead. */
function deletesOf(schema: ArraySchema, entries: Table): StagedRows {
  const { columns: known, length } = arrayProbes(schema, entries);
  const places = [...schema.dimensions.keys(), ...identityColumns(schema)];
  const columns = fieldsOf(schema).map(({ type }, i) => known[places.indexOf(i)] ?? constantColumn(type, length, null));
  const tags = [Op.DELETE, 0, 0].map((tag) => constantColumn("double", length, tag));
  return { start: 0, rows: packedTableOf({ columns, length }), tags: packedTableOf({ columns: tags, length }) };
}
