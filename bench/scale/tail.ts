import { expectAtMost, type Findings } from "../harness/report.ts";
import { median, quantile } from "../harness/statistics.ts";
import { runOnCluster } from "../workloads/arrayview.ts";
import { type Options, workloadsNamed } from "./options.ts";

const MOST_OVER_MEDIAN = 2.5;

/**
 * The slowest batches of a long run. The array grows as it goes, so the medians of its first and last tenths are shown
 * too.
 */
export async function tail({ workloads, rows, tailBatches, batchRows }: Options): Promise<Findings> {
  const lines = [];
  for (const workload of workloadsNamed(workloads)) {
    const input = await workload.input({ rows, batches: tailBatches, batchRows });
    const { batchMs } = await runOnCluster(workload, input);
    const tenth = Math.ceil(tailBatches / 10);
    const medians = [batchMs.slice(0, tenth), batchMs.slice(-tenth), batchMs].map(median);
    const slowMs = quantile(batchMs, 0.99);
    const ratio = slowMs / median(batchMs);
    expectAtMost(ratio, MOST_OVER_MEDIAN, `the 99th percentile of ${workload.name}'s batches, in medians`);
    lines.push([workload.name, ...medians, slowMs, Math.max(...batchMs), ratio]);
  }
  return {
    title: `${tailBatches} batches of ${batchRows} rows into ${rows}, back to back, in ms`,
    columns: ["", "first tenth", "last tenth", "median", "99th percentile", "slowest", "99th over median"],
    rows: lines,
  };
}
