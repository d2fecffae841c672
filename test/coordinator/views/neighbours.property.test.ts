/** Arrays that are large enough for trees, classes of size, windows of ranks and long searches, beside brute force. */

import { expect, test } from "vitest";
import { seeds } from "../../fuzz/support.ts";
import { flat, sphere } from "../../oracle/shapes.ts";
import { quantile } from "../../oracle/values.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";

const SEEDS = seeds(4);

const JOIN = "FROM P a SIMILARITY JOIN P b ON a.x = b.x AND a.y = b.y";
const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const within = (radius, a, all) => all.filter((b) => apart(a, b) <= radius);

/** Each draws a view, where its points lie, and its rows. */
const KINDS = {
  "the nearest anywhere"(dice) {
    let shape = dice.chance(0.5) ? sphere(dice, []) : {};
    while (!shape.anywhere) shape = flat(dice, 2, []);
    const count = dice.pick([1, 1, 3]);
    const [on, passes] = dice.pick([
      ["a.id <> b.id", (a, b) => a.id !== b.id],
      ["b.v < a.v", (a, b) => b.v < a.v],
      ["(a.id + b.id) % 20 = 0", (a, b) => (a.id + b.id) % 20 === 0],
    ]);
    const centres = dice.times(4, () => [dice.int(-180, 360), dice.pick([89, -89, dice.int(-80, 80)])]);
    return {
      select: `SELECT a.id AS p, b.id AS q, NEAREST_RANK(a, b) AS n ${JOIN} AND ${on} WITH SHAPE ${shape.anywhere} NEAREST ${count}`,
      place() {
        if (dice.chance(0.05)) return [360 * dice.random(), 180 * dice.random() - 90];
        return dice.pick(centres).map((centre) => centre + dice.pick([dice.random() ** 3, dice.int(-4, 4) / 4]));
      },
      rows: (all) =>
        all.flatMap((a) =>
          all
            .flatMap((b) => (passes(a, b) ? [[shape.rank([a.x, a.y], [b.x, b.y]), b.id]] : []))
            .sort((one, other) => one[0] - other[0] || one[1] - other[1])
            .slice(0, count)
            .map(([, id], i) => [a.id, id, i + 1]),
        ),
    };
  },

  "clusters near the threshold at which they span the array"(dice) {
    const [width, height] = dice.pick([
      [20, 20],
      [170, 0.5],
    ]);
    return {
      select: `SELECT a.id AS p, CLUSTER_MIN(a.id) AS q, CLUSTER_MIN(a.id, a.v) AS n ${JOIN} WITH SHAPE L2(1.1) GROUP BY a.id`,
      place: () => [width * dice.random(), height * dice.random()],
      rows(all) {
        const rest = new Set(all);
        return [...all].flatMap((start) => {
          const cluster = rest.delete(start) ? [start] : [];
          for (const a of cluster) for (const b of within(1.1, a, [...rest])) rest.delete(b) && cluster.push(b);
          const [lowest] = cluster.toSorted((a, b) => a.v - b.v || a.id - b.id);
          return cluster.map((a) => [a.id, Math.min(...cluster.map(({ id }) => id)), lowest.id]);
        });
      },
    };
  },

  "sizes of which a few are very large"(dice) {
    const sizeOf = ({ id }) => (id % 97 === 0 ? 30 : id % 31 === 0 ? 4 : (id % 5) / 4);
    const size = (row) =>
      `CASE WHEN ${row}.id % 97 = 0 THEN 30 WHEN ${row}.id % 31 = 0 THEN 4 ELSE ${row}.id % 5 / 4 END`;
    const [radius, radiusOf] = dice.pick([
      [size("a"), sizeOf],
      [size("b"), (_, b) => sizeOf(b)],
      [`${size("a")} + ${size("b")}`, (a, b) => sizeOf(a) + sizeOf(b)],
    ]);
    return {
      select: `SELECT a.id AS p, COUNT(*) AS q, MAX(b.v) AS n ${JOIN} WITH SHAPE L2(${radius}) GROUP BY a.id`,
      place: () => [40 * dice.random(), 40 * dice.random()],
      rows: (all) =>
        all.map((a) => {
          const found = all.filter((b) => apart(a, b) <= radiusOf(a, b));
          return [a.id, found.length, Math.max(...found.map(({ v }) => v))];
        }),
    };
  },

  "several sizes from one column"(dice) {
    const [own, ownOf] = dice.pick([
      ["a", (a) => a],
      ["b", (_, b) => b],
    ]);
    const power = `CASE WHEN ${own}.id % 50 < 49 THEN ${own}.id % 7 ELSE ${own}.id % 3 + 8 END`;
    const powerOf = ({ id }) => (id % 50 < 49 ? id % 7 : (id % 3) + 8);
    const holds = (a, b, sized) =>
      Math.abs(a.x - b.x) <= 1 + (sized.id % 4) && b.y - a.y <= 0 && b.y - a.y >= -(2 ** powerOf(sized));
    return {
      select: `SELECT a.id AS p, COUNT(*) AS q, MAX(b.v) AS n ${JOIN} AND b.v >= a.v
        WITH SHAPE L2(1 + ${own}.id % 4) OVER (x) AND BOX(-POWER(2, ${power}) : 0) OVER (y) GROUP BY a.id`,
      place: () => [30 * dice.random(), 1000 * dice.random()],
      rows: (all) =>
        all.map((a) => {
          const found = all.filter((b) => b.v >= a.v && holds(a, b, ownOf(a, b)));
          return [a.id, found.length, Math.max(...found.map(({ v }) => v))];
        }),
    };
  },

  "quantiles that drift"(dice) {
    const fraction = dice.pick([0, 0.25, 0.5, 0.875]);
    return {
      select: `SELECT a.id AS p, QUANTILE_CONT(b.v, ${fraction}) AS q, MAD(b.v) AS n ${JOIN} WITH SHAPE L2(3) GROUP BY a.id`,
      place: () => [25 * dice.random() ** 2, 15 * dice.random()],
      rows: (all) =>
        all.map((a) => {
          const values = within(3, a, all).map(({ v }) => v);
          const middle = quantile(values, 0.5);
          return [
            a.id,
            quantile(values, fraction),
            quantile(
              values.map((v) => Math.abs(v - middle)),
              0.5,
            ),
          ];
        }),
    };
  },
};

const runs = Object.keys(KINDS).flatMap((kind) => SEEDS.map((seed) => [kind, seed]));

test.each(runs)("%s: the view and its query equal brute force (seed %i)", async (kind, seed) => {
  const dice = new Dice(seed);
  const { select, place, rows } = KINDS[kind](dice);
  const cluster = await TestCluster.start({
    nodes: dice.int(1, 3),
    seed,
    cacheBytes: dice.pick([2 ** 30, 2 ** 30, 300_000]),
  });
  await cluster.sql(`SET chunk.max_rows = ${dice.pick([60, 250, 5000])}; SET batch.slice_rows = ${dice.pick([100, 5000])};
    CREATE ARRAY P <id:int64, v:double> [x:double; y:double] KEY (id);
    CREATE ARRAY VIEW never_negative AS SELECT SQRT(MIN(v)) AS root FROM P`);
  const points = new Map();
  const spelt = (all) => all.map(String).sort();
  for (let step = 0; step < 9; step++) {
    const changes = dice.times(step === 0 ? 600 : dice.pick([1, 3, 20, 120]), () => {
      const [x, y] = place();
      const op = step > 0 && dice.chance(0.4) ? "delete" : "update";
      return { op, id: dice.int(0, 900), x, y, v: 20 * step + dice.int(0, 40) };
    });
    const send = (all) =>
      cluster.batch("P", [Object.keys(all[0]), ...all.map(Object.values)].join("\n"), { mode: "changes" });
    if (dice.chance(0.25)) {
      await expect(send([...changes, { ...changes[0], op: "update", v: -1 }])).rejects.toThrow(/SQRT/);
    } else {
      await send(changes);
      for (const point of changes) point.op === "delete" ? points.delete(point.id) : points.set(point.id, point);
    }
    if (step === 0) await cluster.sql(`CREATE ARRAY VIEW V AS ${select}`);
    if (dice.chance(0.1)) await cluster.restart();
    expect(spelt(await cluster.rows("SELECT p, q, n FROM V")), select).toEqual(spelt(rows([...points.values()])));
  }
  expect(await cluster.differences()).toBe(0);
  expect(cluster.errors).toEqual([]);
});
