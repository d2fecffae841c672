import type { JsonValue } from "../../shared/data/values/display.ts";
import type { Target } from "../options.ts";
import { withExistingSession } from "../target.ts";
import { counted, formatTable, print, size } from "../terminal.ts";

const BATCHES_SHOWN = 10;

export function status(options: Target & { readonly json?: boolean }): Promise<void> {
  return withExistingSession(options, async (session) => {
    const status = await session.status();
    if (options.json) return print(JSON.stringify(status, null, 2));
    const section = (names: string[], rows: JsonValue[][]): unknown =>
      rows.length > 0 && print(`\n${formatTable(names, rows)}`);
    print(`version ${status.version}, ${counted(status.replicas, "replica")} of each chunk`);
    if (status.runsToCopy > 0) print(`${counted(status.runsToCopy, "run")} on too few nodes`);
    if (status.viewChunksToRecompute > 0)
      print(`${counted(status.viewChunksToRecompute, "view chunk")} to be recomputed`);
    for (const { view, share } of status.builds) print(`building ${view}: ${Math.floor(100 * share)}%`);
    for (const { id, damagedRuns } of status.nodes)
      if (damagedRuns > 0) print(`${counted(damagedRuns, "damaged run")} on ${id}`);
    section(
      ["node", "state", "pid", "chunks", "rows", "size", "mirrored"],
      status.nodes.map(({ id, state, pid, chunks, rows, bytes, mirroredBytes }) => [
        id,
        state,
        pid ?? "",
        chunks,
        rows,
        size(bytes),
        size(mirroredBytes),
      ]),
    );
    section(
      ["array", "rows", "chunks", "size"],
      status.arrays.map(({ name, rows, chunks, bytes }) => [name, rows, chunks, size(bytes)]),
    );
    section(
      ["view", "reads", "chunks"],
      status.views.map(({ name, arrays, chunks }) => [name, arrays.join(", "), chunks]),
    );
    section(
      ["index", "on", "origin", "covers", "size", "uses"],
      status.indexes
        .filter(({ state }) => state !== "dropped")
        .map(({ name, relation, column, origin, coverage, bytes, uses }) => [
          name,
          `${relation} (${column})`,
          origin,
          `${Math.floor(100 * coverage)}%`,
          size(bytes),
          uses,
        ]),
    );
    section(
      ["version", "array", "rows", "view rows", "ms", "chunks moved"],
      status.batches
        .slice(-BATCHES_SHOWN)
        .map((batch) => [
          batch.version,
          batch.array,
          batch.rows,
          batch.viewRowsUpdated,
          batch.totalMs,
          batch.chunksMoved,
        ]),
    );
  });
}
