/** What a scan did, counted. */
export interface Effort {
  /** The stored rows that it read, or probed with. */
  rows: number;
  /** In a join: its binary searches in strips, the pairs that those listed, and the pairs that matched. */
  searches: number;
  candidates: number;
  pairs: number;
}

export function noEffort(): Effort {
  return { rows: 0, searches: 0, candidates: 0, pairs: 0 };
}

export function addEffort(total: Effort, more: Effort, times: number): void {
  for (const key of ["rows", "searches", "candidates", "pairs"] as const) total[key] += times * more[key];
}
