import { onCluster } from "../harness/cluster.ts";
import { expectSpeedUp, type Findings, rounded } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { loadAndBuild, sendBatches } from "../workloads/arrayview.ts";
import type { Options } from "./options.ts";
import { workloadsNamed } from "./options.ts";

const FEW_NODES = 2;
/** Of the ideal speed-up: 3 for eight nodes. */
const LEAST_SHARE = 0.75;

/** The nodes share one machine's cores, so a batch's makespan is taken to be its busiest node's measured load. */
export async function makespan({ workloads, nodes, ...size }: Options): Promise<Findings> {
  const lines = [];
  for (const workload of workloadsNamed(workloads)) {
    const { batches, rowsAfter } = await workload.input(size);
    const loadMsOn = (count: number): Promise<number> =>
      onCluster(
        async (session) => {
          await loadAndBuild(session, workload, [rowsAfter(0)]);
          const { reports } = await sendBatches(session, workload, batches);
          return mean(reports.map((report) => report.measuredLoadMs));
        },
        { nodes: count },
      );
    const [fewMs, manyMs] = [await loadMsOn(FEW_NODES), await loadMsOn(nodes)];
    expectSpeedUp(
      fewMs / manyMs,
      (LEAST_SHARE * nodes) / FEW_NODES,
      `${workload.name} on ${nodes} nodes against ${FEW_NODES}`,
    );
    lines.push([workload.name, rounded(fewMs, 1), rounded(manyMs, 1), rounded(fewMs / manyMs, 2)]);
  }
  return {
    title: `The busiest node's load, in the mean of ${size.batches} batches of ${size.batchRows} rows into ${size.rows}`,
    columns: ["", `${FEW_NODES} nodes, ms`, `${nodes} nodes, ms`, "times shorter"],
    rows: lines,
  };
}
