import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { streamFiles } from "../../../client/stream-files.ts";
import { BatchIds } from "../../../coordinator/catalog/batch-ids.ts";
import { Catalog } from "../../../coordinator/catalog/catalog.ts";
import { dump } from "../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../coordinator/ingest/backup/restore.ts";
import { readBackup } from "../../../formats/backup/records.ts";
import { TestCluster } from "../../support/cluster.ts";
import { scratch } from "../../support/processes.ts";
import { sessionWith } from "../../support/served.ts";

const CHANGED = "has changed since it was last streamed";
const linesOf = (from, to) => Array.from({ length: to - from }, (_, i) => `${from + i},${(from + i) / 2}\n`).join("");

async function empty() {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql("CREATE ARRAY A <v:double> [x=0,*] DUPLICATES");
  return cluster;
}

async function restored(bytes) {
  const cluster = await TestCluster.start({ nodes: 1 });
  await restore(cluster.coordinator.database, readBackup(bytes, "the backup", "corrupt"));
  return cluster;
}

function fileOf(name, content) {
  const path = join(scratch(onTestFinished), name);
  writeFileSync(path, content);
  return path;
}

/** Returns how many rows were new. */
async function stream(cluster, path, options = {}) {
  let rows = 0;
  for await (const result of streamFiles(await sessionWith(cluster), "A", path, { batchRows: 2, ...options }))
    if (!result.duplicate) rows += result.rows;
  return rows;
}

/** Leaves the array's batch ids as 100,000 newer batches would. */
const forgetIds = ({ coordinator }) => Object.assign(coordinator.catalog.writable("A"), { batches: new BatchIds() });

test("a source's place outlasts batch ids, a restart, a snapshot and a restore", async () => {
  const [cluster, path] = [await empty(), fileOf("night.csv", `x,v\n${linesOf(0, 5)}`)];
  expect(await stream(cluster, path)).toBe(5);
  await cluster.restart();
  forgetIds(cluster);
  expect(await stream(cluster, path)).toBe(0);

  const copy = new Catalog();
  for (const commit of cluster.coordinator.catalog.snapshot()) copy.apply(JSON.parse(JSON.stringify(commit)));
  expect([...copy.writable("A").sources.keys()]).toHaveLength(1);
  expect([...copy.writable("A").sources.values()]).toMatchObject([
    { checkpoints: [{ offset: 2 }, { offset: 4 }, { offset: 5 }] },
  ]);

  const { bytes, close } = await dump(cluster.coordinator.database);
  const other = await restored(bytes).finally(close);
  appendFileSync(path, linesOf(5, 8));
  expect(await stream(other, path, { batchRows: 100 })).toBe(3);
  expect(await stream(other, fileOf("night.csv.gz", gzipSync(readFileSync(path))))).toBe(0);
  expect(await other.rows("SELECT COUNT(*), COUNT(DISTINCT x) FROM A")).toEqual([[8, 8]]);
});

test("a place stays small, and still shows a change in any row", async () => {
  const [cluster, text] = [await empty(), `x,v\n${linesOf(0, 40)}`];
  await stream(cluster, fileOf("a.csv", text), { batchRows: 1 });
  const { sources, batches } = cluster.coordinator.catalog.writable("A");
  expect([[...batches.entries()].length, [...sources.values()].map(({ checkpoints }) => checkpoints.length)]).toEqual([
    0,
    [7],
  ]);
  for (const changed of [
    text.replace("\n1,0.5", "\n1,0.6"),
    text.replace("\n21,10.5", "\n21,"),
    text.replace("\n37,18.5\n38,19", "\n38,19\n37,18.5"),
    text.replace("39,19.5\n", ""),
  ])
    await expect(stream(cluster, fileOf("a.csv", changed))).rejects.toThrow(CHANGED);
  expect(await cluster.rows("SELECT COUNT(*) FROM A")).toEqual([[40]]);
});

test("a stream carries on after its array has gained a column, or one has changed its type", async () => {
  const [cluster, path] = [await empty(), fileOf("a.csv", `x,v\n${linesOf(0, 7)}`)];
  await stream(cluster, path);
  await cluster.sql("ALTER ARRAY A ADD COLUMN w:int; ALTER ARRAY A ALTER COLUMN v TYPE string");
  for (const more of ["7,seven\n", "8,eight\n"]) {
    appendFileSync(path, more);
    expect(await stream(cluster, path)).toBe(1);
  }
});

test("two streams of one file share its rows out", async () => {
  const [cluster, path] = [await empty(), fileOf("a.csv", `x,v\n${linesOf(0, 30)}`)];
  await Promise.all([stream(cluster, path, { batchRows: 3 }), stream(cluster, path, { batchRows: 4 })]);
  expect(await cluster.rows("SELECT COUNT(*), COUNT(DISTINCT x) FROM A")).toEqual([[30, 30]]);
});

// Format 4 streamed 5 rows of each of plain.csv and packed.csv.gz into this backup, in batches of 2. It is never made anew.
const OLD_BACKUP = new URL("../../backups/format-1-streams/arrayview.backup", import.meta.url);

test.each([
  ["remembers", () => undefined],
  ["has forgotten", forgetIds],
])("what format 4 streamed does not load twice, if the array %s its ids", async (_, age) => {
  const cluster = await restored(Readable.from([readFileSync(OLD_BACKUP)]));
  age(cluster);
  const path = fileOf("plain.csv", `x,v\n${linesOf(0, 5)}`);
  expect(await stream(cluster, path)).toBe(0);
  expect(await stream(cluster, fileOf("packed.csv", `x,v\n${linesOf(100, 105)}`))).toBe(0);
  appendFileSync(path, linesOf(5, 8));
  expect([await stream(cluster, path), await stream(cluster, path)]).toEqual([3, 0]);
  expect(await cluster.rows("SELECT COUNT(*), COUNT(DISTINCT x) FROM A")).toEqual([[13, 13]]);
});

test("a change in what format 4 streamed is refused", async () => {
  const cluster = await restored(Readable.from([readFileSync(OLD_BACKUP)]));
  const path = fileOf("plain.csv", `x,v\n${linesOf(0, 5).replace("3,1.5", "3,9")}`);
  await expect(stream(cluster, path)).rejects.toThrow(CHANGED);
});
