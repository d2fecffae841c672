import { ok } from "node:assert/strict";
import { asArrayViewError } from "../shared/base/errors.ts";
import type { Clients } from "./clients.ts";
import type { SimulatedCluster } from "./cluster.ts";
import { ARRAYS, type Relation } from "./model.ts";

/**
 * A client that changes indexes, chunks, layouts and types, and then runs queries that use them. No answer may change.
 */
export class Administrator {
  /** For each index that exists for certain, a query that it could serve. */
  private readonly indexed = new Map<string, () => Promise<void>>();
  /** By array: the layout that it has for certain. */
  private readonly layouts = new Map<string, string>();

  constructor(
    private readonly cluster: SimulatedCluster,
    private readonly clients: Clients,
  ) {}

  async tuneSomehow(): Promise<void> {
    const change = this.cluster.dice.pick(["index", "index", "rechunk", "setLayout", "changeType"] as const);
    await this[change]();
    for (const lookUp of this.indexed.values()) await lookUp();
  }

  /** Checks that each acknowledged index and layout still exists, and that the indexes still lead to the right rows. */
  async check(): Promise<void> {
    const { indexes, layouts } = await this.cluster.insist(async (coordinator) => coordinator.status());
    const kept = layouts.map(({ array, layout }) => `${array} ${layout}`);
    const names = indexes.map(({ name }) => name);
    for (const [name, layout] of this.layouts) ok(kept.includes(`${name} ${layout}`), `${name} has lost its layout`);
    for (const [name, lookUp] of this.indexed) {
      ok(names.includes(name), `the index ${name} was acknowledged, but is forgotten`);
      await this.clients.unlessExcused(lookUp());
    }
  }

  private async index(): Promise<void> {
    const { dice } = this.cluster;
    const { relations } = this.clients;
    const relation = dice.pick([...relations, ...relations.slice(ARRAYS.length)]);
    const columns = relation.columns.split(", ");
    const place = dice.pick([columns.length - 1, dice.int(0, columns.length - 1)]);
    const name = `${relation.name}_${columns[place]}`;
    if (dice.chance(0.2)) {
      this.indexed.delete(name);
      return this.run(`DROP INDEX IF EXISTS ${name}`);
    }
    await this.run(`CREATE INDEX IF NOT EXISTS ${name} ON ${relation.name} (${columns[place]})`);
    this.indexed.set(name, () => this.lookUp(relation, place));
  }

  private async rechunk(): Promise<void> {
    const { dice } = this.cluster;
    const array = dice.pick(ARRAYS.filter(({ name }) => name !== "roster"));
    const lengths = dice.times(2, () => dice.pick(["*", "3", "5", "12", "12"]));
    await this.run(`ALTER ARRAY ${array.name} RECHUNK ${dice.chance(0.2) ? "AUTO" : `(${lengths})`}`);
    await this.clients.read(array);
  }

  /** Each of these types holds all that the clients send. */
  private async changeType(): Promise<void> {
    const { dice } = this.cluster;
    const array = dice.pick(ARRAYS);
    const change = dice.pick(["id TYPE int32", "id TYPE int64", "id TYPE double", "x TYPE double", "v TYPE double"]);
    await this.run(`ALTER ARRAY ${array.name} ALTER COLUMN ${change}`);
    await this.clients.read(array);
  }

  private async setLayout(): Promise<void> {
    const { dice } = this.cluster;
    const array = dice.pick(ARRAYS);
    const layout = dice.pick(["sorted by (v)", "zorder (id, v)"]);
    this.layouts.delete(array.name);
    try {
      await this.run(`ALTER ARRAY ${array.name} SET LAYOUT ${layout}`);
      this.layouts.set(array.name, layout);
    } catch (error) {
      // Some nodes have next to no memory.
      if (asArrayViewError(error).code !== "limit") throw error;
    }
    await this.lookUp(array, 3);
  }

  private async run(statement: string): Promise<void> {
    this.clients.history.saw((await this.clients.sql(statement)).version);
    this.cluster.tell(statement);
  }

  private lookUp(relation: Relation, place: number): Promise<void> {
    const { dice } = this.cluster;
    const keys = dice.times(2, () => dice.int(0, 9));
    const from = `${relation.name} WHERE ${relation.columns.split(", ")[place]} IN (${keys})`;
    const rows: Relation["rows"] = (state) => relation.rows(state).filter((row) => keys.includes(row[place]));
    return this.clients.read({ ...relation, rows }, { from, pauseMs: dice.pick([0, 0, 0, 3000]) });
  }
}
