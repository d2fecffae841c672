import { readdirSync, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { dump } from "../../../coordinator/ingest/backup/dump.ts";
import { restore } from "../../../coordinator/ingest/backup/restore.ts";
import { restatedViews } from "../../../coordinator/ingest/upgrade/restate.ts";
import { readBackup } from "../../../formats/backup/records.ts";
import { TestCluster } from "../../support/cluster.ts";
import { MemoryDisk } from "../../support/memory-disk.ts";

// These stand for what users have stored, so they are never made anew. The `.sql` files in `folders` say what they hold.
const BACKUP = new URL("../../backups/format-1-views/arrayview.backup", import.meta.url);

const FINDINGS = "SELECT cause, subject FROM sys.findings WHERE cause IN ('swapped_axes', 'view_not_upgraded')";

async function oldDisks(name = "format-4-views") {
  const folder = new URL(`../../folders/${name}/`, import.meta.url);
  const disks = [];
  for (const process of readdirSync(folder)) {
    const disk = new MemoryDisk();
    for (const name of readdirSync(new URL(process, folder))) {
      const file = await disk.mount().open(name);
      await file.write(0, [readFileSync(new URL(`${process}/${name}`, folder))]);
      await file.sync();
    }
    disks.push([process, disk]);
  }
  return disks;
}

const fromDisks = (disks) => TestCluster.start({ nodes: 2, disks });
const fromFolder = async () => fromDisks(await oldDisks());

async function restored(bytes) {
  const cluster = await TestCluster.start({ nodes: 3 });
  await restore(cluster.coordinator.database, readBackup(bytes, "the backup", "corrupt"));
  return cluster;
}

const fromBackup = () => restored(Readable.from([readFileSync(BACKUP)]));

async function expectUpgraded(cluster) {
  const sqlOf = Object.fromEntries(await cluster.rows("SHOW VIEWS"));
  const rowsOf = async (view) => (await cluster.rows(`SELECT * FROM ${view}`)).map((row) => row.join(" ")).sort();
  expect(Object.keys(sqlOf)).toHaveLength(14);

  // Joins keep the axes that they had.
  expect(sqlOf.flat).toContain("L2(2) OVER (x, y) GROUP BY");
  expect(await rowsOf("flat")).toEqual(["1 2 0 0", "2 1 1 0", "3 2 0 1", "4 1 5 5"]);
  expect(sqlOf.shifted).toContain("L2(2) OVER (x) NEAREST 1");
  expect(await rowsOf("shifted")).toEqual(["1 3", "2 3"]);
  expect(await rowsOf("swapped")).toEqual(["2"]);

  // Answers that were wrong are right, unless something needs the column that they would lose.
  expect(await rowsOf("sizes")).toEqual(["1", "2"]);
  expect(await rowsOf("sizes_counted")).toEqual(["2"]);
  expect(await rowsOf("bands")).toEqual(["g 2", "r 1", "z 1"]);
  expect(await rowsOf("green")).toEqual(["2"]);
  expect(await rowsOf("precise")).toEqual(["1 0.1", "2 -0.1"]);
  expect(await rowsOf("rounded")).toEqual(["1 9223372036854775807", "2 1", "3 3458764513820540927", "4 2"]);
  expect(await rowsOf("quoted")).toEqual(["4"]);

  // Only what fails is in TRY, and no column is renamed.
  expect(sqlOf.mags).toBe(
    'SELECT band, -2.5 * TRY(LOG10(SUM(flux))) AS "-2.5 * LOG10(SUM(flux))", SQRT(COUNT(*)) AS root, TRY(SUM(big)) AS big FROM P GROUP BY band',
  );
  expect(await rowsOf("mags")).toEqual([`g -7.5 ${Math.SQRT2} `, "r  1 3458764513820540927", "z -2.5 1 2"]);
  expect(await rowsOf("codes")).toEqual(["1 12", "2 ", "3 7", "4 "]);
  expect(sqlOf.sound).not.toContain("TRY");

  const { catalog } = cluster.coordinator;
  expect(catalog.indexes.map(({ name }) => name)).toEqual(["precise_by_id"]);
  expect(catalog.freshnessMsOf(catalog.get("mags").view.id)).toBe(60_000);
  expect(await cluster.rows(FINDINGS)).toEqual([["swapped_axes", "swapped"]]);
  expect(cluster.errors).toEqual([]);
}

async function expectBatchesTaken(cluster) {
  await cluster.batch("P", "id,x,y,z,band,flux,err,big\n5,0,2,0,r,15,0.05,1\n2,1,1,1,y,-1,,1", { mode: "upsert" });
  await cluster.sql("DELETE FROM P WHERE id = 4; INSERT INTO G VALUES (60, 10.001, 3)");
  expect(await cluster.rows("SELECT * FROM mags WHERE band = 'r'")).toEqual([
    ["r", -2.5, Math.SQRT2, "3458764513820540928"],
  ]);
  expect(await cluster.differences()).toBe(0);
}

test.each([
  ["folder of format 4", fromFolder],
  ["backup of format 1", fromBackup],
])("the views in a %s are upgraded, and go on taking batches", async (_, open) => {
  const cluster = await open();
  await expectUpgraded(cluster);
  const { version } = cluster.coordinator.catalog;
  await cluster.restart();
  await expectUpgraded(cluster);
  expect(cluster.coordinator.catalog.version).toBe(version);

  const { bytes, close } = await dump(cluster.coordinator.database);
  await expectUpgraded(await restored(bytes).finally(close));
  await expectBatchesTaken(cluster);
});

test("the upgrade keeps answers that were right, and a view that it cannot build holds up no other", async () => {
  const cluster = await fromDisks(await oldDisks("format-4-edges"));
  expect(await cluster.rows("SELECT c FROM filled ORDER BY i")).toEqual([["1237645879551066262"], [123457000000]]);
  expect(await cluster.rows("SELECT square FROM squares ORDER BY i")).toEqual([[2.5e19], [4]]);
  expect(await cluster.rows("SELECT size FROM sizes ORDER BY i")).toEqual([[0.5], [1.5]]);
  expect(await cluster.rows(FINDINGS)).toEqual([["view_not_upgraded", "stuck"]]);
  await cluster.sql("DROP ARRAY VIEW stuck; INSERT INTO T VALUES (3, 1, 6000000000, '1', 2)");
  expect(await cluster.differences()).toBe(0);
});

test("a view that was right keeps its past", async () => {
  const cluster = await fromFolder();
  expect(await cluster.rows("SELECT ids FROM sound AS OF VERSION 5 WHERE band = 'g'")).toEqual([[3]]);
  expect(await cluster.rows("SELECT n FROM flat AS OF VERSION 6 WHERE id = 1")).toEqual([[2]]);
  await expect(cluster.rows("SELECT * FROM sizes AS OF VERSION 21")).rejects.toMatchObject({ code: "not_found" });
});

test("an upgrade that is cut short at any write to the catalog goes on at the next start", async () => {
  for (let syncs = 1, isCut = true; isCut; syncs++) {
    const disks = await oldDisks();
    const [[, coordinator]] = disks;
    let left = syncs;
    coordinator.onCall = (call) => call === "sync" && --left === 0 && coordinator.crash(0.5);
    const first = await fromDisks(disks).catch(() => undefined);
    isCut = left <= 0;
    coordinator.onCall = () => {};
    await first?.crash();
    await expectUpgraded(await fromDisks(disks));
    expect(coordinator.files.get("catalog").bytes.readUInt32LE(12)).toBe(5);
  }
});

const formatsOn = (disk) =>
  new Set(
    [...disk.files].flatMap(([name, { bytes }]) => (/^(runs|views)-\d/.test(name) ? bytes.readUInt32LE(12) : [])),
  );

test.each(["is killed", "runs out of disk"])(
  "a node that %s at any point of rewriting its files loses nothing",
  async (fault) => {
    const contents = (cluster) =>
      Promise.all(
        ["stars", "pings", "near", "crowds", "pairs", "stars AS OF VERSION 3"].map(async (from) =>
          (await cluster.rows(`SELECT * FROM ${from}`)).sort(),
        ),
      );
    const [expected, cuts] = [await contents(await fromDisks(await oldDisks("format-4"))), new Set()];
    for (let step = 1, isCut = true; isCut; step++) {
      const disks = await oldDisks("format-4");
      const disk = new Map(disks).get("n1");
      let left = step;
      disk.onCall = (call, name) => {
        if (!/^(runs|views)-/.test(name) || !["write", "sync", "remove", "rename"].includes(call) || --left > 0) return;
        // Opening a file syncs it, which takes no room.
        if (fault === "runs out of disk" && call !== "write") return;
        cuts.add(call);
        if (fault === "is killed") disk.crash(0.5);
        else throw new Error("ENOSPC: no space left on device");
      };
      const first = await fromDisks(disks).catch(() => undefined);
      await first?.settle();
      if (fault === "runs out of disk") expect(await contents(first)).toEqual(expected);
      isCut = left <= 0;
      disk.onCall = () => {};
      await first?.crash();
      const second = await fromDisks(disks);
      await expect.poll(() => formatsOn(disk)).toEqual(new Set([5]));
      expect([await contents(second), await second.differences()]).toEqual([expected, 0]);
      await second.crash();
    }
    expect(cuts).toContain(fault === "is killed" ? "remove" : "write");
  },
);

test("a view that cannot be built again says so, holds up nothing else, and can be replaced", async () => {
  const disks = await oldDisks();
  disks[0][1].onCall = (call) => {
    const catalog = disks[0][1].files.get("catalog").bytes;
    if (call === "write" && catalog.readUInt32LE(12) === 5 && isRefusing) throw new Error("no space left");
  };
  let isRefusing = true;
  const cluster = await fromDisks(disks);
  isRefusing = false;
  await expect(cluster.rows("SELECT * FROM rounded")).rejects.toThrow("yet to be built again");
  expect(await cluster.rows(FINDINGS)).toContainEqual(["view_not_upgraded", "rounded"]);
  await cluster.sql("DELETE FROM P WHERE id > 2; CREATE OR REPLACE ARRAY VIEW rounded AS SELECT COUNT(*) AS n FROM P");
  expect(await cluster.rows("SELECT n FROM rounded")).toEqual([[2]]);
  expect(await cluster.rows(FINDINGS)).not.toContainEqual(["view_not_upgraded", "rounded"]);
  await cluster.restart();
  await cluster.sql(`CREATE OR REPLACE ARRAY VIEW swapped AS SELECT COUNT(*) AS n FROM G a SIMILARITY JOIN G b
    ON a.decimalLongitude = b.decimalLongitude AND a.decimalLatitude = b.decimalLatitude WITH SHAPE SPHERE(1 km)`);
  expect(await cluster.rows(FINDINGS)).toEqual([]);
  expect(await cluster.rows("SELECT n FROM sizes")).toEqual([[2]]);
  expect(await cluster.differences()).toBe(0);
});

test("a DATE literal in a view of format 4 stays a timestamp", async () => {
  const cluster = await TestCluster.start({ nodes: 1 });
  await cluster.sql(`CREATE ARRAY A <date:string> [i];
    CREATE ARRAY VIEW V AS SELECT i, date, date '2024-03-01 12:00' FROM A`);
  const [{ definition, plan }] = restatedViews(cluster.coordinator.catalog, () => 1e9);
  expect(definition.sql).toBe(`SELECT i, date, TIMESTAMP '2024-03-01 12:00' AS "date '2024-03-01 12:00'" FROM A`);
  expect([plan.fields.at(-1).type, definition.upgrade]).toEqual(["timestamp", undefined]);
});
