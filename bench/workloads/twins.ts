/**
 * Measures what an index or a layout adds to a batch. Two arrays in one cluster, `plain` and `tuned`, get the same
 * batches. They take turns in blocks, so that a change in the machine's speed affects both alike.
 */

import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { inGroups } from "../../shared/base/collections.ts";
import type { Table } from "../../shared/data/columns/table.ts";
import { onCluster } from "../harness/cluster.ts";
import { mean } from "../harness/statistics.ts";
import { timedEach } from "../harness/timing.ts";
import type { Batch, Workload } from "./workload.ts";

const TWINS = ["plain", "tuned"] as const;
/** Runs are merged about this often, so each block has one merge. */
export const BATCHES_PER_BLOCK = 9;
/** The pause after a block, so that one array's background work does not slow the other's batches. */
const REST_MS = 300;

type Work = (session: Session) => Promise<void>;

/** Runs `work` against a new cluster in which each twin holds `base`, and has the workload's view if `hasView`. */
export function onTwins(workload: Workload, base: Table, hasView: boolean, work: Work): Promise<void> {
  const loadAndWork: Work = async (session) => {
    await session.sql("SET indexes.auto = false; SET layout.auto = false");
    for (const twin of TWINS) {
      const renamed = (sql: string): string =>
        sql.replaceAll(` ${workload.array} `, ` ${twin} `).replace(`VIEW ${workload.view}`, `VIEW ${twin}_view`);
      await session.sql(renamed(workload.createArray));
      await session.batch(twin, [toArrowStream(workload.fields, base)]);
      if (hasView) await session.sql(renamed(workload.createView));
    }
    await work(session);
  };
  return onCluster(loadAndWork, { memory: "3GB" });
}

/** Each twin's mean time for a batch, and for the query that follows it, if there is one. */
export async function raceTwins(
  session: Session,
  { fields }: Workload,
  batches: readonly Batch[],
  queries?: Record<(typeof TWINS)[number], string>,
): Promise<{ plainMs: number; tunedMs: number; slowdown: number }> {
  const times: Record<(typeof TWINS)[number], number[]> = { plain: [], tuned: [] };
  const streams = batches.map(({ added }) => toArrowStream(fields, added));
  for (const [turn, bodies] of [...inGroups(streams, BATCHES_PER_BLOCK, () => 1)].entries()) {
    for (const twin of turn % 2 === 0 ? TWINS : TWINS.toReversed()) {
      const own = await timedEach(bodies, async (body) => {
        await session.batch(twin, [body]);
        if (queries) await session.sql(queries[twin]);
      });
      times[twin].push(...own);
      await sleep(REST_MS);
    }
  }
  const [plainMs, tunedMs] = TWINS.map((twin) => mean(times[twin]));
  return { plainMs, tunedMs, slowdown: tunedMs / plainMs - 1 };
}
