/** Friends of friends, by merging lists. */
import { randomTerm } from "./terms.ts";
import { compare, compareRows, known, spell } from "./values.ts";

/** From a self-join's rows, a function that gives a row's cluster. Rows that are alike have the same matches. */
export function clustersOf(pairs) {
  const clusters = new Map();
  const nameOf = (row) =>
    Object.keys(row)
      .sort()
      .map((name) => spell(row[name]))
      .join("|");
  const clusterOf = (row) => clusters.get(nameOf(row)) ?? [row];
  for (const { a, b } of pairs.filter((pair) => pair.b)) {
    const [one, other] = [clusterOf(a), clusterOf(b)];
    const merged = [...one, ...other];
    if (one !== other) for (const row of merged) clusters.set(nameOf(row), merged);
  }
  return clusterOf;
}

/** Its `of` takes the rows of a group, each with its `cluster`. */
export function randomClusterMin(dice, columns) {
  const args = dice.times(dice.pick([1, 1, 2]), () => randomTerm(dice, columns));
  const leastIn = (cluster) =>
    cluster
      .map((a) => args.map(({ of }) => of({ a })).reverse())
      .filter((entry) => known(...entry))
      .sort(compareRows)[0]
      ?.at(-1) ?? null;
  return {
    sql: `CLUSTER_MIN(${args.map(({ sql }) => sql)})`,
    type: args[0].type,
    of: (rows) => [...new Set(rows.map(({ cluster }) => cluster))].map(leastIn).sort(compare)[0],
  };
}
