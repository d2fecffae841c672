import { seededRandom } from "../../../../shared/base/runtime/random.ts";
import { TestCluster } from "../../../support/cluster.ts";

export const ROWS = 40_000;

/** `a`, `b` and `c` are spread evenly from 0 to 1000, whatever the position. `night` rises from one batch to the next. */
export async function surveyCluster({ settings = "", ...options } = {}) {
  const cluster = await TestCluster.start({ nodes: 2, ...options });
  await cluster.sql(
    `${settings}; CREATE ARRAY S <a:double, b:double, c:int, night:int> [x=0,999,500; y=0,999,500] DUPLICATES`,
  );
  await cluster.batch("S", nightOf(0, ROWS));
  return cluster;
}

export function nightOf(night, rows) {
  const random = seededRandom(night);
  const line = () => [...Array.from({ length: 5 }, () => Math.floor(1000 * random())), night].join();
  return ["x,y,a,b,c,night", ...Array.from({ length: rows }, line)].join("\n");
}

/** A query that wants a twentieth of the rows by each of the columns. */
export function slice(columns, turn = 0) {
  const from = (turn * 373) % 950;
  return `SELECT COUNT(*), SUM(x) FROM S WHERE ${columns.map((column) => `${column} >= ${from} AND ${column} < ${from + 50}`).join(" AND ")}`;
}

export async function shareRead(cluster, sql) {
  return (await cluster.sql(sql)).stats.rowsScanned / ROWS;
}

export async function layoutsIn(cluster, state = "current") {
  return (await cluster.rows("SELECT layout FROM sys.layouts WHERE state = $1", [state])).flat();
}
