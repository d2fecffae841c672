import type { JsonValue } from "../../shared/values/display.ts";
import type { Target } from "../options.ts";
import { withSession } from "../target.ts";
import { formatTable, print, size } from "../terminal.ts";

const BATCHES_SHOWN = 10;

export function status(options: Target & { readonly json?: boolean }): Promise<void> {
  return withSession(options, async (session) => {
    const status = await session.status();
    if (options.json) return print(JSON.stringify(status, null, 2));
    const section = (names: string[], rows: JsonValue[][]): unknown =>
      rows.length > 0 && print(`\n${formatTable(names, rows)}`);
    print(`version ${status.version}`);
    section(
      ["node", "state", "pid", "chunks", "rows", "size"],
      status.nodes.map(({ id, state, pid, chunks, rows, bytes }) => [id, state, pid, chunks, rows, size(bytes)]),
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
