/** Random joins, and their rows by brute force: every row against every row. A row holds a row, or null, for each alias. */
import { exact, flat, period, sphere } from "./shapes.ts";
import { dayOf, equality, floorHalf, halfDayAfter, ofType, randomCondition, randomTerm, strict } from "./terms.ts";
import { compareRows, known } from "./values.ts";

/** Thrown when brute force would take too long. */
export class TooLarge extends Error {}

const MOST_PAIRS = 4000;

/**
 * Joins the rows so far, with the columns `left`, to `relation`, whose columns under `alias` are `right`.
 * `shaping` picks the shapes, and `dice` all else, so that one seed can give one join with several shapes.
 */
export function randomJoin(dice, shaping, left, { alias, relation, columns: right }, mayRank = true) {
  const factors = dice.chance(0.85) ? randomFactors(dice, shaping, left, right) : [];
  const isOuter = dice.chance(0.35);
  const conditions = dice.times(dice.pick([0, 0, 0, 1, 2]), () =>
    randomCondition(dice, [...left, ...right], dice.pick([left, right, right])),
  );
  if (factors.length === 0) conditions.push(...randomEqualities(dice, left, right));
  const at = (terms, row) => terms.map((term) => Number(term.of(row)));
  const holds = ({ from, to, shape }, row) =>
    [...from, ...to].every((term) => known(term.of(row)) && Number.isFinite(Number(term.of(row)))) &&
    shape.holds(at(from, row), at(to, row), row);

  const measured = factors.find(({ shape }) => shape.distance);
  const measure = (kind, row) => measured.shape[kind](at(measured.from, row), at(measured.to, row));
  const distance = measured && {
    sql: `FLOOR(DISTANCE(${measured.from[0].alias}, ${alias}) * 100 + 0.123)`,
    type: "real",
    of: (row) => (row[alias] ? Math.floor(measure("distance", row) * 100 + 0.123) : null),
  };
  const [wantsNearest, count, wantsApart] = [dice.chance(0.4), dice.int(1, 3), dice.chance(0.15)];
  const by = dice.chance(0.25) ? randomTerm(dice, [...left, ...right, ...right]) : undefined;
  const nearest =
    mayRank && factors.length > 0 && (measured || by) && relation.isArray && wantsNearest ? count : undefined;
  if (nearest && !by && measured.shape.anywhere && shaping.chance(0.4))
    measured.shape = { ...measured.shape, sql: measured.shape.anywhere, holds: () => true };
  if (distance && wantsApart) conditions.push({ sql: `${distance.sql} > 0`, of: (row) => distance.of(row) > 0 });
  const rankOf = (row) => [
    by ? by.of(row) : measure("rank", row),
    ...relation.identity.map((name) => row[alias][name]),
  ];
  const ranked = (pairs) =>
    pairs
      .sort((a, b) => compareRows(rankOf(a), rankOf(b)))
      .slice(0, nearest)
      .map((pair, i) => ({ ...pair, [`rank of ${alias}`]: i + 1 }));
  const rank = nearest && {
    sql: `NEAREST_RANK(${factors[0].from[0].alias}, ${alias})`,
    type: "small",
    of: (row) => row[`rank of ${alias}`] ?? null,
  };

  const mapping = factors.flatMap(({ from, to }) =>
    to.map((term, i) => dice.shuffled([from[i].sql, term.sql]).join(" = ")),
  );
  const needsOver = dice.chance(0.3) || factors.length > 1 || factors.some(({ to }) => to.some(({ axis }) => !axis));
  const shapes = factors
    .filter(({ shape }) => shape.sql)
    .map(({ shape, to }) => shape.sql + (needsOver ? ` OVER (${to.map(({ name }) => name)})` : ""));
  const on = [...mapping, ...conditions.map(({ sql }) => sql)].join(" AND ");
  const keeping = nearest ? ` NEAREST ${nearest}${by ? ` BY ${by.sql}` : ""}` : "";
  const shape = factors.length > 0 ? ` WITH SHAPE ${shapes.join(" AND ")}${keeping}` : "";
  return {
    sql: `${isOuter ? "LEFT " : ""}${shape && "SIMILARITY "}JOIN ${relation.sql} ${alias} ON ${on}${shape}`,
    isOuter,
    distance,
    rank,
    rows(leftRows) {
      const rightRows = relation.rows();
      if (leftRows.length * rightRows.length > 25 * MOST_PAIRS) throw new TooLarge();
      const rows = leftRows.flatMap((row) => {
        const pairs = rightRows
          .map((other) => ({ ...row, [alias]: other }))
          .filter((pair) => factors.every((factor) => holds(factor, pair)) && conditions.every(({ of }) => of(pair)));
        if (pairs.length === 0) return isOuter ? [{ ...row, [alias]: null }] : [];
        return nearest ? ranked(pairs) : pairs;
      });
      if (rows.length > MOST_PAIRS) throw new TooLarge();
      return rows;
    },
  };
}

function randomEqualities(dice, left, right) {
  const shared = right.filter(({ type }) => ofType(left, type).length > 0);
  const comparable = ({ type }) => (type === "small" || type === "real" ? ["small", "real"] : [type]);
  const [text, other] = [left, right].map((columns) => ({
    sql: `(${columns[0].sql} IS NULL)`,
    of: (row) => Number(!known(columns[0].of(row))),
  }));
  if (shared.length === 0) return [equality(text, other)];
  return dice.times(dice.pick([1, 1, 2]), () => {
    const target = dice.pick(shared);
    const namesakes = left.filter(({ name, type }) => name === target.name && type === target.type);
    return equality(
      dice.pick(dice.chance(0.7) && namesakes.length > 0 ? namesakes : ofType(left, ...comparable(target))),
      target,
    );
  });
}

/** A mapping, and a product of shapes over it. Some dimensions stay free, or match exactly. Empty if the sides have none in common. */
function randomFactors(dice, shaping, left, right) {
  const along = (columns, ...axes) => columns.filter(({ axis }) => axes.includes(axis));
  const { alias } = dice.pick(left);
  const own = left.filter((column) => column.alias === alias);
  const isComputed = dice.chance(0.3);
  const mapped = (column, ...ways) =>
    isComputed && dice.chance(0.7) ? { ...dice.pick(ways)(column), alias: column.alias } : column;
  const affine = (scale, shift) => (x) =>
    strict(`${scale} * ${x.sql} + ${shift}`, "real", [x], (value) => scale * value + shift);

  const sizes = randomSizes(dice, left, right);
  const factors = [];
  const [from, to] = [own, right].map((columns) => [along(columns, "lon")[0], along(columns, "lat")[0]]);
  if (![...from, ...to].includes(undefined))
    factors.push({
      from: [mapped(from[0], affine(1, 360)), mapped(from[1], affine(-1, 0))],
      to,
      shape: sphere(shaping, sizes),
    });
  const [time, target] = [along(own, "time")[0], along(right, "time")[0]];
  if (time && target && dice.chance(0.7))
    factors.push({ from: [mapped(time, dayOf, halfDayAfter)], to: [target], shape: period(shaping) });

  const numbers = [
    ...along(own, "integer", "real"),
    ...own.filter(({ name }) => isComputed && ["k", "w"].includes(name)),
  ];
  const targets = numbers.length > 0 ? dice.some(along(right, "integer", "real"), factors.length > 0 ? 0 : 1) : [];
  // OVER makes an axis of an attribute.
  const attributes = right.filter(({ name, axis }) => !axis && ["k", "w"].includes(name));
  const attribute = numbers.length > 0 && dice.chance(0.2) ? dice.pick(attributes) : undefined;
  if (attribute) targets.push(attribute);
  const isStraight = dice.chance(0.8);
  const origins = targets.map(({ name }) =>
    mapped(
      (isStraight && numbers.find((column) => column.name === name)) || dice.pick(numbers),
      floorHalf,
      affine(2, 1),
      affine(-0.5, 1),
    ),
  );
  while (targets.length > 0) {
    const rank = dice.chance(0.6) ? targets.length : dice.int(1, targets.length);
    const shape = factors.length > 0 && !attribute && dice.chance(0.2) ? exact() : flat(shaping, rank, sizes);
    factors.push({ from: origins.splice(0, rank), to: targets.splice(0, rank), shape });
  }
  return factors;
}

/** Sizes from either side and from both. Some are NULL, NaN, negative, huge or infinite. */
function randomSizes(dice, left, right) {
  const [x, y] = [left, right].map((columns) => dice.pick(ofType(columns, "small", "real")));
  if (!x || !y) return [];
  return [
    x,
    y,
    strict(`${x.sql} / 4`, "real", [x], (a) => a / 4),
    strict(`(${x.sql} + ${y.sql}) / 2`, "real", [x, y], (a, b) => (a + b) / 2),
    strict(`${x.sql} * ${y.sql} - 1`, "real", [x, y], (a, b) => a * b - 1),
    strict(`SQRT(${x.sql} * ${x.sql} + ${y.sql} * ${y.sql})`, "real", [x, y], (a, b) => Math.sqrt(a * a + b * b)),
    { sql: `COALESCE(${y.sql}, ${x.sql})`, of: (row) => y.of(row) ?? x.of(row) },
  ];
}
