/**
 * What the doctor's collecting of events adds to a batch. That time is read from a profile, because two timed runs
 * differ by more than the 3% that is allowed.
 */

import type { Profiler } from "node:inspector";
import { sumOf } from "../../shared/base/collections.ts";
import { percent } from "../../shared/data/values/amounts.ts";
import { inScratchFolder } from "../harness/cluster.ts";
import { profiled } from "../harness/profiled.ts";
import { type Findings, inPercent, target } from "../harness/report.ts";
import { loadAndBuild, sendBatches } from "../workloads/arrayview.ts";
import { SKY } from "../workloads/generated.ts";

const MOST_SHARE = 0.03;
const SIZES = [
  { rows: 2_000_000, batches: 100, batchRows: 20_000 },
  { rows: 2_000_000, batches: 2000, batchRows: 100 },
];
/** Functions, by file and name, whose time counts as collecting together with all that they call. */
const COLLECTING = /\/doctor\/(collect\/|doctor|store)|\/base\/events\/|\/meter\.js|\/gauges\.js read$/;
/** Files that wrap the batch's real work, so that only their own time counts. */
const WRAPPING = /\/storage\/requests\/|\/statements\/asking\.js|\/doctor\/remedies\/|\/gauges\.js/;

export async function overhead(): Promise<Findings> {
  const rows: number[][] = [];
  for (const size of SIZES) {
    const { batches, rowsAfter } = await SKY.input(size);
    const { ms, profiles } = await inScratchFolder((out) =>
      profiled(
        out,
        (session) => loadAndBuild(session, SKY, [rowsAfter(0)]),
        (session) => sendBatches(session, SKY, batches),
      ),
    );
    const spentMs = sumOf(profiles, collectingMsIn);
    rows.push([size.batchRows, ms / size.batches, spentMs / size.batches, inPercent(spentMs / ms)]);
    target(spentMs < MOST_SHARE * ms, `collecting takes ${percent(spentMs / ms)} of a batch of ${size.batchRows} rows`);
  }
  const title =
    "SKY, in ms for each batch. Collecting is that of all three processes together, as if none of it overlapped";
  return { title, columns: ["rows", "batch", "collecting", "%"], rows };
}

function collectingMsIn({ nodes, samples = [], timeDeltas = [] }: Profiler.Profile): number {
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node])));
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const isWithin = (node: Profiler.ProfileNode | undefined): boolean =>
    node !== undefined &&
    (COLLECTING.test(`${node.callFrame.url} ${node.callFrame.functionName}`) || isWithin(parents.get(node.id)));
  const counts = (node: Profiler.ProfileNode | undefined): boolean =>
    isWithin(node) || WRAPPING.test(node?.callFrame.url ?? "");
  return sumOf(samples.entries(), ([i, id]) => (counts(byId.get(id)) ? timeDeltas[i] / 1000 : 0));
}
