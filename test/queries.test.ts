/**
 * Random queries give DuckDB's answers, and views of them do so after each change.
 * `SEEDS=1-1000 npx vitest run test/queries.test.ts -t queries` runs 100,000 of them.
 */
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, onTestFinished, test } from "vitest";
import { seeds } from "./fuzz/support.ts";
import { Generator, schemaFor } from "./queries/generator.ts";
import { TestCluster } from "./support/cluster.ts";
import { Dice } from "./support/dice.ts";

const linesOf = (rows) => rows.map((row) => row.map((value) => String(value ?? "NULL")).join("|")).sort();

/** A cluster and a DuckDB with the same few rows. */
async function twins(seed, forViews) {
  const dice = new Dice(seed);
  const generator = new Generator(dice, forViews);
  const cluster = await TestCluster.start({ nodes: dice.int(1, 3), seed, without: ["tuning", "doctor"] });
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  const peer = await instance.connect();
  onTestFinished(() => instance.closeSync());
  const ours = (sql) =>
    cluster.rows(sql).catch((cause) => Promise.reject(new Error(`${cause.message}\n${sql}`, { cause })));
  const changes = [];
  const change = (sql) => changes.push(sql) && Promise.all([ours(sql), peer.run(sql)]);
  /** Returns false if DuckDB has no answer, as it lacks some correlated subqueries. */
  const compare = async (sql, theirs = sql) => {
    const [rows, reader] = await Promise.all([ours(sql), peer.runAndReadAll(theirs).catch(() => undefined)]);
    if (reader) expect(linesOf(rows), [theirs, ...changes].join(";\n")).toEqual(linesOf(reader.getRows()));
    return reader !== undefined;
  };

  await ours(
    `SET chunk.max_rows = ${dice.pick([4, 100])}; ${schemaFor("ARRAY grid <b:int, s:string> [a=0,4] DUPLICATES")}`,
  );
  await peer.run(schemaFor("TABLE grid (a BIGINT, b BIGINT, s TEXT)"));
  for (const table of ["bag", "bag", "keyed", "grid", "grid"]) await change(generator.insertion(table));
  return { dice, generator, cluster, ours, change, compare };
}

test.each(seeds(4))("100 queries give DuckDB's answers (seed %i)", async (seed) => {
  const { dice, generator, cluster, change, compare } = await twins(seed, false);
  for (let [tried, compared] = [1, 0]; compared < 100; tried++) {
    if (await compare(generator.query(dice.pick([0, 1, 1, 2])))) compared++;
    if (tried % 20 === 0) await change(generator.change());
    expect(tried - compared).toBeLessThan(5);
  }
  expect(cluster.errors).toEqual([]);
});

test.each(seeds(6))("10 views give DuckDB's answers after each change (seed %i)", async (seed) => {
  const { dice, generator, cluster, ours, change, compare } = await twins(seed, true);
  const queries = dice.times(10, () => generator.query(dice.pick([0, 1, 1, 2])));
  for (const [i, query] of queries.entries()) await ours(`CREATE MATERIALIZED VIEW v${i} AS ${query}`);
  for (let left = 6; left > 0; left--) {
    await change(generator.change());
    if (left === 3 && dice.chance(0.3)) await cluster.restart();
    for (const [i, query] of queries.entries()) await compare(`SELECT * FROM v${i}`, query);
  }
  expect([await cluster.differences(), cluster.errors]).toEqual([0, []]);
});
