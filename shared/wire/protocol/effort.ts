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
  total.rows += times * more.rows;
  total.searches += times * more.searches;
  total.candidates += times * more.candidates;
  total.pairs += times * more.pairs;
}

/** What each thing that a join does costs, in units of about 8 ns. The figures are fitted to `bench/queries.ts`. */
const WORK = {
  row: 20,
  search: 20,
  candidate: 1 / 4,
  /** For a pair, and again for each lane of its aggregates. */
  lane: 1 / 4,
  /** For a pair that is grouped by hashing, or copied out. */
  handedOn: 7,
};

/** The units of work in a join. `lanes` is the width of its states if it feeds an anchored aggregation. */
export function workIn({ rows, searches, candidates, pairs }: Effort, lanes?: number): number {
  return (
    rows * WORK.row +
    searches * WORK.search +
    candidates * WORK.candidate +
    pairs * (lanes === undefined ? WORK.handedOn : lanes * WORK.lane)
  );
}
