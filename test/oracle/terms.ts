/**
 * Random expressions and conditions over some columns. Each is its SQL, and `of`, which computes it.
 * A type is `small` (an integer), `wide` (one of 64 bits), `real`, `text` or `time`.
 */
import { compare, known } from "./values.ts";

const DAY = 86_400_000;

/** A term that is NULL where any of `args` is. */
export function strict(sql, type, args, compute) {
  const of = (row) => {
    const values = args.map((arg) => arg.of(row));
    return known(...values) ? compute(...values) : null;
  };
  return { sql, type, of };
}

export const ofType = (terms, ...types) => terms.filter(({ type }) => types.includes(type));

export const floorHalf = (x) => strict(`FLOOR(${x.sql} / 2)`, "real", [x], (value) => Math.floor(value / 2) + 0);
export const dayOf = (t) =>
  strict(`DATE_TRUNC('day', ${t.sql})`, "time", [t], (time) => new Date(Math.floor(time / DAY) * DAY));
export const halfDayAfter = (t) =>
  strict(`${t.sql} + INTERVAL '12 hours'`, "time", [t], (time) => new Date(Number(time) + DAY / 2));

export function randomTerm(dice, columns, types = ["small", "wide", "real", "text", "time"]) {
  const x = dice.pick(ofType(columns, ...types)) ?? { sql: "1", type: "small", of: () => 1 };
  const y = dice.pick(ofType(columns, x.type)) ?? x;
  const either = { sql: `COALESCE(${x.sql}, ${y.sql})`, type: x.type, of: (row) => x.of(row) ?? y.of(row) };
  const ratio = (row) => (y.of(row) > 0 && known(x.of(row)) ? x.of(row) / y.of(row) + 0 : null);
  const computed = {
    small: [floorHalf(x), { sql: `CASE WHEN ${y.sql} > 0 THEN ${x.sql} / ${y.sql} END`, type: "real", of: ratio }],
    real: [strict(`${x.sql} - ${y.sql}`, "real", [x, y], (a, b) => a - b + 0)],
    time: [dayOf(x), halfDayAfter(x), strict(`EPOCH(${x.sql} - ${y.sql})`, "real", [x, y], (a, b) => (a - b) / 1000)],
  };
  return dice.chance(0.75) ? x : dice.pick([either, ...(computed[x.type] ?? [])]);
}

const TESTS = { "<>": (order) => order !== 0, "<": (order) => order < 0, ">=": (order) => order >= 0 };

export function equality(x, y) {
  return {
    sql: `${x.sql} = ${y.sql}`,
    of: (row) => known(x.of(row), y.of(row)) && compare(x.of(row), y.of(row)) === 0,
  };
}

/** Its `of` is true or false, with false for NULL. It reads `latest`, if those are given. */
export function randomCondition(dice, columns, latest = columns) {
  const x = dice.pick(latest);
  const y = dice.pick(ofType(columns, x.type));
  const k = dice.pick(ofType(columns, "small")) ?? { sql: "0", of: () => 0 };
  const operator = dice.pick(Object.keys(TESTS));
  const compared = {
    sql: `${x.sql} ${operator} ${y.sql}`,
    of: (row) => known(x.of(row), y.of(row)) && TESTS[operator](compare(x.of(row), y.of(row))),
  };
  return dice.pick([
    compared,
    compared,
    { sql: `${x.sql} IS NOT NULL`, of: (row) => known(x.of(row)) },
    { sql: `${x.sql} IS NULL`, of: (row) => !known(x.of(row)) },
    { sql: `${k.sql} >= 1`, of: (row) => k.of(row) >= 1 },
    { sql: `${k.sql} + 1 IN (1, 3)`, of: (row) => k.of(row) === 0 || k.of(row) === 2 },
    { sql: `(${compared.sql} OR ${k.sql} > 1)`, of: (row) => compared.of(row) || k.of(row) > 1 },
  ]);
}
