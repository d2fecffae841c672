import { Aggregation } from "../shared/aggregates/aggregation.ts";
import { Groups } from "../shared/aggregates/groups.ts";
import { type Frame, frameOf, materialize } from "../shared/columns/frame.ts";
import { sortedRows } from "../shared/columns/order.ts";
import { concatTables, sliceRows, type Table, takeRows } from "../shared/columns/table.ts";
import { encodeTable } from "../shared/columns/to-arrow.ts";
import { applySteps } from "../shared/plan/steps.ts";
import type { ScanReply, ScanRequest, ScanSource } from "../shared/protocol/messages.ts";
import type { Job } from "./job.ts";
import { chunkOf, liveRows } from "./store/chunk.ts";
import type { RunStore } from "./store/run-store.ts";
import type { CopyStore } from "./views/copy-store.ts";
import { ViewRows } from "./views/view-rows.ts";

/** A node's share of a query: reads chunks, filters and projects their rows, and then aggregates or orders them. */
export async function scan(
  { source, steps, end }: ScanRequest,
  runs: RunStore,
  copies: CopyStore,
  job: Job,
): Promise<ScanReply> {
  const groups = new Groups(new Aggregation(end.kind === "groups" ? end.aggregates : []));
  const tables: Table[] = [];
  let scanned = 0;
  let kept = 0;
  for (const read of await readersOf(source, runs, copies, job)) {
    for (const stored of read()) {
      scanned += stored.length;
      const frame = applySteps(steps, stored);
      if (frame.length === 0) continue;
      kept += frame.length;
      if (end.kind === "groups") groups.addRows(frame, end.keys);
      else tables.push(materialize(frame, end.width));
    }
    if (end.kind === "rows" && end.order.length === 0 && kept >= end.limit) break;
    if (job.turnIsOver) await job.pause();
  }
  if (groups.size > 0) {
    const { states } = groups;
    return {
      scanned,
      rows: encodeTable(groups.keys),
      states: { ...states, cells: states.cells.subarray(0, groups.size * states.width) },
    };
  }
  if (tables.length === 0 || end.kind === "groups") return { scanned };
  const all = concatTables(tables);
  const ordered = end.order.length > 0 && end.limit < all.length;
  return {
    scanned,
    rows: encodeTable(ordered ? takeRows(all, sortedRows(all, end.order, end.limit)) : sliceRows(all, 0, end.limit)),
  };
}

/** For each chunk, a function that gives its rows. */
async function readersOf(source: ScanSource, runs: RunStore, copies: CopyStore, job: Job): Promise<(() => Frame[])[]> {
  if (source.kind === "array") {
    const loaded = await runs.load(source.chunks, job);
    return source.chunks.map(
      (chunk) => () => chunkOf(chunk.runs.map(loaded)).map((live) => frameOf(live.run.table, liveRows(live))),
    );
  }
  const loaded = await runs.load(
    source.parts.flatMap((part) => part.chunk ?? []),
    job,
  );
  const view = new ViewRows(source.spec, source.stamp);
  return source.parts.map(
    ({ copy, chunk }) =>
      () =>
        view.frames(copies.get(copy), chunkOf(chunk?.runs.map(loaded) ?? [])),
  );
}
