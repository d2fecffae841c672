/** Rows that revisit a few places are told apart by further axes, and by the bounds in a condition. */
import { expect, onTestFinished, test, vi } from "vitest";
import { Run } from "../../node-server/storage/run.ts";
import { seeds } from "../fuzz/support.ts";
import { TestCluster } from "../support/cluster.ts";
import { Dice } from "../support/dice.ts";

const csvOf = (rows) => ["id,t,x,y", ...rows].join("\n");

async function sensors(nodes, rows, [below, above]) {
  const cluster = await TestCluster.start({ nodes });
  await cluster.sql("CREATE ARRAY A <id:int> [t:double; x:double; y:double] KEY (id)");
  await cluster.batch("A", csvOf(rows));
  const join = `FROM A a SIMILARITY JOIN A b ON a.t = b.t AND a.x = b.x AND a.y = b.y
    WITH SHAPE L2(1) OVER (x, y) AND BOX(${below}:${above}) OVER (t)`;
  return { cluster, join };
}

test.each(seeds(4))("a view of them equals brute force, through batches (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const window = [
    [-2, 0],
    [-0.3, 0.3],
    [0, 0],
    [1, 4],
  ][seed % 4];
  let ids = 0;
  const reading = () => [ids++, dice.int(0, 3000) / 10, dice.int(0, 2), dice.int(0, 1) + dice.random() / 100];
  let rows = dice.times(3000, reading);
  const { cluster, join } = await sensors(1 + (seed % 3), rows, window);
  await cluster.sql(`CREATE ARRAY VIEW V AS SELECT a.id, COUNT(*) AS n, MAX(b.id) AS top ${join} GROUP BY a.id`);
  for (const remainder of [0, 1]) {
    const added = dice.times(700, reading);
    await cluster.batch("A", csvOf(added));
    await cluster.sql(`DELETE FROM A WHERE id % 7 = ${remainder}`);
    rows = [...rows, ...added].filter(([id]) => id % 7 !== remainder);
  }
  const isNear = (a, b) => {
    const [dt, dx, dy] = [b[1] - a[1], b[2] - a[2], b[3] - a[3]];
    return dt >= window[0] && dt <= window[1] && dx * dx + dy * dy <= 1;
  };
  const expected = rows.flatMap((a) => {
    const partners = rows.filter((b) => isNear(a, b));
    return partners.length > 0 ? [[a[0], partners.length, partners.at(-1)[0]]] : [];
  });
  expect(await cluster.rows("SELECT id, n, top FROM V ORDER BY id")).toEqual(expected);
});

/** As in PostgreSQL, NaN is the greatest number. */
const order = (a, b) =>
  Number.isNaN(a) || Number.isNaN(b) ? Number.isNaN(a) - Number.isNaN(b) : Math.sign(a - b) || 0;
const known = (...values) => !values.includes(null);

/** Each in SQL and in JavaScript. */
const CONDITIONS = [
  ["a.band = b.band", (a, b) => known(a.band, b.band) && a.band === b.band],
  ["a.k = b.m", (a, b) => known(a.k, b.m) && a.k === b.m],
  ["a.m = b.m", (a, b) => known(a.m, b.m) && order(a.m, b.m) === 0],
  ["LOWER(a.band) = LOWER(b.band)", (a, b) => known(a.band, b.band) && a.band.toLowerCase() === b.band.toLowerCase()],
  ["b.k < a.k AND b.k >= a.k - 3", (a, b) => known(a.k, b.k) && b.k < a.k && b.k >= a.k - 3],
  ["b.k - a.k BETWEEN 20 AND 22", (a, b) => known(a.k, b.k) && b.k - a.k >= 20 && b.k - a.k <= 22],
  ["ABS(a.m - b.m) <= 0.3", (a, b) => known(a.m, b.m) && Math.abs(a.m - b.m) <= 0.3],
  ["0.3 > ABS(b.m + 0.1 - a.k)", (a, b) => known(a.k, b.m) && Math.abs(b.m + 0.1 - a.k) < 0.3],
  ["b.m - a.m > 280", (a, b) => known(a.m, b.m) && order(b.m - a.m, 280) > 0],
  ["290 - b.m >= 580 - a.m", (a, b) => known(a.m, b.m) && order(290 - b.m, 580 - a.m) >= 0],
  ["b.t > a.t - INTERVAL '2 days' AND b.t <= a.t", (a, b) => b.day > a.day - 2 && b.day <= a.day],
  [
    "a.id <> b.id AND b.k < a.k AND a.band = b.band",
    (a, b) => known(a.k, b.k, a.band) && b.k < a.k && a.band === b.band,
  ],
];

const ON_SPHERE = "a.x = b.x AND a.y = b.y WITH SHAPE SPHERE(1 deg) OVER (x, y)";

/** Rows at two places, one of which is spelled in two ways. */
async function visits(dice, nodes, count) {
  const cluster = await TestCluster.start({ nodes });
  await cluster.sql("CREATE ARRAY A <id:int, band:string, k:int, m:double, t:timestamp> [x:double; y:double] KEY (id)");
  let ids = 0;
  const rarely = (values, usual) => (dice.chance(0.01) ? dice.pick(values) : usual);
  const visit = () => ({
    id: ids++,
    x: dice.pick([0, 360, 90]),
    band: rarely([null], `${dice.pick(["g", "G"])}${dice.int(0, 150)}`),
    k: rarely([null], dice.int(0, 300)),
    m: rarely([null, Number.NaN, Infinity, -Infinity], dice.int(0, 3000) / 10),
    day: dice.int(0, 300),
  });
  const add = async (more) => {
    const rows = dice.times(more, visit);
    const lines = rows.map(({ id, x, band, k, m, day }) => [id, x, 0, band, k, m, new Date(day * 864e5).toISOString()]);
    await cluster.batch("A", ["id,x,y,band,k,m,t", ...lines].join("\n"));
    return rows;
  };
  return { cluster, add, rows: await add(count) };
}

function countTrees() {
  const spy = vi.spyOn(Run.prototype, "keepTree");
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.length;
}

test.each(CONDITIONS.map((each, seed) => [...each, seed]))(
  "%s narrows, and loses no pair",
  async (sql, holds, seed) => {
    const trees = countTrees();
    const { cluster, add, rows: first } = await visits(new Dice(seed), 1 + (seed % 2), 1200);
    await cluster.sql(`CREATE ARRAY VIEW V AS SELECT a.id, COUNT(*) AS n, MAX(b.id) AS top
    FROM A a SIMILARITY JOIN A b ON ${sql} AND ${ON_SPHERE} GROUP BY a.id`);
    const rows = [...first, ...(await add(400))].filter(({ id }) => id % 5 !== 0);
    await cluster.sql("DELETE FROM A WHERE id % 5 = 0");
    const expected = rows.flatMap((a) => {
      const partners = rows.filter((b) => a.x % 360 === b.x % 360 && holds(a, b));
      return partners.length > 0 ? [[a.id, partners.length, partners.at(-1).id]] : [];
    });
    expect(await cluster.rows("SELECT id, n, top FROM V ORDER BY id")).toEqual(expected);
    expect([expected.length > 10, trees() > 0]).toEqual([true, true]);
  },
);

test.each([
  ["b.t <= a.t + INTERVAL '1 day' AND b.t >= a.t AND a.k = b.k", "(9000, 0, 0, -5, '9999-12-31')", /9999/],
  ["b.k BETWEEN a.k AND a.k + 1 AND 1 / (b.k - a.k) <> 7 AND a.band = b.band", "(9000, 0, 0, -5, NULL)", /by zero/],
  [
    "a.k = b.k AND 1 / (a.id + b.id - 9000) <> 7 AND a.band = b.band",
    "(9000, 0, 0, 777, NULL), (0, 0, 0, 777, NULL)",
    /by zero/,
  ],
])("a tree hides no pair on which %s fails", async (sql, values, error) => {
  const { cluster } = await visits(new Dice(1), 1, 3000);
  await cluster.sql(`DELETE FROM A WHERE id = 0; INSERT INTO A (id, x, y, k, t) VALUES ${values}`);
  await expect(cluster.rows(`SELECT COUNT(*) FROM A a SIMILARITY JOIN A b ON ${sql} AND ${ON_SPHERE}`)).rejects.toThrow(
    error,
  );
});

test.each([
  ["a third axis", "a.t = b.t AND", "AND BOX(-10:0) OVER (t)"],
  ["bounds on an attribute", "b.id <= a.id AND b.id >= a.id - 40 AND", ""],
])("with %s, the candidates grow with the matches and not with the history", async (_, terms, shapes) => {
  const candidatesFor = async (times) => {
    const rows = Array.from({ length: 4 * times }, (_, id) => [id, id >> 2, 5 * (id % 4), 0]);
    const { cluster } = await sensors(1, rows, [-10, 0]);
    let candidates = 0;
    cluster.network.onSend = ({ body }) => (candidates += body?.effort?.candidates ?? 0);
    const join = `A a SIMILARITY JOIN A b ON ${terms} a.x = b.x AND a.y = b.y WITH SHAPE L2(1) OVER (x, y) ${shapes}`;
    expect(await cluster.rows(`SELECT COUNT(*) FROM ${join}`)).toEqual([[4 * (11 * times - 55)]]);
    return candidates;
  };
  const [few, many] = [await candidatesFor(1000), await candidatesFor(8000)];
  expect(few).toBeGreaterThan(40_000);
  expect(many).toBeLessThan(10 * few);
});
