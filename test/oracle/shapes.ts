/**
 * Random shapes: each as SQL, and as a test of two points that follows the manual's words. Some also have a distance.
 * A shape may take one of `sizes`, which are terms, and then its test reads the pair's row.
 */

import { strict } from "./terms.ts";

const DAY = 86_400_000;
const EARTH_KM = 6371.0088;
const RADIANS = Math.PI / 180;

function angleInDegrees([lon1, lat1], [lon2, lat2]) {
  const vector = (lon, lat) => {
    const [λ, φ] = [lon * RADIANS, lat * RADIANS];
    return [Math.cos(φ) * Math.cos(λ), Math.cos(φ) * Math.sin(λ), Math.sin(φ)];
  };
  const [[a, b, c], [x, y, z]] = [vector(lon1, lat1), vector(lon2, lat2)];
  return Math.atan2(Math.hypot(b * z - c * y, c * x - a * z, a * y - b * x), a * x + b * y + c * z) / RADIANS;
}

/** Lattice points are often equally far apart, and then rounding decides which is nearer. So ranks use the manual's formula. */
function haversineDegrees([lon1, lat1], [lon2, lat2]) {
  const hav = (degrees) => Math.sin((degrees * RADIANS) / 2) * Math.sin((degrees * RADIANS) / 2);
  const cos = (latitude) => Math.sin((90 - Math.abs(latitude)) * RADIANS);
  const apart = 180 - Math.abs((Math.abs(lon2 - lon1) % 360) - 180);
  return (2 * Math.asin(Math.sqrt(hav(Math.abs(lat2 - lat1)) + cos(lat1) * cos(lat2) * hav(apart)))) / RADIANS;
}

/** Radii that no two lattice points are apart, since two formulas may round a border differently. */
export function sphere(dice, sizes) {
  const degrees = dice.pick([0.0137, 0.7193, 1.618, 3.31, 47.3, 131.7]);
  const [unit, size] = dice.pick([
    ["deg", 1],
    ["deg", 1],
    ["arcsec", 1 / 3600],
    ["km", 1000 / (1000 * EARTH_KM) / RADIANS],
  ]);
  const fixed = constant(degrees / size);
  const by = sizeOr(dice, sizes, fixed);
  const radius =
    by === fixed
      ? fixed
      : strict(`(${by.sql} + 0.0137) * ${fixed.sql}`, "real", [by], (x) => (x + 0.0137) * fixed.of());
  return {
    sql: `SPHERE(${radius.sql} ${unit})`,
    anywhere: `SPHERE(* ${unit})`,
    holds: (a, b, row) => angleInDegrees(a, b) <= numberOf(radius, row) * size,
    distance: (a, b) => angleInDegrees(a, b) / size,
    rank: (a, b) => haversineDegrees(a, b) / size,
  };
}

const constant = (value) => ({ sql: Number.isFinite(value) ? `${value}` : "*", of: () => value });
const sizeOr = (dice, sizes, fixed) => (dice.chance(0.2) && dice.pick(sizes)) || fixed;
const numberOf = (size, row) => size.of(row) ?? Number.NaN;

const offsetsOf = (a, b) => a.map((value, i) => b[i] - value);
const byOffsets = (sql, holds) => ({ sql, holds: (a, b, row) => holds(offsetsOf(a, b), row) });
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

function norm(sql, length, holds) {
  const distance = (a, b) => length(offsetsOf(a, b));
  return { ...byOffsets(sql, holds), distance, rank: distance };
}

export function flat(dice, rank, sizes) {
  const radius = sizeOr(dice, sizes, constant(dice.pick([0, 0.3, 1, 1, 1.5, 2, 2, 5])));
  const l1 = (d) => total(d.map(Math.abs));
  const squares = (d) => total(d.map((x) => x * x));
  const name = dice.pick(["L1", "L2", "LINF", "BOX", "OFFSETS"]);
  const ball = (length, holds = (d, r) => length(d) <= r) => ({
    ...norm(`${name}(${radius.sql})`, length, (d, row) => holds(d, numberOf(radius, row))),
    anywhere: `${name}(*)`,
  });
  switch (name) {
    case "L1":
      return ball(l1);
    case "L2":
      return rank === 1
        ? ball(l1)
        : ball(
            (d) => Math.sqrt(squares(d)),
            (d, r) => r >= 0 && squares(d) <= r * r,
          );
    case "LINF":
      return ball((d) => Math.max(...d.map(Math.abs)));
    case "BOX": {
      const ranges = dice.times(rank, () => {
        const low = dice.int(-4, 2);
        const ends = [dice.chance(0.15) ? -Infinity : low, dice.chance(0.15) ? Infinity : low + dice.int(0, 5)];
        return ends.map((end) => sizeOr(dice, sizes, constant(end)));
      });
      const holds = (d, row) =>
        ranges.every(([low, high], i) => d[i] >= numberOf(low, row) && d[i] <= numberOf(high, row));
      return byOffsets(`BOX(${ranges.map(([low, high]) => `${low.sql} : ${high.sql}`)})`, holds);
    }
    default: {
      const offsets = dice.times(dice.int(1, 8), () => dice.times(rank, () => dice.int(-2, 2)));
      return byOffsets(`OFFSETS(${offsets.map((offset) => `(${offset})`)})`, (d) =>
        offsets.some((offset) => offset.every((x, i) => x === d[i])),
      );
    }
  }
}

export function period(dice) {
  const low = dice.int(-3, 1);
  const high = low + dice.int(0, 4);
  const days = ([d]) => Math.abs(d) / DAY;
  return dice.chance(0.3)
    ? norm("L1(2 days)", days, (d) => days(d) <= 2)
    : byOffsets(`BOX(${low} days:${high * 24} hours)`, ([d]) => d >= low * DAY && d <= high * DAY);
}

/** For a mapped dimension that no shape spans. */
export const exact = () => byOffsets(undefined, (d) => d.every((x) => x === 0));
