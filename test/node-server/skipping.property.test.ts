/** Scans go by runs' bounds to skip rows, and to skip testing them. Neither may change an answer. */
import { expect, test } from "vitest";
import { seeds } from "../fuzz/support.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";

const COMPARISONS = {
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
};

test.each(seeds(2))("conditions at the ends of runs keep the rows that brute force does (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql("CREATE ARRAY A <v:int> [x:double; y] DUPLICATES");
  const batches = dice.times(4, () => {
    const [x, y, side] = [dice.int(0, 3), dice.int(0, 3), dice.int(0, 2)];
    return dice.times(30, () => ({ x: x + dice.int(0, side), y: y + dice.int(0, side), v: dice.int(0, 5) }));
  });
  for (const rows of batches) await cluster.batch("A", ["x,y,v", ...rows.map(Object.values)].join("\n"));
  await cluster.sql("DELETE FROM A WHERE v = 3");
  const rows = batches.flat().filter(({ v }) => v !== 3);

  const condition = (depth) => {
    // No bounds tell anything of this one.
    if (depth === 0 && dice.chance(0.2)) return { sql: "v % 2 = 0", holds: ({ v }) => v % 2 === 0 };
    if (depth === 0) {
      const [column, operator, value] = [dice.pick([..."xxyyv"]), dice.pick(Object.keys(COMPARISONS)), dice.int(0, 5)];
      return { sql: `${column} ${operator} ${value}`, holds: (row) => COMPARISONS[operator](row[column], value) };
    }
    const [a, b] = dice.times(2, () => condition(depth - 1));
    return dice.chance(0.5)
      ? { sql: `(${a.sql} AND ${b.sql})`, holds: (row) => a.holds(row) && b.holds(row) }
      : { sql: `(${a.sql} OR ${b.sql})`, holds: (row) => a.holds(row) || b.holds(row) };
  };
  for (const { sql, holds } of dice.times(100, () => condition(dice.int(0, 2))))
    expect(await cluster.rows(`SELECT COUNT(*) FROM A WHERE ${sql}`), sql).toEqual([[rows.filter(holds).length]]);
});
