/** Random aggregates over some columns, as `terms.ts` has random expressions. */
import { ofType, randomCondition, randomTerm } from "./terms.ts";
import { compare, compareRows, exactLine, exactSum, exactVariance, known, quantile, spell } from "./values.ts";

const orNull = (least, compute) => (values, tenths) => (values.length >= least ? compute(values, tenths) : null);

const NUMBERS = ["small", "real", "wide"];
const OF_LINES = { CORR: "correlation", REGR_SLOPE: "slope", REGR_INTERCEPT: "intercept" };

function medianDeviation(values) {
  const middle = quantile(values, 0.5);
  return Number.isFinite(middle)
    ? quantile(
        values.map((value) => Math.abs(Number(value) - middle)),
        0.5,
      )
    : Number.NaN;
}

/** What each takes, what it gives (or else its input's type), and its value for the inputs that are not NULL. */
const AGGREGATES = {
  COUNT: { gives: "small", of: (values) => values.length },
  "COUNT DISTINCT": { gives: "small", of: (values) => new Set(values.map(spell)).size },
  SUM: { takes: ["small", "real"], of: orNull(1, exactSum) },
  AVG: { takes: NUMBERS, gives: "real", of: orNull(1, (all) => exactSum(all) / all.length) },
  VAR: { takes: NUMBERS, gives: "real", of: orNull(2, (all) => exactVariance(all)) },
  STDDEV: { takes: ["small", "real"], gives: "real", of: orNull(2, (all) => Math.sqrt(exactVariance(all))) },
  MIN: { of: orNull(1, (values) => values.toSorted(compare)[0]) },
  VAR_POP: { takes: NUMBERS, gives: "real", of: orNull(1, (all) => exactVariance(all, 0n)) },
  STDDEV_POP: { takes: NUMBERS, gives: "real", of: orNull(1, (all) => Math.sqrt(exactVariance(all, 0n))) },
  MEDIAN: { takes: NUMBERS, gives: "real", of: orNull(1, (all) => quantile(all, 0.5)) },
  MAD: { takes: NUMBERS, gives: "real", of: orNull(1, medianDeviation) },
  QUANTILE_CONT: { takes: NUMBERS, gives: "real", of: orNull(1, (all, tenths) => quantile(all, tenths / 10)) },
  QUANTILE_DISC: {
    of: orNull(1, (all, tenths) => all.toSorted(compare).find((_, i) => 10 * (i + 1) >= tenths * all.length)),
  },
  MAX: { of: orNull(1, (values) => values.toSorted(compare).at(-1)) },
};

/** Its `of` takes the rows of a group. */
export function randomAggregate(dice, columns) {
  const make = dice.pick([count, count, ofRank, ofRank, ofLine, ofTruths, ...Array(12).fill(ofValues)]);
  const { sql, type, of, shown = (call) => call } = make(dice, columns);
  if (dice.chance(0.8)) return { sql: shown(sql), type, of };
  const filter = randomCondition(dice, columns);
  return { sql: shown(`${sql} FILTER (WHERE ${filter.sql})`), type, of: (rows) => of(rows.filter(filter.of)) };
}

const count = () => ({ sql: "COUNT(*)", type: "small", of: (rows) => rows.length });

const knownOf = (rows, ...terms) => rows.map((row) => terms.map(({ of }) => of(row))).filter((all) => known(...all));

function ofValues(dice, columns) {
  const name = dice.pick(Object.keys(AGGREGATES));
  const { takes, gives, of } = AGGREGATES[name];
  const input = randomTerm(dice, takes ? ofType(columns, ...takes) : columns);
  const tenths = dice.int(0, 10);
  const args = name.startsWith("QUANTILE") ? `${input.sql}, ${tenths / 10}` : input.sql;
  return {
    sql: name === "COUNT DISTINCT" ? `COUNT(DISTINCT ${args})` : `${name}(${args})`,
    type: gives ?? input.type,
    of: (rows) => of(knownOf(rows, input).flat(), tenths),
  };
}

function ofRank(dice, columns) {
  const name = dice.pick(["ARG_MIN", "ARG_MAX"]);
  const [input, by] = dice.times(2, () => randomTerm(dice, columns));
  const order = (a, b) => (name === "ARG_MIN" ? 1 : -1) * compare(a[0], b[0]) || compareRows(a, b);
  const of = (rows) => knownOf(rows, by, input).sort(order)[0]?.[1] ?? null;
  return { sql: `${name}(${input.sql}, ${by.sql})`, type: input.type, of };
}

function ofLine(dice, columns) {
  const name = dice.pick(Object.keys(OF_LINES));
  const [y, x] = dice.times(2, () => randomTerm(dice, ofType(columns, ...NUMBERS)));
  const of = orNull(1, (pairs) => exactLine(pairs)[OF_LINES[name]]);
  return { sql: `${name}(${y.sql}, ${x.sql})`, type: "real", of: (rows) => of(knownOf(rows, y, x)) };
}

function ofTruths(dice, columns) {
  const [name, method] = dice.pick(Object.entries({ BOOL_AND: "every", BOOL_OR: "some" }));
  const x = randomTerm(dice, ofType(columns, "small", "real"));
  const of = orNull(1, (values) => Number(values[method](([value]) => compare(value, 1) >= 0)));
  return {
    sql: `${name}(${x.sql} >= 1)`,
    shown: (call) => `CAST(${call} AS int32)`,
    type: "small",
    of: (rows) => of(knownOf(rows, x)),
  };
}
