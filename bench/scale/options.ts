import type { Findings } from "../harness/report.ts";
import type { Size, Workload } from "../workloads/workload.ts";

export interface Options extends Size {
  readonly workloads: readonly Workload[];
  readonly smallRows: number;
  readonly times: number;
  readonly tailBatches: number;
  readonly nodes: number;
  readonly pileRows: number;
  readonly limitSeconds: number;
  readonly cells: number;
  readonly memory: string;
}

/** One measurement, which reports its own missed targets. */
export type Part = (options: Options) => Promise<Findings>;
