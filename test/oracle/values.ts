/** SQL's rules for values, and exact arithmetic, written from the manual. */

export const known = (...values) => values.every((value) => value !== null);

/** NaN equals itself and is the greatest number. NULL comes after everything. */
export function compare(a, b) {
  const rank = (value) => (value === null ? 2 : Number(Number.isNaN(value)));
  return rank(a) - rank(b) || Number(a > b) - Number(a < b);
}

export function compareRows(a, b) {
  return a.map((value, i) => compare(value, b[i])).find((order) => order !== 0) ?? 0;
}

/** One spelling for a value of the model and for the same value in a JSON result. */
export function spell(value) {
  return value instanceof Date ? value.toISOString().replace(".000", "") : String(value);
}

/** Rows in a form in which the oracle's and the product's can be compared. */
export function canonical(rows) {
  return rows.map((row) => row.map(spell).join(" | ")).sort();
}

/** A number as a fraction whose denominator is `ONE`. */
const ONE = 2n ** 1100n;

function exactly(value) {
  let [scaled, one] = [value, ONE];
  while (typeof scaled === "number" && !Number.isInteger(scaled)) [scaled, one] = [scaled * 2, one / 2n];
  return BigInt(scaled) * one;
}

/** Through its first hundreds of decimal digits, which the language's own reader rounds. */
function nearest(numerator, denominator) {
  return Number(`${(numerator * 10n ** 400n) / denominator}e-400`);
}

const isOrdinary = (value) => typeof value === "bigint" || Number.isFinite(value);
const total = (numbers) => numbers.reduce((sum, number) => sum + number);

export function exactSum(values) {
  return values.every(isOrdinary) ? nearest(total(values.map(exactly)), ONE) : total(values);
}

export function exactVariance(values) {
  if (!values.every(isOrdinary)) return Number.NaN;
  const n = BigInt(values.length);
  const sum = total(values.map(exactly));
  return nearest(total(values.map((value) => (n * exactly(value) - sum) ** 2n)), n * n * (n - 1n) * ONE * ONE);
}
