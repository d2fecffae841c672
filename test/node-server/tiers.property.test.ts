/** Rows that revisit a few places are told apart by a third axis. */
import { expect, test } from "vitest";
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

test("the candidates grow with the matches, and not with the history", async () => {
  const candidatesFor = async (times) => {
    const rows = Array.from({ length: 4 * times }, (_, id) => [id, id >> 2, 5 * (id % 4), 0]);
    const { cluster, join } = await sensors(1, rows, [-10, 0]);
    let candidates = 0;
    cluster.network.onSend = ({ body }) => (candidates += body?.effort?.candidates ?? 0);
    expect(await cluster.rows(`SELECT COUNT(*) ${join}`)).toEqual([[4 * (11 * times - 55)]]);
    return candidates;
  };
  const [few, many] = [await candidatesFor(1000), await candidatesFor(8000)];
  expect(few).toBeGreaterThan(40_000);
  expect(many).toBeLessThan(10 * few);
});
