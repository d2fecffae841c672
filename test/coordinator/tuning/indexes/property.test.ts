import { expect, test } from "vitest";
import { seeds } from "../../../fuzz/support.ts";
import { canonical } from "../../../oracle/values.ts";
import { TestCluster } from "../../../support/cluster.ts";
import { Dice } from "../../../support/dice.ts";
import { reorganise } from "../../../support/reorganise.ts";
import { ARRAY, createSql, randomQuery, randomRow, VIEWS } from "./model.ts";

// SEEDS=1000-2000 runs others, and SEEDS=17 replays one.
const SEEDS = seeds(25);

const STEPS = 6;
const QUERIES_PER_STEP = 15;
const IDS = 500;

test.each(SEEDS)(
  "queries equal brute force with whole indexes, partial ones and none, in any layout and grid (seed %i)",
  async (seed) => {
    const dice = new Dice(seed);
    const nodes = dice.int(1, 3);
    const cluster = await TestCluster.start({ nodes, seed, cacheBytes: dice.pick([2 ** 30, 2 ** 30, 150_000]) });
    const relations = [ARRAY, ARRAY, ...dice.some(VIEWS).slice(0, 2)];
    await cluster.sql(`${createSql(dice)}; SET chunk.max_rows = ${dice.pick([40, 150, 1000])};
    SET cluster.replicas = ${dice.int(1, Math.min(2, nodes))}; SET maintenance.lambda = ${dice.pick([0, 0.5])}`);
    for (const { name, select } of relations.slice(2)) await cluster.sql(`CREATE ARRAY VIEW ${name} AS ${select}`);

    const stored = new Map();
    const past = [];
    const targets = dice
      .times(4, () => dice.pick(relations))
      .map((relation) => [relation, dice.pick(relation.columns)]);
    let served = 0;
    for (let step = 0; step < STEPS; step++) {
      const [{ version }] = await Promise.all([
        change(dice, cluster, stored, step),
        changeIndexes(dice, cluster, targets, step),
      ]);
      past.push({ version, rows: [...stored.values()] });
      if (dice.chance(0.2)) await cluster.coordinator.checkpoint();
      if (dice.chance(0.2)) await cluster.restart(dice.chance(0.5) ? undefined : [dice.pick(cluster.ids)]);
      if (dice.chance(0.5)) await buildPartly(dice, cluster, dice.pick(targets));

      // The queries run during it, and after it.
      const reorganising = dice.chance(0.7) && reorganise(new Dice(dice.int(0, 1e9)), cluster, "A");
      for (let count = 0; count < QUERIES_PER_STEP; count++) {
        const [relation, column] = dice.pick(targets);
        const then = dice.chance(0.1) ? dice.pick(past) : undefined;
        const from = then ? `${relation.name} AS OF VERSION ${then.version}` : relation.name;
        const rows = [...stored.values()];
        const query = randomQuery(dice, relation, from, column, relation.rows(then?.rows ?? rows), rows);
        const result = await cluster.sql(query.sql).catch((error) => expect.fail(`${query.sql}: ${error.stack}`));
        expect(canonical(result.rows), query.sql).toEqual(canonical(query.rows));
        served += result.stats.indexes.length;
      }
      await reorganising;
    }
    expect(served).toBeGreaterThan(0);
    expect(await cluster.differences()).toBe(0);
    expect(cluster.errors).toEqual([]);
  },
);

function change(dice, cluster, stored, step) {
  const lines = dice.times(step === 0 ? IDS : dice.pick([1, 10, 200]), () => {
    const [op, row] = [dice.chance(step === 0 ? 0 : 0.3) ? "delete" : "update", randomRow(dice, IDS)];
    if (op === "delete") stored.delete(row.id);
    else stored.set(row.id, row);
    return [op, ...ARRAY.columns.map((column) => row[column] ?? "")].join();
  });
  return cluster.batch("A", [`op,${ARRAY.columns}`, ...lines].join("\n"), { mode: "changes" });
}

async function changeIndexes(dice, cluster, targets, step) {
  for (const [{ name }, column] of targets) {
    const index = `${name}_${column}`;
    if (dice.chance(step === 0 ? 0.9 : 0.3))
      await cluster.sql(`CREATE INDEX IF NOT EXISTS ${index} ON ${name} (${column})`);
    else if (dice.chance(0.3)) await cluster.sql(`DROP INDEX IF EXISTS ${index}`);
  }
}

/** Puts an automatic index in the place of the user's, and stops idle time after some of its chunks. */
async function buildPartly(dice, cluster, [{ name }, column]) {
  const { tuning, catalog, database } = cluster.coordinator;
  await cluster.sql(`DROP INDEX IF EXISTS ${name}_${column}`);
  tuning.stop();
  const place = (await cluster.rows(`DESCRIBE ${name}`)).findIndex(([own]) => own === column);
  tuning.indexes.add(tuning.indexes.freeName("partial"), catalog.get(name), place, "auto", "");
  const { transaction, close } = await database.read((reader) => reader);
  for (const { work, part } of tuning.indexes.tasks())
    if (dice.chance(0.6)) await work(transaction, new Set([part]), false);
  close();
}
