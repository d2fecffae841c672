import { expect, test } from "vitest";
import { systemClock } from "../../../shared/base/runtime/clock.ts";
import { seeds } from "../../fuzz/support.ts";
import { ModelArray, randomSpace } from "../../oracle/arrays.ts";
import { TooLarge } from "../../oracle/joins.ts";
import { randomSelect } from "../../oracle/selects.ts";
import { canonical } from "../../oracle/values.ts";
import { TestCluster } from "../../support/cluster.ts";
import { Dice } from "../../support/dice.ts";
import { Follower } from "../../support/follower.ts";
import { reorganise } from "../../support/reorganise.ts";

// SEEDS=1000-5000 runs others, and SEEDS=17 replays one. CACHE_BYTES=20000 makes them all spill.
const SEEDS = seeds(18);

const STEPS = 10;

test.each(SEEDS)("views and queries equal the brute-force oracle after every batch (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const drawn = dice.pick([2 ** 30, 2 ** 30, 300_000, 60_000]);
  const cacheBytes = Number(process.env.CACHE_BYTES ?? drawn);
  // With made-up processor times, tiny joins look long, so that they are divided and nodes differ in speed.
  const ticks = new Dice(-seed);
  let cpuMs = 0;
  const clock = seed % 2 === 0 ? { ...systemClock, cpuMs: () => (cpuMs += 100 * ticks.random() ** 4) } : undefined;
  const cluster = await TestCluster.start({ nodes: dice.int(1, 4), seed, cacheBytes, clock });
  const world = new World(dice, cluster);
  const extra = new Dice(seed + 1e6);
  await cluster.sql(`${world.arrays.map((array) => array.createSql).join(";")}; ${randomSettings(dice)}`);

  for (let step = 0; step < STEPS; step++) {
    if (dice.chance(0.1)) await cluster.sql(randomSettings(dice));
    if (dice.chance(0.15)) await cluster.coordinator.checkpoint();
    if (dice.chance(0.05)) await cluster.sql(dice.pick(world.arrays).addColumn(dice));
    // The view is built while the batch runs.
    const defining = world.defineView();
    for (let turn = dice.int(0, 60); turn > 0; turn--) await cluster.clock.pause();
    const reorganising = extra.chance(0.3) && reorganise(extra, cluster, extra.pick(world.arrays).relation.sql);
    await Promise.all([defining, reorganising, world.change(dice.pick(world.arrays))]);
    if (dice.chance(0.1)) await cluster.restart(dice.chance(0.5) ? undefined : [dice.pick(cluster.ids)]);

    await world.dropViewsTooLarge();
    for (const relation of world.relations)
      await world.expectRows(`SELECT ${namesOf(relation)} FROM ${relation.sql}`, relation);
    await world.checkQuery();
    await world.checkThePast();
    await world.checkChanges();
  }
  expect(await cluster.differences()).toBe(0);
  expect(cluster.errors).toEqual([]);
});

/** Some arrays and views, in the cluster and in the model. */
class World {
  views = [];
  /** For some versions, the rows that each array had. */
  past = [];
  count = 0;

  constructor(dice, cluster) {
    Object.assign(this, { dice, cluster });
    const space = randomSpace(dice);
    this.arrays = dice.times(
      dice.int(1, 2),
      (i) => new ModelArray(`A${i}`, i > 0 && dice.chance(0.3) ? randomSpace(dice) : space, dice),
    );
  }

  get relations() {
    return [...this.arrays.map((array) => array.relation), ...this.views];
  }

  async defineView() {
    const { dice, views, relations } = this;
    if (views.length > 0 && dice.chance(0.1)) {
      await this.cluster.sql(`CREATE OR REPLACE ${dice.pick(views).definition}`);
      this.past = [];
      return;
    }
    if (views.length >= 5 || !dice.chance(views.length < 3 ? 0.9 : 0.3)) return;
    // Most selects are all but empty, and those test little.
    const draw = (seed) => randomSelect(relations, seed, seed + 1);
    const candidates = dice.times(4, () => dice.int(1, 1e9));
    const seed = candidates.find((each) => !isTooLarge(draw(each)) && draw(each).rows().length > 2) ?? candidates[0];
    const select = draw(seed);
    if (isTooLarge(select)) return;
    const name = `V${this.count++}`;
    const declared = dice.chance(0.2) ? select.columns.filter(({ isSure, type }) => isSure && type !== "time") : [];
    const dimensions =
      declared.length > 0 ? `[${declared.map((column) => `${column.name}:double=*,*`).join("; ")}]` : "";
    const definition = `ARRAY VIEW ${name} ${dimensions} AS ${select.select}`;
    const { version } = await this.cluster.sql(`CREATE ${definition}`);
    const columns = select.columns.map((column) => {
      if (declared.length === 0) return column;
      return declared.includes(column)
        ? { ...column, type: "real", axis: column.axis ?? "real" }
        : { ...column, axis: undefined };
    });
    const reshaped = (shapeSeed) => randomSelect(relations, seed, shapeSeed);
    views.push({
      ...select,
      columns,
      reads: undefined,
      sources: select.reads,
      sql: name,
      definition,
      version,
      reshaped,
    });
  }

  change(array) {
    return (this.dice.chance(0.2) ? randomStatement : randomBatch)(this.dice, this.cluster, array);
  }

  async dropViewsTooLarge() {
    for (const view of this.views.filter(isTooLarge).reverse()) await this.cluster.sql(`DROP ARRAY VIEW ${view.sql}`);
    this.views = this.views.filter((view) => !isTooLarge(view));
  }

  /** A view's own `SELECT`, or the same with other shapes, with and without the help of views. */
  async checkQuery() {
    const { dice, views, cluster } = this;
    const view = dice.pick(views);
    const query = view && (dice.chance(0.3) ? view : view.reshaped(dice.int(1, 1e9)));
    const isGone = (relation) => !this.relations.some(({ sql }) => sql === relation.sql);
    if (!query || (query.reads ?? query.sources).some(isGone) || isTooLarge(query)) return;
    for (const use of ["never", dice.pick(["always", "always", "auto"])]) {
      await cluster.sql(`SET query.use_views = '${use}'`);
      await this.expectRows(query.select, query);
    }
  }

  async checkThePast() {
    const { dice, arrays, cluster } = this;
    const now = { version: cluster.coordinator.catalog.version, rows: arrays.map((array) => [...array.rows]) };
    const then = dice.chance(0.4) ? dice.pick(this.past) : undefined;
    this.past.push(now);
    if (!then) return;
    const relation = dice.pick(this.relations.filter(({ version = 0 }) => version <= then.version));
    const restore = ({ rows }) => {
      for (const [i, array] of arrays.entries()) array.rows = [...rows[i]];
    };
    restore(then);
    await this.expectRows(`SELECT ${namesOf(relation)} FROM ${relation.sql} AS OF VERSION ${then.version}`, relation);
    restore(now);
  }

  /** One view is followed for some batches, from a snapshot or from an earlier version. */
  async checkChanges() {
    const { dice, cluster, views } = this;
    const { coordinator } = cluster;
    const isStill = this.follower?.coordinator === coordinator && coordinator.catalog.views.has(this.follower.view.id);
    if (!isStill || dice.chance(0.3)) {
      this.follower?.watch.close();
      this.follower = undefined;
      const name = dice.pick(views)?.sql;
      if (!name) return;
      const { since: defined } = coordinator.catalog.get(name).view;
      const since = dice.pick([0, ...this.past.map(({ version }) => version).filter((version) => version >= defined)]);
      const rows = since > 0 ? await cluster.rows(`SELECT * FROM ${name} AS OF VERSION ${since}`) : [];
      this.follower = new Follower(coordinator, name, since, rows);
    }
    const { name, watch } = this.follower;
    const view = views.find(({ sql }) => sql === name);
    const places = view.columns.map((column) => watch.fields.findIndex((field) => field.name === column.name));
    const rows = (await this.follower.catchUp()).map((row) => places.map((place) => row[place]));
    expect(canonical(rows), view.definition).toEqual(canonical(expectedRows(view)));
  }

  async expectRows(query, relation) {
    const expected = expectedRows(relation);
    const story = [...this.arrays.map((array) => array.createSql), ...this.views.map((view) => view.definition), query];
    const rows = await this.cluster.rows(query).catch((error) => expect.fail(`${story.join("\n")}\n${error.stack}`));
    expect(canonical(rows), story.join("\n")).toEqual(canonical(expected));
  }
}

function expectedRows(relation) {
  return relation.rows().map((row) => relation.columns.map(({ name }) => row[name] ?? null));
}

function namesOf({ columns }) {
  return columns.map(({ name }) => name).join(", ");
}

function isTooLarge(relation) {
  try {
    relation.rows();
    return false;
  } catch (error) {
    if (error instanceof TooLarge) return true;
    throw error;
  }
}

function randomSettings(dice) {
  return `SET maintenance.strategy = '${dice.pick(["static", "differential", "views", "reassign", "reassign"])}';
    SET maintenance.placement = '${dice.pick(["hash", "range"])}';
    SET maintenance.lambda = ${dice.pick([0, 0.5, 1])}; SET maintenance.window = ${dice.pick([0, 2, 5])};
    SET chunk.max_rows = ${dice.pick([4, 12, 40, 1000])}; SET batch.slice_rows = ${dice.pick([15, 1000, 1000])}`;
}

async function randomBatch(dice, cluster, array) {
  const ops = array.kind === "duplicates" ? ["insert", "delete"] : ["insert", "upsert", "delete"];
  const mode = dice.pick([...ops, "insert", "ignore", "changes", "changes"]);
  const changes = [];
  for (let count = dice.pick([1, 5, 15, 35]); count > 0; count--) {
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
