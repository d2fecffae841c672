import { expectSpeedUp, type Findings } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { runOnCluster } from "../workloads/arrayview.ts";
import { type Options, workloadsNamed } from "./options.ts";

const FEW_NODES = 2;
const BATCH_ROWS = 100_000;
/** So many double the array. */
const MOST_BATCHES = 20;
/** The share of the ideal speed-up that must be reached. Eight nodes must be 3 times as fast as two. */
const LEAST_SHARE = 0.75;

/** The nodes share one machine's cores, so a batch's makespan is taken to be its busiest node's measured load. */
export async function makespan({ workloads, nodes, ...given }: Options): Promise<Findings> {
  const size = { ...given, batchRows: BATCH_ROWS, batches: Math.min(given.batches, MOST_BATCHES) };
  const lines = [];
  for (const workload of workloadsNamed(workloads)) {
    const input = await workload.input(size);
    const loadMsOn = async (count: number): Promise<number> => {
      const { reports } = await runOnCluster(workload, input, { nodes: count });
      return mean(reports.map((report) => report.measuredLoadMs));
    };
    const [fewMs, manyMs] = [await loadMsOn(FEW_NODES), await loadMsOn(nodes)];
    expectSpeedUp(fewMs / manyMs, (LEAST_SHARE * nodes) / FEW_NODES, `${workload.name} on ${nodes} nodes`);
    lines.push([workload.name, fewMs, manyMs, fewMs / manyMs]);
  }
  return {
    title: `The busiest node's load, in the mean of ${size.batches} batches of ${size.batchRows} rows into ${size.rows}`,
    columns: ["", `${FEW_NODES} nodes, ms`, `${nodes} nodes, ms`, "times shorter"],
    rows: lines,
  };
}
