import { expect, test } from "vitest";
import { compileView, neighboursOf } from "../../../coordinator/sql/index.ts";
import { equals } from "../../../web/cluster/sql-text.ts";
import { TestCluster } from "../../support/cluster.ts";

const JOIN = "SIMILARITY JOIN p b ON a.x = b.x WITH SHAPE";

async function clusterWith(view) {
  const cluster = await TestCluster.start({ nodes: 2 });
  await cluster.sql(`CREATE ARRAY p <id:int64, s:string, f:float, t:timestamp> [x:double] KEY (id);
    INSERT INTO p SELECT n * n / 8, 9007199254740993 + n, NULLIF('it''s ' || n % 3, 'it''s 0'), (n % 4 / 10)::float,
      TO_TIMESTAMP(n % 2 + 0.000001) FROM GENERATE_SERIES(1, 12) g(n);
    CREATE ARRAY VIEW v AS ${view}`);
  const { catalog } = cluster.coordinator;
  return { cluster, neighbours: neighboursOf(compileView(catalog.get("v").view, catalog)) };
}

test.each([
  `SELECT COUNT(*) AS n FROM p a ${JOIN} L1(1) WHERE (a.id <> b.id OR a.x > 3) AND (b.x > 0) GROUP BY a.id`,
  `SELECT a.id AS own, COUNT(b.id) AS n FROM p a LEFT ${JOIN.replace("WITH", "AND a.id <> b.id WITH")} BOX(0:2) GROUP BY 1`,
  `SELECT (a.x + 1) // (2) AS zone, COUNT(*) AS n FROM p a ${JOIN} L2(1) GROUP BY zone, a.s, a.f, a.t`,
  `WITH q AS (SELECT * FROM p WHERE x > 1) SELECT COUNT(*) AS n FROM q a ${JOIN} L1(3) NEAREST 2 GROUP BY a.id`,
  `WITH q AS (SELECT * FROM p) (SELECT COUNT(*) AS n FROM q "from" ${JOIN.replace("a.x", '"from".x')} L1(1) GROUP BY b.id)`,
  `SELECT a.id, b.id AS other, 1 AS n FROM p a ${JOIN} L1(*) NEAREST 1`,
  `SELECT a.*, b.id AS other, 1 AS n FROM p a ${JOIN} L1(*) NEAREST 1`,
  `SELECT a.x // 2 AS zone, a.s, COUNT(*) AS n FROM p a ${JOIN} L2(1) GROUP BY ALL`,
  `SELECT a.*, ROUND(b.x), COUNT(*) AS n FROM p a ${JOIN} L2(1) GROUP BY ALL`,
  `SELECT a.*, COUNT(*) AS n FROM p a ${JOIN} L2(1) GROUP BY a.id`,
  `SELECT COUNT(DISTINCT b.id) AS n FROM p a ${JOIN} L1(2) JOIN p c ON c.t = b.t GROUP BY a.id`,
])("each row has as many neighbours as its view counts: %s", async (view) => {
  const { cluster, neighbours } = await clusterWith(view);
  const { columns, rows } = await cluster.sql("SELECT * FROM v");
  const place = (column) => columns.findIndex(({ name }) => name === column);
  expect(rows.length).toBeGreaterThan(5);
  for (const row of rows) {
    const own = neighbours.keys.map(({ column, term }) =>
      equals(term, row[place(column)], columns[place(column)].type),
    );
    const found = await cluster.rows(
      `${neighbours.select} WHERE ${own.join(" AND ")} AND (${neighbours.where ?? true})`,
    );
    expect(view.includes("zone") ? found.length : new Set(found.map(String)).size).toBe(row[place("n")]);
  }
});

test.each([
  "SELECT * FROM p",
  "SELECT a.id FROM p a JOIN p b ON a.s = b.s",
  `SELECT COUNT(*) AS n FROM p a ${JOIN} L1(1)`,
  `SELECT a.s, b.id FROM p a ${JOIN} L1(1)`,
  "SELECT id FROM p UNION SELECT id FROM p",
])("there are none for %s", async (view) => {
  expect((await clusterWith(view)).neighbours).toBeUndefined();
});
