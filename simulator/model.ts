/**
 * What the simulated clients store and ask, and by brute force what they should get. Nothing here comes from the
 * product.
 */

export interface Point {
  readonly id: number;
  readonly x: number;
  readonly y: number;
  readonly v: number;
}

/**
 * `points` has a key. `ledger` has none, so a batch that is applied twice shows there for good. `archive` has a key and
 * no view, and ignores a row whose key it has. `roster` is a table with a key.
 */
export type ArrayName = "points" | "ledger" | "archive" | "roster";
export type State = Record<ArrayName, Point[]>;

export interface Batch {
  readonly id: string;
  /** A stream's batch is sent with this in place of its id. */
  readonly from?: { readonly source: string; readonly offset: number; readonly checksum: number };
  readonly array: ArrayName;
  readonly changes: readonly { readonly op: "insert" | "update" | "delete"; readonly point: Point }[];
}

export interface Relation {
  readonly name: string;
  readonly columns: string;
  /** A view's query. An array has none. */
  readonly select?: string;
  rows(state: State): number[][];
}

export const SIDE = 12;

export function createArrays(chunkLength?: number): string {
  const range = `0,${SIDE - 1}${chunkLength ? `,${chunkLength}` : ""}`;
  const schema = `<id:int, v:int32> [x=${range}; y=${range}]`;
  return `CREATE ARRAY IF NOT EXISTS points ${schema} KEY (id) GUESSED (v);
    CREATE ARRAY IF NOT EXISTS ledger ${schema} DUPLICATES GUESSED (v);
    CREATE ARRAY IF NOT EXISTS archive ${schema} KEY (id) GUESSED (v);
    CREATE TABLE IF NOT EXISTS roster (id BIGINT PRIMARY KEY, x BIGINT NOT NULL, y BIGINT, v int32) GUESSED (v)`;
}

export function applyBatch(state: State, { array, changes }: Batch): void {
  for (const { op, point } of changes) {
    if (array === "points" || array === "roster") state[array] = state[array].filter(({ id }) => id !== point.id);
    if (array === "archive" && state.archive.some(({ id }) => id === point.id)) continue;
    if (op !== "delete") state[array].push(point);
  }
}

export const ARRAYS = (["points", "ledger", "archive", "roster"] as const).map(
  (name): Relation => ({
    name,
    columns: "id, x, y, v",
    rows: (state) => state[name].map(({ id, x, y, v }) => [id, x, y, v]),
  }),
);
