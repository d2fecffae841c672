/**
 * Random `SELECT`s from the whole grammar of views, and their rows by brute force.
 *
 * A relation is an array, a view or a subquery: its `sql` in a `FROM`, its `columns`, and its `rows()`. A column has a
 * `name`, a `type`, and if it is a dimension an `axis`. It `isSure` if it is never NULL, infinite or NaN.
 */
import { Dice } from "../support/dice.ts";
import { randomAggregate } from "./aggregates.ts";
import { clustersOf, randomClusterMin } from "./clusters.ts";
import { randomJoin } from "./joins.ts";
import { floorHalf, randomCondition, randomTerm } from "./terms.ts";
import { spell } from "./values.ts";

/** The same `seed` with another `shapeSeed` gives the same select with other shapes. */
export function randomSelect(relations, seed, shapeSeed, depth = 0) {
  const [dice, shaping] = [new Dice(seed), new Dice(shapeSeed)];
  const isClustered = dice.chance(0.12);
  const { from, sources, columns, rowsOfFrom } = randomFrom(dice, shaping, relations, depth, isClustered);
  const where = dice.times(dice.pick([0, 0, 0, 1, 2]), () => randomCondition(dice, columns));
  const grouping = isClustered
    ? clusterGrouping(dice, sources[0], columns)
    : dice.chance(0.7)
      ? randomGrouping(dice, sources, columns)
      : undefined;
  const linking = where.filter(({ sql }) => !/\b[cd][.,)]/.test(sql));
  const terms = [
    ...dice.some(
      dice.pick(sources).columns.filter(({ axis }) => axis),
      0,
    ),
    ...dice.times(dice.int(1, 3), () => randomTerm(dice, columns)),
  ];
  const items = grouping?.items ?? terms;
  const isDistinct = dice.chance(grouping ? 0.03 : 0.2);

  const clause = (word, parts, separator) =>
    parts.length > 0 ? ` ${word} ${parts.map(({ sql }) => sql).join(separator)}` : "";
  const list = items.map(({ sql }, i) => `${sql} AS c${i}`).join(", ");
  return {
    select:
      `SELECT ${isDistinct ? "DISTINCT " : ""}${list} FROM ${from}${clause("WHERE", where, " AND ")}` +
      `${clause("GROUP BY", grouping?.keys ?? [], ", ")}${clause("HAVING", grouping?.having ?? [])}`,
    columns: items.map(({ type, axis, isSure }, i) => ({ name: `c${i}`, type, axis, isSure })),
    reads: sources.flatMap(({ relation }) => relation.reads ?? [relation]),
    rows() {
      const passing = (all, conditions) => all.filter((row) => conditions.every(({ of }) => of(row)));
      const clusterOf = isClustered && clustersOf(passing(rowsOfFrom(1), linking));
      const rows = passing(rowsOfFrom(), where).map((row) => (clusterOf ? { ...row, cluster: clusterOf(row.a) } : row));
      const results = (grouping?.groupsOf(rows) ?? rows).map((row) => items.map(({ of }) => of(row)));
      const kept = isDistinct ? [...groupsBy(results, (values) => values).values()].map(([first]) => first) : results;
      return kept.map((values) => Object.fromEntries(values.map((value, i) => [`c${i}`, value])));
    },
  };
}

/** If it `isClustered`, it begins with a self-join. */
function randomFrom(dice, shaping, relations, depth, isClustered) {
  let first;
  const sourceOf = (alias) => {
    const subquery =
      depth < 2 && dice.chance(0.12) && randomSelect(relations, dice.int(1, 1e9), dice.int(1, 1e9), depth + 1);
    const named = dice.pick(dice.chance(0.6) ? relations.filter(({ isArray }) => isArray) : relations);
    const drawn = subquery && !(isClustered && !first) ? { ...subquery, sql: `(${subquery.select})` } : named;
    const relation = isClustered && alias === "b" ? first : drawn;
    first ??= relation;
    const columns = relation.columns.map((column) => ({
      ...column,
      alias,
      sql: `${alias}.${column.name}`,
      of: (row) => row[alias]?.[column.name] ?? null,
    }));
    return { alias, relation, columns };
  };
  const sources = [..."abcd"]
    .slice(0, dice.pick(isClustered ? [2, 2, 2, 3] : [1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4]))
    .map(sourceOf);
  const joins = sources.slice(1).map((source, i) => {
    const join = randomJoin(
      dice,
      shaping,
      sources.slice(0, i + 1).flatMap(({ columns }) => columns),
      source,
      !isClustered || i > 0,
    );
    if (join.isOuter) for (const column of source.columns) column.isSure = false;
    return join;
  });
  // A distance weighs as much as a few columns. Where the shape has none a constant stands in, so that no later choice differs.
  const distances = joins.flatMap(({ distance = { sql: "0.5", type: "real", of: () => 0.5 } }) => [distance, distance]);
  const ranks = joins.map(({ rank }) => rank || { sql: "1", type: "small", of: () => 1 });
  return {
    from: [`${sources[0].relation.sql} a`, ...joins.map(({ sql }) => sql)].join("\n  "),
    sources,
    columns: [...sources.flatMap(({ columns }) => columns), ...distances, ...ranks],
    rowsOfFrom: (count) =>
      joins.slice(0, count).reduce(
        (rows, join) => join.rows(rows),
        sources[0].relation.rows().map((a) => ({ a })),
      ),
  };
}

function randomGrouping(dice, sources, columns) {
  const source = dice.chance(0.7) ? sources[0] : dice.pick(sources);
  const positions = source.columns.filter(({ axis }) => axis);
  const identity = source.columns.filter(({ name }) => source.relation.identity?.includes(name));
  const halves = positions.filter(({ axis }) => axis === "integer").map((x) => ({ ...floorHalf(x), isSure: x.isSure }));
  const isVaried = (term) => /\w\.[a-z]/.test(term.sql);
  const keys = dice.pick([
    identity,
    identity,
    identity,
    positions,
    positions,
    [...positions, dice.pick(source.columns)],
    halves,
    dice
      .times(dice.int(1, 2), () =>
        randomTerm(
          dice,
          sources.flatMap((each) => each.columns),
        ),
      )
      .filter(isVaried),
    [],
  ]);
  const isFixed = keys === identity && identity.length > 0 && source.relation.kind !== "duplicates";
  const shown = [...keys, ...(isFixed ? dice.some(source.columns, 0).slice(0, 3) : [])];
  const aggregates = dice.times(dice.int(keys.length > 0 ? 0 : 1, 4), () => randomAggregate(dice, columns));
  return groupingBy(dice, keys, shown, aggregates);
}

function clusterGrouping(dice, { relation, columns: own }, columns) {
  const identity = own.filter(({ name }) => relation.identity?.includes(name));
  const keys = identity.length > 0 && dice.chance(0.8) ? identity : dice.some(own, 1);
  const others = dice.times(dice.pick([0, 0, 1]), () => randomAggregate(dice, columns));
  return groupingBy(dice, keys, keys, [...dice.times(dice.int(1, 2), () => randomClusterMin(dice, own)), ...others]);
}

function groupingBy(dice, keys, shown, aggregates) {
  const having = dice.chance(0.15) ? [{ sql: "COUNT(*) > 1", of: (rows) => rows.length > 1 }] : [];
  return {
    keys,
    having,
    items: [...shown.map((key) => ({ ...key, of: ([first]) => key.of(first) })), ...aggregates],
    groupsOf(rows) {
      const groups = keys.length > 0 ? [...groupsBy(rows, (row) => keys.map(({ of }) => of(row))).values()] : [rows];
      return groups.filter((group) => having.every(({ of }) => of(group)));
    },
  };
}

function groupsBy(rows, keysOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keysOf(row).map(spell).join("|");
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}
