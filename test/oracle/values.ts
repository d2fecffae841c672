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

/** n² times the sum of the products of the offsets from the means, over `ONE` squared. */
function centred(xs, ys) {
  const n = BigInt(xs.length);
  const [xSum, ySum] = [xs, ys].map((values) => total(values.map(exactly)));
  return total(xs.map((x, i) => (n * exactly(x) - xSum) * (n * exactly(ys[i]) - ySum)));
}

/** A population's has none `fewer` degrees of freedom than values. */
export function exactVariance(values, fewer = 1n) {
  if (!values.every(isOrdinary)) return Number.NaN;
  const n = BigInt(values.length);
  return nearest(centred(values, values), n * n * (n - fewer) * ONE * ONE);
}

/** The line of least squares through pairs [y, x]. */
export function exactLine(pairs) {
  const [ys, xs] = [0, 1].map((i) => pairs.map((pair) => pair[i]));
  const none = { slope: Number.NaN, intercept: Number.NaN, correlation: Number.NaN };
  if (!xs.every(isOrdinary)) return none;
  const xx = centred(xs, xs);
  if (xx === 0n) return { ...none, intercept: null };
  if (!ys.every(isOrdinary)) return none;
  const [xy, yy] = [centred(xs, ys), centred(ys, ys)];
  const [xSum, ySum] = [xs, ys].map((values) => total(values.map(exactly)));
  return {
    slope: nearest(xy, xx),
    intercept: nearest(ySum * xx - xSum * xy, BigInt(pairs.length) * xx * ONE),
    correlation: yy === 0n ? Number.NaN : (xy < 0n ? -1 : 1) * Math.sqrt(nearest(xy * xy, xx * yy)),
  };
}

export function quantile(values, fraction) {
  const sorted = values.toSorted(compare);
  const place = (values.length - 1) * fraction;
  const [low, high] = [Math.floor(place), Math.ceil(place)].map((rank) => Number(sorted[rank]));
  return low === high ? low : low * (1 - (place % 1)) + high * (place % 1);
}
