import type { JsonValue } from "../../shared/data/values/display.ts";
import type { Status } from "../../shared/wire/protocol/api.ts";
import type { Target } from "../options.ts";
import { withExistingSession } from "../target.ts";
import { counted, formatTable, print, size } from "../terminal.ts";

const BATCHES_SHOWN = 10;

export function status(options: Target & { readonly json?: boolean }): Promise<void> {
  return withExistingSession(options, async (session) => {
    const status = await session.status();
    if (options.json) return print(JSON.stringify(status, null, 2));
    print(`version ${status.version}, ${counted(status.replicas, "replica")} of each chunk`);
    if (status.postgres) print(`PostgreSQL's protocol at ${status.postgres}`);
    if (status.runsToCopy > 0) print(`${counted(status.runsToCopy, "run")} on too few nodes`);
    if (status.viewChunksToRecompute > 0)
      print(`${counted(status.viewChunksToRecompute, "view chunk")} to be recomputed`);
    for (const { view, share } of status.builds) print(`building ${view}: ${Math.floor(100 * share)}%`);
    for (const { id, damagedRuns } of status.nodes)
      if (damagedRuns > 0) print(`${counted(damagedRuns, "damaged run")} on ${id}`);
    for (const rows of tablesOf(status))
      if (rows.length > 0) print(`\n${formatTable(Object.keys(rows[0]), rows.map(Object.values))}`);
  });
}

function tablesOf({ nodes, arrays, views, indexes, batches }: Status): Record<string, JsonValue>[][] {
  return [
    nodes.map(({ id, state, pid, chunks, rows, bytes, mirroredBytes }) => ({
      node: id,
      state,
      pid: pid ?? "",
      chunks,
      rows,
      size: size(bytes),
      mirrored: size(mirroredBytes),
    })),
    arrays.map(({ name, rows, chunks, bytes }) => ({ array: name, rows, chunks, size: size(bytes) })),
    views.map((view) => ({ view: view.name, reads: view.arrays.join(", "), chunks: view.chunks })),
    indexes
      .filter(({ state }) => state !== "dropped")
      .map(({ name, relation, column, origin, coverage, bytes, uses }) => ({
        index: name,
        on: `${relation} (${column})`,
        origin,
        covers: `${Math.floor(100 * coverage)}%`,
        size: size(bytes),
        uses,
      })),
    batches.slice(-BATCHES_SHOWN).map((batch) => ({
      version: batch.version,
      array: batch.array,
      rows: batch.rows,
      "view rows": batch.viewRowsUpdated,
      ms: batch.totalMs,
      "chunks moved": batch.chunksMoved,
    })),
  ];
}
