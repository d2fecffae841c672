/** The views and queries of the simulated clients, and by brute force their rows. */
import type { ArrayName, Point, Relation } from "./model.ts";

const distance = (a: Point, b: Point): number => Math.abs(a.x - b.x) + Math.abs(a.y - b.y);
const within = (radius: number, a: Point, others: readonly Point[]): Point[] =>
  others.filter((b) => distance(a, b) <= radius);
const join = (right: ArrayName, radius: number | string): string =>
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

/** A window, whose rows are dealt to the nodes. */
export function ranksOf({ name, rows }: Relation): Relation {
  return {
    name: `(SELECT id, RANK() OVER (PARTITION BY y ORDER BY x) AS place FROM ${name}) ranks`,
    columns: "id, place",
    rows: (state) =>
      rows(state).map(([id, x, y], _, all) => [id, 1 + all.filter((b) => b[2] === y && b[1] < x).length]),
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

const OBJECTS: Relation = {
  name: "objects",
  columns: "id, object",
  select: `SELECT a.id, CLUSTER_MIN(a.id) AS object FROM points a ${join("points", 2)} GROUP BY a.id`,
  rows: ({ points }) =>
    points.map((a) => {
      const cluster = new Set([a]);
      for (const member of cluster) for (const b of within(2, member, points)) cluster.add(b);
      return [a.id, Math.min(...Array.from(cluster, ({ id }) => id))];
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
  [
    OBJECTS,
    {
      name: "sizes",
      columns: "object, n",
      select: "SELECT object, COUNT(*) AS n FROM objects GROUP BY object",
      rows: (state) => groups(OBJECTS.rows(state), ([, object]) => object).map(([object, own]) => [object, own.length]),
    },
  ],
  [
    {
      name: "closest",
      columns: "p, q, place",
      select: `SELECT a.id AS p, b.id AS q, NEAREST_RANK(a, b) AS place FROM points a ${join("points", "*")} NEAREST 2`,
      rows: ({ points }) =>
        points.flatMap((a) =>
          points
            .toSorted((b, c) => distance(a, b) - distance(a, c) || b.id - c.id)
            .slice(0, 2)
            .map((b, i) => [a.id, b.id, i + 1]),
        ),
    },
  ],
  [
    {
      name: "listed",
      columns: "id, n",
      select: `SELECT id, (SELECT COUNT(*) FROM roster r WHERE r.v = p.v) AS n FROM points p
        WHERE id NOT IN (SELECT id FROM roster)`,
      rows: ({ points, roster }) =>
        points
          .filter((p) => !roster.some(({ id }) => id === p.id))
          .map((p) => [p.id, roster.filter(({ v }) => v === p.v).length]),
    },
  ],
  [
    {
      name: "surplus",
      columns: "y",
      select: "SELECT y FROM points EXCEPT ALL (SELECT y FROM roster UNION VALUES (0))",
      rows({ points, roster }) {
        const taken = new Set([0, ...roster.map(({ y }) => y)]);
        return points.filter(({ y }) => !taken.delete(y)).map(({ y }) => [y]);
      },
    },
  ],
  [
    {
      name: "typical",
      columns: "id, middle",
      select: `SELECT a.id, MEDIAN(b.v) AS middle FROM points a ${join("points", "a.id % 7 + b.id % 3")} GROUP BY a.id`,
      rows: ({ points }) =>
        points.map((a) => {
          const found = points.filter((b) => distance(a, b) <= (a.id % 7) + (b.id % 3));
          const values = found.map(({ v }) => v).sort((v, w) => v - w);
          return [a.id, (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2];
        }),
    },
  ],
];
