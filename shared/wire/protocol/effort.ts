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

/** What each thing that a join does costs, in the time that testing one candidate takes. */
const WORK = {
  row: 28,
  search: 7,
  /** A search that first works out where a ring crosses the strip. */
  ringSearch: 8,
  /** For a pair, and again for each lane of its aggregates. */
  lane: 1 / 3,
  /** For a pair that is grouped by hashing, or copied out. */
  handedOn: 7,
};

/** The units of work in a join. `lanes` is the width of its states if it feeds an anchored aggregation. */
export function workIn({ rows, searches, candidates, pairs }: Effort, isRing: boolean, lanes?: number): number {
  return (
    rows * WORK.row +
    searches * (isRing ? WORK.ringSearch : WORK.search) +
    candidates * (isRing ? 2 : 1) +
    pairs * (lanes === undefined ? WORK.handedOn : lanes * WORK.lane)
  );
}
