/** Random shapes: each as SQL, and as a test of two rows that follows the manual's words. */

const DAY = 86_400_000;
const EARTH_KM = 6371.0088;

function angleInDegrees([lon1, lat1], [lon2, lat2]) {
  const vector = (lon, lat) => {
    const [λ, φ] = [lon, lat].map((degrees) => (degrees * Math.PI) / 180);
    return [Math.cos(φ) * Math.cos(λ), Math.cos(φ) * Math.sin(λ), Math.sin(φ)];
  };
  const [[a, b, c], [x, y, z]] = [vector(lon1, lat1), vector(lon2, lat2)];
  return (Math.atan2(Math.hypot(b * z - c * y, c * x - a * z, a * y - b * x), a * x + b * y + c * z) * 180) / Math.PI;
}

/** Radii that no two lattice points are apart, since two formulas may round a border differently. */
function sphere(dice) {
  const degrees = dice.pick([0.0137, 0.7193, 1.618, 3.31, 47.3, 131.7]);
  const [amount, unit] = dice.pick([
    [degrees, "deg"],
    [degrees * 3600, "arcsec"],
    [((degrees * Math.PI) / 180) * EARTH_KM, "km"],
  ]);
  return { sql: `SPHERE(${amount} ${unit})`, holds: (a, b) => angleInDegrees(a, b) <= degrees };
}

function byOffsets(sql, holds) {
  return { sql, holds: (a, b) => holds(a.map((value, i) => b[i] - value)) };
}

function flat(dice, rank) {
  const r = dice.pick([0, 0.3, 1, 1.5, 2, 5]);
  const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
  switch (dice.pick(["L1", "L2", "LINF", "BOX", "BOX", "OFFSETS"])) {
    case "L1":
      return byOffsets(`L1(${r})`, (d) => total(d.map(Math.abs)) <= r);
    case "L2":
      return byOffsets(`L2(${r})`, (d) => (rank === 1 ? Math.abs(d[0]) <= r : total(d.map((x) => x * x)) <= r * r));
    case "LINF":
      return byOffsets(`LINF(${r})`, (d) => d.every((x) => Math.abs(x) <= r));
    case "BOX": {
      const ranges = dice.times(rank, () => {
        const low = dice.int(-4, 2);
        return [dice.chance(0.15) ? -Infinity : low, dice.chance(0.15) ? Infinity : low + dice.int(0, 5)];
      });
      const sql = ranges.map((range) => range.map((end) => (Number.isFinite(end) ? end : "*")).join(":"));
      return byOffsets(`BOX(${sql})`, (d) => d.every((x, i) => x >= ranges[i][0] && x <= ranges[i][1]));
    }
    default: {
      const offsets = dice.times(dice.int(1, 8), () => dice.times(rank, () => dice.int(-2, 2)));
      return byOffsets(`OFFSETS(${offsets.map((offset) => `(${offset})`)})`, (d) =>
        offsets.some((offset) => offset.every((x, i) => x === d[i])),
      );
    }
  }
}

function period(dice) {
  const low = dice.int(-3, 1);
  const high = low + dice.int(0, 4);
  return byOffsets(`BOX(${low} days:${high * 24} hours)`, ([d]) => d >= low * DAY && d <= high * DAY);
}

/** A mapping between two arrays of one space, and a product of shapes over it. Some dimensions stay free, or match exactly. */
export function randomJoin(dice, left, right) {
  const named = (array, ...axes) => array.dimensions.filter(({ axis }) => axes.includes(axis)).map(({ name }) => name);
  const factors = [];
  const onSphere = [...named(right, "lon"), ...named(right, "lat")];
  if (onSphere.length > 0) factors.push({ from: onSphere, to: onSphere, shape: sphere(dice) });
  for (const name of named(right, "time"))
    if (dice.chance(0.7)) factors.push({ from: [name], to: [name], shape: period(dice) });
  const to = dice.some(named(right, "integer", "real"), factors.length > 0 ? 0 : 1);
  const from = dice.chance(0.2) ? dice.shuffled(named(left, "integer", "real")).slice(0, to.length) : [...to];
  while (to.length > 0) {
    const rank = dice.chance(0.6) ? to.length : dice.int(1, to.length);
    const isExact = factors.length > 0 && dice.chance(0.2);
    const shape = isExact ? byOffsets(undefined, (d) => d.every((x) => x === 0)) : flat(dice, rank);
    factors.push({ from: from.splice(0, rank), to: to.splice(0, rank), shape });
  }

  const on = factors.flatMap((factor) =>
    factor.to.map((name, i) => dice.shuffled([`a.${factor.from[i]}`, `b.${name}`]).join(" = ")),
  );
  const needsOver = factors.length > 1 || dice.chance(0.3);
  const shapes = factors
    .filter(({ shape }) => shape.sql)
    .map(({ shape, to: over }) => shape.sql + (needsOver ? ` OVER (${over})` : ""));
  const at = (row, names) => names.map((name) => Number(row[name]));
  return {
    on: on.join(" AND "),
    shape: shapes.join(" AND "),
    matches: (a, b) => factors.every((factor) => factor.shape.holds(at(a, factor.from), at(b, factor.to))),
  };
}
