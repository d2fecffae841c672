import { expectSpeedUp, type Findings } from "../harness/report.ts";
import { mean } from "../harness/statistics.ts";
import { duckdbDelta } from "../peers/duckdb-delta.ts";
import { expectAgreement, measure, speedUp } from "../peers/measure.ts";
import { type Options, workloadsNamed } from "./options.ts";

const LEAST_SPEED_UP = 4;

/** Small batches, where fixed costs decide. */
export async function small({ workloads, rows, batches, smallRows }: Options): Promise<Findings> {
  const lines = [];
  for (const workload of workloadsNamed(workloads)) {
    const result = await measure(workload, { rows, batches, batchRows: smallRows }, [duckdbDelta]);
    const ratio = speedUp(result, duckdbDelta);
    expectAgreement(result);
    expectSpeedUp(ratio, LEAST_SPEED_UP, `a ${smallRows}-row batch of ${workload.name} against DuckDB`);
    const times = [result.arrayview, result.peers[duckdbDelta.name]].map((each) => mean(each?.batchMs ?? []));
    lines.push([workload.name, ...times, ratio ?? Number.NaN]);
  }
  return {
    title: `The mean of ${batches} batches of ${smallRows} rows, into ${rows}`,
    columns: ["", "arrayview, ms", "DuckDB, ms", "times as fast"],
    rows: lines,
  };
}
