import { expect, test } from "vitest";
import { ModelArray, randomSpace } from "./oracle/arrays.ts";
import { canonical, randomView } from "./oracle/views.ts";
import { TestCluster } from "./support/cluster.ts";
import { Dice } from "./support/dice.ts";

// SEEDS=1000-5000 runs others, and SEEDS=17 replays one.
const [first, last = first] = (process.env.SEEDS ?? "1-80").split("-").map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, i) => first + i);

const STEPS = 12;

test.each(seeds)("views equal the brute-force oracle after every batch (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const cluster = await TestCluster.start({
    nodes: dice.int(1, 4),
    seed,
    cacheBytes: dice.pick([2 ** 30, 2 ** 30, 20_000]),
  });
  const space = randomSpace(dice);
  const arrays = dice.times(dice.int(1, 2), (i) => new ModelArray(`A${i}`, space, dice));
  const views = [];
  await cluster.sql(`${arrays.map((array) => array.sql).join(";")}; ${randomSettings(dice)}`);

  for (let step = 0; step < STEPS; step++) {
    if (views.length < 4 && dice.chance(views.length < 2 ? 0.8 : 0.2)) {
      const view = { name: `V${views.length}`, ...randomView(dice, dice.pick(arrays), dice.pick(arrays)) };
      await cluster.sql(`CREATE ARRAY VIEW ${view.name} AS ${view.select}`);
      views.push(view);
    }
    if (dice.chance(0.1)) await cluster.sql(randomSettings(dice));
    if (dice.chance(0.15)) await cluster.coordinator.checkpoint();
    const array = dice.pick(arrays);
    await (dice.chance(0.2) ? randomStatement : randomBatch)(dice, cluster, array);
    if (dice.chance(0.1)) await cluster.restart(dice.chance(0.5) ? undefined : [dice.pick(cluster.ids)]);

    const stored = array.rows.map((row) => array.columns.map((name) => row[name]));
    expect(canonical(await cluster.rows(`SELECT * FROM ${array.name}`)), `${array.sql}, step ${step}`).toEqual(
      canonical(stored),
    );
    for (const view of views) await expectRows(cluster, `SELECT ${view.names} FROM ${view.name}`, view, step);
  }
  for (const view of views) await expectRows(cluster, view.select, view, STEPS);
  expect(cluster.errors).toEqual([]);
});

async function expectRows(cluster, query, view, step) {
  const rows = view.rows();
  const overflows = rows.flat().some((value) => typeof value === "bigint" && value !== BigInt.asIntN(64, value));
  if (overflows) await expect(cluster.rows(query)).rejects.toThrow(/overflow/);
  else expect(canonical(await cluster.rows(query)), `${view.select}, step ${step}`).toEqual(canonical(rows));
}

function randomSettings(dice) {
  return `SET maintenance.strategy = '${dice.pick(["static", "differential", "reassign", "reassign"])}';
    SET maintenance.placement = '${dice.pick(["hash", "range"])}';
    SET maintenance.lambda = ${dice.pick([0, 0.5, 1])}; SET maintenance.window = ${dice.pick([0, 2, 5])};
    SET chunk.max_rows = ${dice.pick([2, 8, 40, 1000])}; SET batch.slice_rows = ${dice.pick([15, 1000, 1000])}`;
}

async function randomBatch(dice, cluster, array) {
  const ops = array.kind === "duplicates" ? ["insert", "delete"] : ["insert", "upsert", "delete"];
  const mode = dice.pick([...ops, "insert", "ignore", "changes", "changes"]);
  const changes = [];
  for (let count = dice.pick([1, 5, 20, 60]); count > 0; count--) {
    const op = mode === "changes" ? dice.pick(ops) : mode;
    const row = dice.chance(op === "delete" ? 0.7 : 0.2) ? array.knownRow(dice) : array.randomRow(dice);
    changes.push([op, changes.length > 0 && dice.chance(0.1) ? dice.pick(changes)[1] : row]);
  }
  const before = [...array.rows];
  const conflicts = array.apply(changes);
  const onError = dice.chance(0.8) ? "skip" : "abort";
  const sending = cluster.batch(array.name, array.csv(changes), { mode, onError });
  if (conflicts > 0 && onError === "abort") {
    array.rows = before;
    await expect(sending).rejects.toMatchObject({ code: "conflict" });
  } else {
    expect(await sending).toMatchObject({ rows: changes.length - conflicts, rejected: conflicts });
  }
}

async function randomStatement(dice, cluster, array) {
  const k = dice.int(0, 3);
  const hit = array.rows.filter((row) => row.k === k).length;
  const deleting = dice.chance(0.5);
  const sql = deleting ? `DELETE FROM ${array.name}` : `UPDATE ${array.name} SET v = -v, k = (k + 1) % 4`;
  const updated = (row) => (deleting ? [] : { ...row, v: row.v === null ? null : 0 - row.v, k: (k + 1) % 4 });
  array.rows = array.rows.flatMap((row) => (row.k === k ? updated(row) : row));
  expect((await cluster.sql(`${sql} WHERE k = ${k}`)).batch.rows).toBe(hit);
}
