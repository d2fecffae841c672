/** Random arrays, and a model of each as a plain list of rows. Nothing here comes from the product. */

import { spell } from "./values.ts";

const DAY = 86_400_000;

/** What a dimension holds. Values lie on a coarse lattice, so that rows meet and offsets fall exactly on borders. */
const AXES = {
  integer: { type: "int64", bounds: "-12,12", chunks: [1, 2, 5, 30], value: (dice) => dice.int(-6, 6) },
  real: {
    type: "double",
    bounds: "-4,4",
    chunks: [0.3, 1, 2.5],
    value: (dice) => dice.int(-12, 12) * dice.pick([0.25, 0.1]) + 0,
  },
  time: {
    type: "timestamp",
    bounds: "*,*",
    chunks: ["1 days", "50 hours"],
    value: (dice) => new Date(dice.int(0, 16) * (DAY / 2)),
  },
  lon: {
    type: "double",
    bounds: "-400,800",
    chunks: [1, 7, 90],
    value: (dice) => dice.pick([0, 0, 180, -180, 360, 720, 90, dice.int(-180, 360)]) + dice.int(-6, 6) / 2,
  },
  lat: {
    type: "double",
    bounds: "-90,90",
    chunks: [1, 7, 90],
    value: (dice) =>
      dice.pick([-1, 1]) * dice.pick([90 - dice.int(0, 5) / 2, dice.int(0, 4) / 2, 60 + dice.int(0, 4) / 2]) + 0,
  },
};

const SPACES = [
  ["integer"],
  ["real"],
  ["integer", "integer"],
  ["real", "integer"],
  ["integer", "real", "integer"],
  ["time", "real"],
  ["lon", "lat"],
  ["lat", "lon"],
  ["lon", "lat", "time"],
  ["lon", "lat", "real"],
  ["integer", "integer", "integer", "integer"],
];

const ATTRIBUTES = {
  v: {
    type: "double",
    value: (dice) => dice.pick([dice.int(-5, 5), dice.int(-50, 50) / 10, dice.pick([1e16, -1e16, 1e40, 1e-9]), 0.1]),
  },
  w: {
    type: "double",
    value: (dice) => (dice.chance(0.1) ? dice.pick([Number.NaN, Infinity, -Infinity]) : dice.int(0, 9)),
  },
  n: { type: "int64", value: (dice) => BigInt(dice.int(-3, 3)) + dice.pick([0n, 0n, 2n ** 53n, -(2n ** 53n)]) },
  k: { type: "int32", value: (dice) => dice.int(0, 3) },
  s: { type: "string", value: (dice) => dice.pick(["a", "b", "NA", "é,", 'q"', "long".repeat(9)]) },
};

const TERM_TYPES = { int32: "small", int64: "wide", double: "real", string: "text", timestamp: "time" };

export function randomSpace(dice) {
  return dice.pick(SPACES);
}

export class ModelArray {
  rows = [];
  /** The names of the attributes that it has gained, each with the one that it is like. */
  added = new Map();

  constructor(name, space, dice) {
    this.name = name;
    const grid = dice.pick([0, 0, 0.5, 1]);
    this.dimensions = dice.chance(0.7)
      ? space.map((axis, i) => ({ name: `d${i}`, axis }))
      : dice.shuffled(space.map((axis, i) => ({ name: `d${i}`, axis })));
    this.dimensionSql = this.dimensions.map(({ name, axis }) => {
      const { type, bounds, chunks } = AXES[axis];
      return `${name}:${type}=${dice.chance(0.7) ? bounds : "*,*"}${dice.chance(grid) ? `,${dice.pick(chunks)}` : ""}`;
    });
    this.kind = dice.pick(["position", "key", "key", "duplicates"]);
    this.idType = dice.pick(["int64", "int64", "string"]);
    this.columns = [...this.dimensions.map(({ name }) => name), "id", ...Object.keys(ATTRIBUTES)];
    const key = dice.pick([["id"], ["id"], ["id", "d0"]]);
    this.identity = { position: this.dimensions.map(({ name }) => name), key, duplicates: this.columns }[this.kind];
    /** A position at which most of its rows lie. */
    this.pile = this.kind !== "position" && dice.chance(0.3) ? this.randomPosition(dice) : undefined;
  }

  /** As a `FROM` sees it now. */
  get relation() {
    const dimensions = this.dimensions.map(({ name, axis }) => {
      return { name, axis, isSure: true, type: axis === "integer" ? "small" : TERM_TYPES[AXES[axis].type] };
    });
    const attributes = this.columns.slice(dimensions.length).map((name) => {
      return { name, type: TERM_TYPES[name === "id" ? this.idType : ATTRIBUTES[this.added.get(name) ?? name].type] };
    });
    const columns = [...dimensions, ...attributes];
    return {
      sql: this.name,
      isArray: true,
      kind: this.kind,
      identity: [...this.identity],
      columns,
      rows: () => this.rows,
    };
  }

  /** Returns the statement. */
  addColumn(dice) {
    const [name, like] = [`x${this.added.size}`, dice.pick(Object.keys(ATTRIBUTES))];
    this.added.set(name, like);
    this.columns.push(name);
    for (const row of this.rows) row[name] = null;
    return `ALTER ARRAY ${this.name} ADD COLUMN ${name}:${ATTRIBUTES[like].type}`;
  }

  get createSql() {
    const attributes = [
      `id:${this.idType}`,
      ...Object.entries(ATTRIBUTES).map(([name, { type }]) => `${name}:${type}`),
    ];
    const identity = { position: "", key: `KEY (${this.identity})`, duplicates: "DUPLICATES" }[this.kind];
    return `CREATE ARRAY ${this.name} <${attributes}> [${this.dimensionSql.join("; ")}] ${identity}`;
  }

  randomPosition(dice) {
    return Object.fromEntries(this.dimensions.map(({ name, axis }) => [name, AXES[axis].value(dice)]));
  }

  randomRow(dice) {
    const id = BigInt(dice.int(0, 150)) + dice.pick([0n, 2n ** 60n]);
    const row = { id: this.idType === "string" ? `x${id}` : id };
    Object.assign(row, this.pile && dice.chance(0.7) ? this.pile : this.randomPosition(dice));
    for (const [name, { value }] of Object.entries(ATTRIBUTES)) row[name] = dice.chance(0.15) ? null : value(dice);
    for (const [name, like] of this.added) row[name] = ATTRIBUTES[like].value(dice);
    return row;
  }

  /** A row with the identity of a stored one, if there is any. */
  knownRow(dice) {
    const known = dice.pick(this.rows) ?? this.randomRow(dice);
    return { ...this.randomRow(dice), ...Object.fromEntries(this.identity.map((name) => [name, known[name]])) };
  }

  identityOf(row) {
    return this.identity.map((name) => spell(row[name])).join("|");
  }

  /** Applies [op, row] pairs in order, and returns how many of them conflict. Those are left out. */
  apply(changes) {
    let conflicts = 0;
    for (const [op, row] of changes) {
      const identity = this.identityOf(row);
      const at = this.rows.findIndex((other) => this.identityOf(other) === identity);
      if (at >= 0 && op === "ignore") continue;
      if (at >= 0 && op === "insert" && this.kind !== "duplicates") {
        conflicts++;
        continue;
      }
      if (at >= 0 && op !== "insert") this.rows.splice(at, 1);
      if (op !== "delete") this.rows.push(row);
    }
    return conflicts;
  }

  csv(changes) {
    const cell = (value) => (value === null ? "" : `"${spell(value).replaceAll('"', '""')}"`);
    const lines = changes.map(([op, row]) => [
      op === "upsert" ? "update" : op,
      ...this.columns.map((name) => cell(row[name])),
    ]);
    return [["op", ...this.columns], ...lines].join("\n");
  }
}
