/** Every construct that nests or repeats, at sizes around its limit and far past it. */
import { expect, test } from "vitest";
import { TestCluster } from "../support/cluster.ts";
import { outcomeOf } from "./support.ts";

const nest = (pattern, core, levels) =>
  Array.from({ length: levels }).reduce(
    (inner) => pattern.split("#").reduce((text, part) => text + inner + part),
    core,
  );
const list = (count, item, separator = ", ") => Array.from({ length: count }, (_, i) => item(i)).join(separator);
const JOIN = "SELECT COUNT(*) AS n FROM A a SIMILARITY JOIN A b ON a.i = b.i";

async function small() {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <r:int, s:string> [i=0,9]; INSERT INTO A VALUES (1, 0, 'a'), (5, 1, NULL)");
  return cluster;
}

async function survives(statements) {
  const cluster = await small();
  for (const sql of statements) await outcomeOf(sql, () => cluster.sql(sql));
  expect([await cluster.rows("SELECT 1"), cluster.errors]).toEqual([[[1]], []]);
}

const NUMERIC = [
  "(#)",
  "- #",
  "# + 1",
  "#::int",
  "ABS(#)",
  "CAST(# AS int)",
  "COALESCE(#, 1)",
  "SUM(#)",
  "EXTRACT(year FROM #)",
];
const LOGICAL = ["NOT #", "(# AND r = 0)", "(# IS NULL)", "CASE WHEN # THEN TRUE END", "COUNT(*) FILTER (WHERE #)"];
const DOUBLING = [
  "(# BETWEEN FALSE AND TRUE)",
  "(# IN (r = 0, r = 1))",
  "NULLIF(#, FALSE)",
  "CASE # WHEN TRUE THEN TRUE WHEN FALSE THEN FALSE END",
];

test.each([...NUMERIC, ...LOGICAL, ...DOUBLING])("%s nests", (pattern) => {
  const condition = (levels) =>
    NUMERIC.includes(pattern) ? `${nest(pattern, "r", levels)} = 0` : nest(pattern, "(r = 0)", levels);
  const places = (term) => [
    `SELECT * FROM A WHERE ${term}`,
    `SELECT COUNT(*) FROM A JOIN (SELECT i AS k FROM A) b ON i = k AND ${term}`,
    `CREATE OR REPLACE ARRAY VIEW V AS SELECT COUNT(*) AS n FROM A GROUP BY ${term}`,
  ];
  return survives(
    DOUBLING.includes(pattern)
      ? [...places(condition(5)), places(condition(60))[1]]
      : [95, 195, 10_000].map(condition).flatMap(places),
  );
});

test.each([
  "SELECT * FROM (#) t",
  "SELECT i, r + r AS r FROM (#) t",
  "SELECT i, r + r AS r FROM (#) t WHERE r >= 0 OR r < 0",
  "SELECT i, CASE WHEN r = 0 THEN r ELSE 1 END AS r FROM (#) t",
  `SELECT i, r${" + 0".repeat(150)} AS r FROM (#) t`,
  "SELECT i, MAX(r) AS r FROM (#) t GROUP BY i",
  "SELECT * FROM (#) t ORDER BY i LIMIT 5",
  "SELECT a.i, a.r FROM (#) a JOIN A b ON a.i = b.i",
])("the subquery %s nests", (pattern) =>
  survives(
    [6, pattern.match(/JOIN|GROUP/) ? 30 : 195, 1000]
      .map((levels) => nest(pattern, "SELECT i, r FROM A", levels))
      .flatMap((sql) => [sql, `EXPLAIN ${sql}`, `CREATE OR REPLACE ARRAY VIEW V AS ${sql}`]),
  ),
);

/** Past the most arguments that a call can be spread over. */
const LONG = 130_000;

test.each(
  Object.entries({
    items: (n) => `SELECT ${list(n, () => "*")} FROM A`,
    in: (n) => `SELECT * FROM A WHERE i IN (${list(n, (i) => i)})`,
    or: (n) => `SELECT * FROM A WHERE ${list(n, (i) => `i=${i}`, " OR ")}`,
    and: (n) => `SELECT * FROM A WHERE ${list(n, (i) => `i>-${i}`, " AND ")}`,
    case: (n) => `SELECT CASE i ${list(n, (i) => `WHEN ${i} THEN 1`, " ")} END FROM A`,
    greatest: (n) => `SELECT GREATEST(${list(n, () => "r")}) FROM A`,
    groups: (n) => `SELECT COUNT(*) FROM A GROUP BY ${list(n, (i) => `i+${i}`)}`,
    order: (n) => `SELECT i FROM A ORDER BY ${list(n, (i) => `i+${i}`)}`,
    aggregates: (n) => `SELECT GREATEST(${list(n, (i) => `SUM(i+${i})`)}) FROM A`,
    aliases: (n) => `SELECT GREATEST(${list(n, () => "r")}) AS g FROM A ORDER BY GREATEST(${list(n, () => "g")})`,
    conditions: (n) => `${JOIN} AND ${list(n, () => "a.r<9", " AND ")} WITH SHAPE L1(1)`,
    mappings: (n) => `${JOIN} AND ${list(n, () => "a.i=b.i", " AND ")} WITH SHAPE L1(1)`,
    equalities: (n) => `SELECT a.i FROM A a JOIN A b ON ${list(n, () => "a.i=b.i", " AND ")}`,
    keys: (n) => `SELECT a.i FROM A a JOIN A b ON ${list(n, (i) => `a.r+${i}=b.r`, " AND ")}`,
    offsets: (n) => `${JOIN} WITH SHAPE OFFSETS(${list(n, (i) => `(${i})`)})`,
    shapes: (n) => `${JOIN} WITH SHAPE ${list(n, () => "L1(1) OVER (i)", " AND ")}`,
    over: (n) => `${JOIN} WITH SHAPE L1(1) OVER (${list(n, () => "i")})`,
    joins: (n) => `SELECT a.i FROM A a ${list(n, (i) => `JOIN A b${i} ON a.i=b${i}.i`, " ")}`,
    attributes: (n) => `CREATE ARRAY B <${list(n, (i) => `c${i}:int`)}> [i]`,
    key: (n) => `CREATE ARRAY C <> [i] KEY (${list(n, (i) => `c${i}`)})`,
    targets: (n) => `INSERT INTO A (${list(n, (i) => `c${i}`)}) VALUES (1)`,
    assignments: (n) => `UPDATE A SET ${list(n, (i) => `c${i}=1`)}`,
  }),
)("a long list of %s", (_, statement) => survives([300, process.env.SEEDS ? LONG : 3000].map(statement)));

test("text on which a pattern could backtrack is read in one pass", async () => {
  const cluster = await small();
  const runs = ["1", "0", " ", "1 ", ",111"].map((part) => part.repeat(300_000));
  const texts = runs.flatMap((run) => [`1${run}x`, `1.${run}1`, `2024-01-01 1:00${run}x`]);
  for (const type of ["int64", "double", "timestamp", "interval", "bool"])
    for (const text of texts) await outcomeOf(text, () => cluster.sql(`SELECT CAST($1 AS ${type})`, [text]));
  expect(await cluster.rows("SELECT $1 LIKE $2", ["a".repeat(5000), `${"%a".repeat(1000)}b`])).toEqual([[false]]);
});

test("subqueries and plain views that double at each level are refused", async () => {
  const cluster = await small();
  await expect(cluster.sql(`SELECT ${nest("NULLIF((SELECT #), 0)", "1", 40)}`)).rejects.toMatchObject({
    code: "limit",
  });
  const views = list(
    9,
    (i) => `CREATE VIEW v${i + 1} AS WITH ${list(50, (j) => `w${j} AS (TABLE v${i})`)} SELECT 1 AS x`,
    ";",
  );
  await expect(cluster.sql(`CREATE VIEW v0 AS TABLE A; ${views}`)).rejects.toMatchObject({ code: "limit" });
});
