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
 * no view, and ignores a row whose key it has.
 */
export type ArrayName = "points" | "ledger" | "archive";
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
    CREATE ARRAY IF NOT EXISTS archive ${schema} KEY (id) GUESSED (v)`;
}

export function applyBatch(state: State, { array, changes }: Batch): void {
  for (const { op, point } of changes) {
    if (array === "points") state.points = state.points.filter(({ id }) => id !== point.id);
    if (array === "archive" && state.archive.some(({ id }) => id === point.id)) continue;
    if (op !== "delete") state[array].push(point);
  }
}

export const ARRAYS = (["points", "ledger", "archive"] as const).map(
  (name): Relation => ({
    name,
    columns: "id, x, y, v",
    rows: (state) => state[name].map(({ id, x, y, v }) => [id, x, y, v]),
  }),
);

const within = (radius: number, a: Point, others: readonly Point[]): Point[] =>
  others.filter((b) => Math.abs(a.x - b.x) + Math.abs(a.y - b.y) <= radius);
const join = (right: ArrayName, radius: number): string =>
  `SIMILARITY JOIN ${right} b ON a.x = b.x AND a.y = b.y WITH SHAPE L1(${radius})`;

/** A condition that always holds, and has so many terms that the rows which it is tried on are cut into steps. */
export function heavyTruthOf(column: string): string {
  return `(${Array.from({ length: 24 }, (_, i) => `${column} > ${-1 - i}`).join(" OR ")})`;
}

function groups<T>(items: readonly T[], keyOf: (item: T) => number): [number, T[]][] {
  return [...new Set(items.map(keyOf))].map((key) => [key, items.filter((item) => keyOf(item) === key)]);
}

/** A grouping that no view keeps, so that the coordinator merges its groups. */
export function countsOf({ name, rows }: Relation): Relation {
  return {
    name: `(SELECT y, COUNT(*) AS n FROM ${name} GROUP BY y) counts`,
    columns: "y, n",
    rows: (state) => groups(rows(state), ([, , y]) => y).map(([y, own]) => [y, own.length]),
  };
}

const NEAR: Relation = {
  name: "near",
  columns: "id, n, total, top",
  select: `SELECT a.id, COUNT(*) AS n, SUM(b.v) AS total, MAX(b.v) AS top FROM points a ${join("points", 3)} GROUP BY a.id`,
  rows: ({ points }) =>
    points.map((a) => {
      const values = within(3, a, points).map(({ v }) => v);
      return [a.id, values.length, values.reduce((sum, v) => sum + v), Math.max(...values)];
    }),
};

/** One list for each way in which views are kept. A view comes after any that it reads. */
export const VIEWS: readonly (readonly Relation[])[] = [
  [NEAR],
  [
    NEAR,
    {
      name: "crowds",
      columns: "n, members",
      select: "SELECT n, COUNT(*) AS members FROM near GROUP BY n",
      rows: (state) => groups(NEAR.rows(state), ([, n]) => n).map(([n, members]) => [n, members.length]),
    },
  ],
  [
    {
      name: "bands",
      columns: "x, n, least",
      select: "SELECT x, COUNT(*) AS n, MIN(v) AS least FROM points GROUP BY x",
      rows: ({ points }) =>
        groups(points, ({ x }) => x).map(([x, own]) => [x, own.length, Math.min(...own.map(({ v }) => v))]),
    },
  ],
  [
    {
      name: "lanes",
      columns: "x, n, least",
      select: `SELECT a.x, COUNT(*) AS n, MIN(b.v) AS least FROM points a ${join("points", 2)} GROUP BY a.x`,
      rows: ({ points }) =>
        groups(points, ({ x }) => x).map(([x, own]) => {
          const found = own.flatMap((a) => within(2, a, points).map(({ v }) => v));
          return [x, found.length, Math.min(...found)];
        }),
    },
  ],
  [
    {
      name: "pairs",
      columns: "p, q",
      select: `SELECT a.id AS p, b.id AS q FROM points a ${join("ledger", 1)} WHERE ${heavyTruthOf("b.x")}`,
      rows: ({ points, ledger }) => points.flatMap((a) => within(1, a, ledger).map((b) => [a.id, b.id])),
    },
  ],
  [
    {
      name: "seen",
      columns: "id, n",
      select: `SELECT a.id, COUNT(b.id) AS n FROM points a LEFT ${join("ledger", 2)} GROUP BY a.id`,
      rows: ({ points, ledger }) => points.map((a) => [a.id, within(2, a, ledger).length]),
    },
  ],
];
