import { groupBy } from "../../shared/base/collections.ts";
import { coordinatesOf } from "../../shared/data/columns/table.ts";
import {
  BoxSearch,
  type Excerpt,
  type Excerpts,
  excerptOf,
  packExcerpts,
  unpackExcerpts,
} from "../../shared/data/runs/excerpts.ts";
import type { ExcerptRequest } from "../../shared/wire/protocol/messages.ts";
import type { Job } from "../jobs/index.ts";
import { chunkOf } from "./chunk.ts";
import { Run } from "./run.ts";
import type { RunStore } from "./run-store.ts";

const NO_TOMBSTONES = new Int32Array(0);

/** Cuts excerpts of chunks whose home this is, for a peer. They leave out the rows that are deleted. */
export async function serveExcerpts(
  { runOrder, columns, chunks }: ExcerptRequest,
  runs: RunStore,
  job: Job,
): Promise<Excerpts> {
  const parts: Excerpt[] = [];
  for await (const [group, loaded] of runs.inSteps(chunks, ({ chunk }) => chunk, job, columns)) {
    for (const { chunk, boxes } of group) {
      for (const { run, dead } of chunkOf(chunk.runs.map(loaded))) {
        const strips = run.stripsAlong(runOrder.sortAxes, runOrder);
        const rows = new BoxSearch(coordinatesOf(run.table, runOrder.rank), strips).rows(boxes);
        parts.push(excerptOf(run.id, run.table, columns, dead ? rows.filter((row) => dead[row] === 0) : rows));
      }
    }
  }
  return packExcerpts(columns, parts);
}

/** Gets excerpts from their chunks' homes. They serve one round, and are never cached. */
export async function fetchExcerpts(requests: readonly ExcerptRequest[], job: Job): Promise<Run[]> {
  const fetches = requests.flatMap((request) =>
    [...groupBy(request.chunks, ({ chunk }) => chunk.home)].map(([home, chunks]) =>
      job.call(home, "fetchExcerpts", { ...request, chunks }),
    ),
  );
  return (await job.whileAlive(Promise.all(fetches))).flatMap(runsIn);
}

export function runsIn(excerpts: Excerpts): Run[] {
  return unpackExcerpts(excerpts).map(({ id, table, origin }) => new Run(id, table, NO_TOMBSTONES, origin));
}
