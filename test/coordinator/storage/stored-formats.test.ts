import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { open } from "../../../dist/client/index.js";
import { packData, unpackData } from "../../../shared/base/files/plain-data.ts";
import { scratch } from "../../support/processes.ts";

// The folder stands for what users have stored, so it is never made anew once its format has been released.
test("a data folder of format 4 opens whole, and takes more batches", async () => {
  const folder = scratch(onTestFinished);
  cpSync(fileURLToPath(new URL("../../folders/format-4", import.meta.url)), folder, { recursive: true });
  const db = await open(folder);
  onTestFinished(db.close);
  const rows = async (sql) => (await db.sql(sql)).rows;

  expect(await db.status()).toMatchObject({ version: 10, replicas: 2, runsToCopy: 0, viewChunksToRecompute: 0 });
  expect(await rows("SELECT id, n, total, last, names FROM near ORDER BY id")).toEqual([
    [1, 3, 1, "é", 2],
    [2, 3, 1, "é", 2],
    [3, 3, 1, "é", 2],
    [4, 1, 1e-30, "d", 1],
    [9, 1, 0.5, null, 0],
    ["4611686018427387905", 1, 3, "f", 1],
  ]);
  expect(await rows("SELECT p, q FROM pairs ORDER BY p")).toEqual([
    [1, 2],
    [2, 3],
  ]);
  expect(await rows("SELECT t, who, ok FROM pings WHERE NOT ok")).toEqual([["2024-03-01T00:00:00Z", null, false]]);
  expect(await rows("SELECT v FROM stars AS OF VERSION 3 WHERE id = 5")).toEqual([[2.5]]);
  expect(await db.load("stars", [{ id: 9, x: 7, y: 7, v: 0.5 }], { id: "night-1" })).toMatchObject({ duplicate: true });

  await db.sql("UPDATE stars SET x = 7, y = 8, flag = 1 WHERE id = 1");
  expect(await rows("SELECT n, members FROM crowds ORDER BY n")).toEqual([
    [1, 2],
    [2, 4],
  ]);
  expect((await db.verify()).map(({ differences }) => differences)).toEqual([0, 0, 0]);
});

test("plain data comes back as it was, wherever its bytes lie", () => {
  const value = {
    numbers: [0, -0, 0.1, Number.NaN, -Infinity, -(2n ** 90n), null],
    text: ["$", "\ud800", "\0"],
    nested: new Map([[Number.NaN, [new Map([["$", undefined]])]]]),
    arrays: [Uint8Array.of(1, 2, 3), Float64Array.of(-0, 7).subarray(1), Int32Array.of(-1), new Float64Array(0)],
  };
  const packed = packData(value);
  expect(unpackData(packed)).toEqual(value);
  expect(unpackData(Buffer.concat([Buffer.of(0), packed]).subarray(1))).toEqual(value);
});
