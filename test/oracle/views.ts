/** Random views, and their rows by brute force: every row against every row. */
import { spell } from "./arrays.ts";
import { randomJoin } from "./shapes.ts";

const known = (...values) => values.every((value) => value !== null);
const column = (side, name) => ({ sql: `${side}.${name}`, of: (pair) => pair[side][name] });

const CONDITIONS = [
  { sql: "a.k <> b.k", of: ({ a, b }) => known(a.k, b.k) && a.k !== b.k },
  { sql: "a.k < b.k", of: ({ a, b }) => known(a.k, b.k) && a.k < b.k },
  { sql: "a.k >= 1", of: ({ a }) => known(a.k) && a.k >= 1 },
  { sql: "b.s IS NOT NULL", of: ({ b }) => known(b.s) },
  { sql: "b.k + 1 IN (1, 3)", of: ({ b }) => b.k === 0 || b.k === 2 },
  { sql: "(a.s = b.s OR b.v > 0)", of: ({ a, b }) => (known(a.s) && a.s === b.s) || b.v > 0 },
];

const NUMBERS = [
  ...["v", "w", "n", "k"].map((name) => column("b", name)),
  column("a", "v"),
  { sql: "b.v - a.v", of: ({ a, b }) => (known(a.v, b.v) ? b.v - a.v : null) },
  { sql: "CASE WHEN b.k > 0 THEN a.k / b.k END", of: ({ a, b }) => (b.k > 0 && known(a.k) ? a.k / b.k : null) },
];

/** Every finite value in these tests is a whole multiple of this. */
const SCALE = 2 ** 200;

function exactSum(values) {
  if (typeof values[0] === "bigint") return values.reduce((sum, value) => sum + value);
  if (!values.every(Number.isFinite)) return values.reduce((sum, value) => sum + value);
  return Number(values.reduce((sum, value) => sum + BigInt(value * SCALE), 0n)) / SCALE;
}

const isLess = (a, b) => (Number.isNaN(b) ? !Number.isNaN(a) : a < b);

const AGGREGATES = {
  COUNT: (values) => values.length,
  SUM: (values) => (values.length > 0 ? exactSum(values) : null),
  AVG: (values) => (values.length > 0 ? Number(exactSum(values)) / values.length : null),
  MIN: (values) => values.reduce((best, value) => (best === null || isLess(value, best) ? value : best), null),
  MAX: (values) => values.reduce((best, value) => (best === null || isLess(best, value) ? value : best), null),
};

function randomAggregate(dice) {
  if (dice.chance(0.2)) return { sql: "COUNT(*)", of: (pairs) => pairs.length };
  const name = dice.pick(Object.keys(AGGREGATES));
  const others = [column("b", "s"), column("b", "d0")];
  // Hundreds of wide integers would overflow a sum, which is an error with a test of its own.
  const numbers = NUMBERS.filter(({ sql }) => name !== "SUM" || sql !== "b.n" || dice.chance(0.5));
  const input = dice.pick(name === "SUM" || name === "AVG" ? numbers : [...numbers, ...others]);
  return {
    sql: `${name}(${input.sql})`,
    of: (pairs) => AGGREGATES[name](pairs.map(input.of).filter((value) => value !== null)),
  };
}

function randomKeys(dice, arrays) {
  const side = dice.pick(["a", "a", "b"]);
  const positions = arrays[side].dimensions.map(({ name }) => column(side, name));
  const half = {
    sql: `FLOOR(${side}.k / 2)`,
    of: (pair) => (known(pair[side].k) ? Math.floor(pair[side].k / 2) : null),
  };
  return dice.pick([
    arrays[side].identity.map((name) => column(side, name)),
    arrays[side].identity.map((name) => column(side, name)),
    positions,
    [...positions, column(side, "s")],
    [column(side, "d0")],
    [half, column(side, "n")],
    [column("a", "k"), column("b", "s")],
    [column(side, "w")],
    [],
  ]);
}

export function randomView(dice, left, right) {
  const join = randomJoin(dice, left, right);
  const conditions = dice.times(dice.pick([0, 0, 1, 2]), () => dice.pick(CONDITIONS));
  const keys = randomKeys(dice, { a: left, b: right });
  const aggregates = dice.times(dice.int(1, 4), () => randomAggregate(dice));
  const inOn = dice.int(0, conditions.length);
  const [on, where] = [conditions.slice(0, inOn), conditions.slice(inOn)].map((part) => part.map(({ sql }) => sql));
  const items = [...keys, ...aggregates];
  return {
    names: items.map((_, i) => `c${i}`),
    select: `SELECT ${items.map(({ sql }, i) => `${sql} AS c${i}`).join(", ")}
      FROM ${left.name} a SIMILARITY JOIN ${right.name} b ON ${[join.on, ...on].join(" AND ")} WITH SHAPE ${join.shape}
      ${where.length > 0 ? `WHERE ${where.join(" AND ")}` : ""} ${keys.length > 0 ? `GROUP BY ${keys.map(({ sql }) => sql)}` : ""}`,
    rows() {
      const groups = new Map(keys.length === 0 ? [["", []]] : []);
      for (const a of left.rows) {
        for (const b of right.rows) {
          if (!conditions.every(({ of }) => of({ a, b })) || !join.matches(a, b)) continue;
          const key = keys.map(({ of }) => spell(of({ a, b }))).join("|");
          if (!groups.has(key)) groups.set(key, []);
          groups.get(key).push({ a, b });
        }
      }
      return [...groups.values()].map((pairs) => [
        ...keys.map(({ of }) => of(pairs[0])),
        ...aggregates.map(({ of }) => of(pairs)),
      ]);
    },
  };
}

/** Rows in a form in which the oracle's and the product's can be compared. */
export function canonical(rows) {
  return rows.map((row) => row.map(spell).join(" | ")).sort();
}
