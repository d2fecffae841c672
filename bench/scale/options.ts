import { GENERATED } from "../workloads/generated.ts";
import type { Size, Workload } from "../workloads/workload.ts";

export interface Options extends Size {
  readonly workloads: readonly string[];
  readonly smallRows: number;
  readonly times: number;
  readonly tailBatches: number;
  readonly nodes: number;
  readonly pileRows: number;
  readonly limitSeconds: number;
  readonly cells: number;
  readonly memory: string;
}

export function workloadsNamed(names: readonly string[]): Workload[] {
  return GENERATED.filter(({ name }) => names.includes(name));
}
