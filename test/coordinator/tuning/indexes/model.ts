/** An array with awkward values in every type, views of each kind on it, and queries with their brute-force answers. */
import { compare as compareNumbers } from "../../../oracle/values.ts";

const LONG = "x".repeat(70);
const POOLS = {
  n: (dice) => (dice.chance(0.5) ? dice.int(0, 3) : dice.int(-40, 40)),
  big: (dice) => dice.pick([2n ** 53n, -(2n ** 62n), 0n, 2n ** 63n - 9n]) + BigInt(dice.int(0, 8)),
  r: (dice) => (dice.chance(0.2) ? dice.pick([Number.NaN, Infinity, -Infinity, 1e300, -1e300]) : dice.int(-99, 99) / 4),
  s: (dice) =>
    dice.pick(["a", "ab", "Z", "é", "\uffee", "😀", LONG]) +
    dice.pick(["", "", "a", "b%", "😀", "\uffee", dice.int(0, 30)]),
  ok: (dice) => dice.chance(0.1),
};
export const SIDE = 16;

export function createSql(dice) {
  const range = `0,${SIDE - 1}${dice.pick(["", ",8"])}`;
  return `CREATE ARRAY A <id:int, n:int, big:int, r:double, s:string, ok:bool> [x=${range}; y=${range}] KEY (id)`;
}

export function randomRow(dice, ids) {
  const values = Object.entries(POOLS).map(([name, draw]) => [name, dice.chance(0.1) ? null : draw(dice)]);
  return { x: dice.int(0, SIDE - 1), y: dice.int(0, SIDE - 1), id: dice.int(1, ids), ...Object.fromEntries(values) };
}

/** Texts are ordered by their code points. */
export function compare(a, b) {
  if (typeof a !== "string" || typeof b !== "string") return compareNumbers(a, b);
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

function literal(value) {
  if (typeof value === "string") return `'${value}'`;
  return typeof value === "number" && !Number.isFinite(value) ? `CAST('${value}' AS double)` : String(value);
}

function groupsOf(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) groups.set(keyOf(row), [...(groups.get(keyOf(row)) ?? []), row]);
  return [...groups.values()];
}

function extreme(rows, column, direction) {
  const values = rows.map((row) => row[column]).filter((value) => value !== null);
  return values.sort((a, b) => direction * compare(b, a))[0] ?? null;
}

const near = (a, rows) => rows.filter((b) => a.y === b.y && Math.abs(a.x - b.x) <= 1);
const JOIN = "A a SIMILARITY JOIN A b ON a.x = b.x AND a.y = b.y WITH SHAPE BOX(-1:1, 0:0)";

export const ARRAY = { name: "A", columns: ["x", "y", "id", ...Object.keys(POOLS)], rows: (rows) => rows };

export const VIEWS = [
  {
    name: "anchored",
    columns: ["id", "s", "r", "n", "big"],
    select: `SELECT a.id, a.s, a.r, COUNT(*) AS n, MAX(b.big) AS big FROM ${JOIN} GROUP BY a.id HAVING COUNT(*) > 1`,
    rows: (rows) =>
      rows
        .map((a) => ({ ...a, n: near(a, rows).length, big: extreme(near(a, rows), "big", 1) }))
        .filter(({ n }) => n > 1),
  },
  {
    name: "outer_counts",
    columns: ["id", "n"],
    select: `SELECT a.id, COUNT(b.id) AS n FROM ${JOIN.replace("SIMILARITY", "LEFT SIMILARITY").replace(" WITH", " AND b.ok WITH")} GROUP BY a.id`,
    rows: (rows) => rows.map((a) => ({ id: a.id, n: near(a, rows).filter(({ ok }) => ok).length })),
  },
  {
    name: "places",
    columns: ["x", "y", "id"],
    select: `SELECT a.x, a.y, COUNT(*) AS id FROM ${JOIN} GROUP BY a.x, a.y`,
    rows: (rows) =>
      groupsOf(rows, ({ x, y }) => `${x} ${y}`).map((own) => ({
        ...own[0],
        id: own.length * near(own[0], rows).length,
      })),
  },
  {
    name: "grouped",
    columns: ["s", "n", "r"],
    select: "SELECT s, COUNT(*) * 2 AS n, MIN(r) AS r FROM A GROUP BY s",
    rows: (rows) =>
      groupsOf(rows, ({ s }) => s).map((own) => ({ s: own[0].s, n: 2 * own.length, r: extreme(own, "r", -1) })),
  },
  {
    name: "stored",
    columns: ["x", "id", "s", "r"],
    select: "SELECT x, id + 1 AS id, s, r FROM A WHERE n >= 0",
    rows: (rows) => rows.filter(({ n }) => n !== null && n >= 0).map((row) => ({ ...row, id: row.id + 1 })),
  },
];

const OPERATORS = { "=": [0], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "<>": [-1, 1] };

/** `holds` is false for NULL too, which no `NOT` above it could tell apart. */
function randomCondition(dice, column, rows, name = column, depth = 0) {
  const value = () => (dice.chance(0.8) ? dice.pick(rows)?.[column] : undefined) ?? (POOLS[column] ?? POOLS.n)(dice);
  const known = (test) => (row) => row[column] !== null && test(row[column]);
  const kind = dice.pick([
    "=",
    "=",
    "compare",
    "compare",
    "in",
    "null",
    "special",
    ...(depth < 2 ? ["AND", "OR"] : []),
  ]);
  if (kind === "AND" || kind === "OR") {
    const parts = dice.times(2, () => randomCondition(dice, column, rows, name, depth + 1));
    const holds = (row) => parts[kind === "AND" ? "every" : "some"]((part) => part.holds(row));
    return { sql: `(${parts[0].sql} ${kind} ${parts[1].sql})`, holds };
  }
  if (kind === "in") {
    const values = dice.times(dice.int(1, 4), value);
    return {
      sql: `${name} IN (${values.map(literal)}, NULL)`,
      holds: known((own) => values.some((each) => compare(own, each) === 0)),
    };
  }
  if (kind === "null") {
    const isNull = dice.chance(0.7);
    return { sql: `${name} IS ${isNull ? "" : "NOT "}NULL`, holds: (row) => (row[column] === null) === isNull };
  }
  if (kind === "special" && column === "ok")
    return dice.pick([
      { sql: name, holds: known((own) => own) },
      { sql: `NOT ${name}`, holds: known((own) => !own) },
    ]);
  if (kind === "special" && column === "s") {
    const prefix = [...value().split("%")[0]].slice(0, dice.pick([1, 2, 71])).join("");
    return { sql: `${name} LIKE '${prefix}%'`, holds: known((own) => own.startsWith(prefix)) };
  }
  const [operator, orders] = kind === "=" ? ["=", [0]] : dice.pick(Object.entries(OPERATORS));
  const [key, sign] = [value(), dice.pick([1, 1, -1])];
  const sql = sign > 0 ? `${name} ${operator} ${literal(key)}` : `${literal(key)} ${operator} ${name}`;
  return { sql, holds: known((own) => orders.includes(sign * Math.sign(compare(own, key)) || 0)) };
}

function randomWhere(dice, relation, column, rows, alias = "") {
  const columns = dice.pick([
    [column],
    [column],
    [column],
    [column, dice.pick(relation.columns)],
    [dice.pick(relation.columns)],
    [],
  ]);
  const parts = columns.map((each) => randomCondition(dice, each, rows, alias + each));
  return {
    sql: parts.map(({ sql }) => sql).join(" AND ") || "TRUE",
    rows: rows.filter((row) => parts.every(({ holds }) => holds(row))),
  };
}

/** A query of `from` that an index on `column` might serve. `rows` are those of the relation, and `stored` those of A. */
export function randomQuery(dice, relation, from, column, rows, stored) {
  const { columns } = relation;
  const kind = dice.pick(["filter", "filter", "first", "extremes", "groups", "join", "join", "near"]);
  const where = randomWhere(dice, relation, column, rows, "t.");
  const tail = `FROM ${from} t WHERE ${where.sql}`;
  if (kind === "first") {
    const [descending, nullsFirst] = dice.times(2, () => dice.chance(0.5));
    const listed = dice.chance(0.5) ? [column] : [column, ...columns.filter((other) => other !== column)];
    const [limit, offset] = [dice.int(0, 6), dice.pick([0, 0, 3])];
    const leading = (a, b) => ((a === null || b === null ? nullsFirst : descending) ? compare(b, a) : compare(a, b));
    const order = (a, b) => leading(a[0], b[0]) || (a.map((value, i) => compare(value, b[i])).find(Boolean) ?? 0);
    const by = [`${column} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`, ...listed.slice(1)];
    const all = where.rows.map((row) => listed.map((each) => row[each]));
    return {
      sql: `SELECT ${listed} ${tail} ORDER BY ${by} LIMIT ${limit} OFFSET ${offset}`,
      rows: all.sort(order).slice(offset, offset + limit),
    };
  }
  if (kind === "extremes") {
    const names = dice.some(["MIN", "MAX"]);
    return {
      sql: `SELECT ${names.map((name) => `${name}(${column})`)} ${tail}`,
      rows: [names.map((name) => extreme(where.rows, column, name === "MAX" ? 1 : -1))],
    };
  }
  if (kind === "groups") {
    const groups = groupsOf(where.rows, (row) => row[column]);
    return {
      sql: `SELECT ${column}, COUNT(*) ${tail} GROUP BY ${column}`,
      rows: groups.map((own) => [own[0][column], own.length]),
    };
  }
  if (kind === "join") return randomJoin(dice, relation, from, column, rows, stored);
  if (kind === "near" && relation === ARRAY) {
    const sql = `SELECT t.id, COUNT(*) FROM ${from} t SIMILARITY JOIN A b ON t.x = b.x AND t.y = b.y WITH SHAPE BOX(-1:1, 0:0) WHERE ${where.sql} GROUP BY t.id`;
    return {
      sql: `SELECT id, count FROM (${sql}) q`,
      rows: where.rows.flatMap((a) => (near(a, stored).length > 0 ? [[a.id, near(a, stored).length]] : [])),
    };
  }
  return { sql: `SELECT ${columns} ${tail}`, rows: where.rows.map((row) => columns.map((each) => row[each])) };
}

function randomJoin(dice, relation, from, column, rows, stored) {
  const [least, width, isOuter] = [dice.int(1, 200), dice.pick([1, 5, 40]), dice.chance(0.3)];
  const probes = stored.filter(({ id }) => id >= least && id < least + width);
  const other = dice.pick(relation.columns);
  const extra = dice.chance(0.3)
    ? randomCondition(dice, other, rows, `t.${other}`)
    : { sql: "TRUE", holds: () => true };
  const pairs = probes.flatMap((p) => {
    const matches = rows.filter((t) => p[column] !== null && compare(p[column], t[column]) === 0 && extra.holds(t));
    return matches.length === 0 && isOuter ? [[p.id, null]] : matches.map((t) => [p.id, t[other]]);
  });
  const sides = [`(SELECT * FROM A WHERE id >= ${least} AND id < ${least + width}) p`, `${from} t`];
  if (!isOuter && dice.chance(0.5)) sides.reverse();
  const join = `${sides[0]} ${isOuter ? "LEFT " : ""}JOIN ${sides[1]} ON p.${column} = t.${column} AND ${extra.sql}`;
  if (dice.chance(0.5)) return { sql: `SELECT p.id, t.${other} FROM ${join}`, rows: pairs };
  return {
    sql: `SELECT p.id + 0, COUNT(*) FROM ${join} GROUP BY p.id + 0`,
    rows: groupsOf(pairs, ([id]) => id).map((own) => [own[0][0], own.length]),
  };
}
