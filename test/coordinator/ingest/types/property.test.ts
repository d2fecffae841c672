/** Random batches and changes of type, beside a model that knows only the rules of the manual. */

import { expect, test } from "vitest";
import { seeds } from "../../../fuzz/support.ts";
import { TestCluster } from "../../../support/cluster.ts";
import { Dice } from "../../../support/dice.ts";
import { Follower } from "../../../support/follower.ts";

const SEEDS = seeds(12);

/** A double would round it. */
const WIDE = "9007199254740993";
const COLUMNS = ["x", "id", "v", "w"];
const NEAR = "A a SIMILARITY JOIN A b ON a.x = b.x WITH SHAPE L1(1)";
const most = (texts) => texts.reduce((a, b) => (Number(a) >= Number(b) ? a : b));
const near = (rows) =>
  rows.map((a) => {
    const others = rows.filter((b) => Math.abs(a.x - b.x) <= 1);
    return [a.id, others.length, most(others.map(({ v }) => v))];
  });

/** An anchored aggregation, a grouped aggregation that reads it, a materialisation, and a view that reads no column that changes. */
const VIEWS = {
  near: [`SELECT a.id, COUNT(*) AS n, MAX(b.v) AS top FROM ${NEAR} GROUP BY a.id`, "id, n, top", near],
  tops: [
    "SELECT top, COUNT(*) AS n FROM near GROUP BY top",
    "top, n",
    (rows) => {
      const tops = near(rows).map(([, , top]) => top);
      return [...new Set(tops)].map((top) => [top, tops.filter((each) => each === top).length]);
    },
  ],
  pairs: [
    `SELECT a.id, b.w FROM ${NEAR}`,
    "id, w",
    (rows) => rows.flatMap((a) => rows.filter((b) => Math.abs(a.x - b.x) <= 1).map((b) => [a.id, b.w])),
  ],
  total: ["SELECT COUNT(*) AS n FROM A", "n", (rows) => [[rows.length]]],
};

const sorted = (rows) => rows.map((row) => row.join()).sort();
const holds = (type, text) =>
  ({
    int32: !text.includes(".") && text.length < 10,
    int64: !text.includes("."),
    double: text !== WIDE,
    string: true,
  })[type];

/** Values are texts here, so that the model can round none. */
class Model {
  types = { x: "int64", id: "int32", v: "int32", w: "int32" };
  guessed = new Set(COLUMNS);
  rows = [];
  /** The columns that have held `WIDE`. */
  wide = new Set();

  /** Widens the column if it must and may. Returns whether it then holds the value. */
  admit(column, text) {
    if (!holds(this.types[column], text)) {
      const wider = text.includes(".") ? "double" : "int64";
      const isBarred = wider === "double" && (column === "id" || this.wide.has(column));
      if (!this.guessed.has(column) || this.types[column] === "double" || isBarred) return false;
      this.types[column] = wider;
    }
    if (text === WIDE) this.wide.add(column);
    return true;
  }

  upsert(row) {
    if (!COLUMNS.every((column) => this.admit(column, row[column]))) return false;
    this.rows = [...this.rows.filter(({ id }) => id !== row.id), row];
    return true;
  }

  copy() {
    return Object.assign(new Model(), structuredClone({ ...this }));
  }
}

class World {
  model = new Model();
  /** By version. */
  pasts = new Map();
  sent = [];

  constructor(cluster, dice) {
    Object.assign(this, { cluster, dice });
  }

  /** At most one value is odd, so that a bad row widens no other column. */
  randomRow() {
    const { dice, model } = this;
    const row = { x: `${dice.int(0, 12)}`, id: `${dice.int(1, 25)}`, v: `${dice.int(0, 9)}`, w: `${dice.int(0, 9)}` };
    const column = dice.pick(COLUMNS);
    const odd = dice.pick(column === "x" ? ["2.5"] : ["2.5", "5000000000", "5000000000", WIDE]);
    // A declared double rounds.
    const isRounded = odd === WIDE && model.types[column] === "double" && !model.guessed.has(column);
    return dice.chance(0.12) && !isRounded ? { ...row, [column]: odd } : row;
  }

  async batch() {
    const { dice, cluster } = this;
    const drawn = dice.times(dice.pick([1, 5, 14]), () => this.randomRow());
    // A row that its own batch replaces is in no version, and yet may be in the history.
    const rows = [...new Map(drawn.map((row) => [row.id, row])).values()];
    const onError = dice.pick(["abort", "skip"]);
    const next = this.model.copy();
    const rejected = rows.filter((row) => !next.upsert(row)).length;
    const text = [COLUMNS, ...rows.map((row) => Object.values(row))].join("\n");
    const options = { mode: "upsert", onError, id: `b${this.sent.length}` };
    const sending = cluster.batch("A", text, options);
    if (rejected > 0 && onError === "abort") return expect(sending).rejects.toMatchObject({ code: "bad_input" });
    const result = await sending;
    expect(result.rejected).toBe(rejected);
    this.model = next;
    this.sent.push({ text, options, result });
    this.pasts.set(result.version, next.rows);
  }

  async alter() {
    const { dice, cluster, model } = this;
    const column = dice.pick(COLUMNS);
    const numbers = column === "x" ? ["int64", "double"] : ["int32", "int64", "double"];
    // Texts are ordered in another way, which the model's MAX does not know.
    const type = dice.pick(column === "id" || column === "w" ? [...numbers, "string"] : numbers);
    const altering = cluster.sql(`ALTER ARRAY A ALTER COLUMN ${column} TYPE ${type}`);
    const fits = (rows) => rows.every((row) => holds(type, row[column]));
    if (!fits(model.rows)) return expect(altering).rejects.toMatchObject({ code: "bad_input" });
    const { notices } = await altering;
    model.types[column] = type;
    model.guessed.delete(column);
    const since = Number(/begins at version (\d+)/.exec(notices.join())?.[1] ?? 0);
    expect(since > 0).toBe(![...this.pasts.values()].every(fits));
    for (const version of this.pasts.keys()) if (version < since) this.pasts.delete(version);
    const readable = [...this.pasts.values()].flat();
    model.wide = new Set(COLUMNS.filter((each) => readable.some((row) => row[each] === WIDE)));
    if (since > 0) await this.follow("total");
    await this.follow("near");
  }

  async sendAgain() {
    if (this.sent.length === 0) return;
    const { text, options, result } = this.dice.pick(this.sent);
    expect(await this.cluster.batch("A", text, options)).toEqual({ ...result, duplicate: true });
  }

  async restart() {
    await this.cluster.restart();
    for (const name of ["near", "total"]) await this.follow(name);
  }

  async follow(name) {
    this.followers?.[name]?.watch.close();
    this.followers = { ...this.followers, [name]: new Follower(this.cluster.coordinator, name) };
    await this.followers[name].catchUp();
  }

  async check() {
    const { cluster, model, dice } = this;
    const described = await cluster.rows("DESCRIBE A");
    expect(Object.fromEntries(described)).toEqual(model.types);
    expect(new Set(described.flatMap((row) => (row[8] ? row[0] : [])))).toEqual(model.guessed);
    const same = async (query, rows) => expect(sorted(await cluster.rows(query)), query).toEqual(sorted(rows));
    await same("SELECT * FROM A", model.rows.map(Object.values));
    const withW = model.rows.filter(({ w }) => w === "3");
    await same("SELECT * FROM A WHERE w = '3'", withW.map(Object.values));
    for (const [name, [, columns, rowsOf]] of Object.entries(VIEWS))
      await same(`SELECT ${columns} FROM ${name}`, rowsOf(model.rows));
    const withTop = near(model.rows).filter(([, , top]) => top === "9");
    await same("SELECT id, n, top FROM near WHERE top = 9", withTop);
    for (const [name, follower] of Object.entries(this.followers))
      expect(sorted(await follower.catchUp()), name).toEqual(sorted(await cluster.rows(`SELECT * FROM ${name}`)));
    if (this.pasts.size === 0) return;
    const [version, rows] = dice.pick([...this.pasts]);
    await same(`SELECT * FROM A AS OF VERSION ${version}`, rows.map(Object.values));
  }
}

test.each(SEEDS)("types widen and change, and no value, view, version or batch id does (seed %i)", async (seed) => {
  const dice = new Dice(seed);
  const nodes = dice.int(1, 3);
  const cluster = await TestCluster.start({ nodes, seed, cacheBytes: dice.pick([30_000, 2 ** 30]) });
  await cluster.sql(`SET cluster.replicas = ${dice.int(1, nodes)}; SET chunk.max_rows = ${dice.pick([4, 100])};
    SET batch.slice_rows = ${dice.pick([3, 100])};
    CREATE ARRAY A <id:int32, v:int32, w:int32> [x=*,*,${dice.pick(["*", 4])}] KEY (id) GUESSED (${COLUMNS})`);
  for (const [name, [select]] of Object.entries(VIEWS)) await cluster.sql(`CREATE ARRAY VIEW ${name} AS ${select}`);
  await cluster.sql("CREATE INDEX ON A (w); CREATE INDEX ON near (top)");
  const world = new World(cluster, dice);
  for (const name of ["near", "total"]) await world.follow(name);
  for (let step = 0; step < 12; step++) {
    await world[dice.pick(["batch", "batch", "batch", "batch", "batch", "alter", "alter", "sendAgain", "restart"])]();
    await world.check();
  }
  expect(cluster.coordinator.status().runsToCopy).toBe(0);
  expect(cluster.errors).toEqual([]);
});
