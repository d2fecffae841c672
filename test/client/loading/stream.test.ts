import { appendFileSync, closeSync, mkdirSync, openSync, renameSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { cli, cluster, db, eventually, exists, file, folder, rows, started } from "./support.ts";

test("stream cuts by a computed column, carries on, and loads nothing twice under other options", async () => {
  await db.sql("CREATE ARRAY nights <v:double> [id] DUPLICATES");
  file("n.csv", "n;mjd;a\n1;10,25;0,5\n2;10,75;1\n3;?;1\n4;10,875;1\n5;11,125;1,234\n");
  const args = [
    "stream",
    "nights",
    "n.csv",
    "--set",
    "id=n",
    "--set",
    "night=FLOOR(mjd)",
    "--batch-by",
    "night",
    "--set",
  ];
  expect((await cli([...args, "v=a*2"])).stderr).toContain("streamed 5 rows in 2 batches");
  appendFileSync(join(folder, "n.csv"), "6;12;1\n");
  expect((await cli([...args, "v=a*2", "--create"])).stderr).toContain("streamed 1 row in 1 batch");
  expect((await cli([...args, "v=a*2", "--null", "0,5"])).stderr).toContain("is read with other options");
  expect((await rows("SELECT v FROM nights ORDER BY id")).flat()).toEqual([1, 2, 2, 2, 2.468, 2]);
});

test("stream knows a JSON file that has grown, though its new rows have other keys and types", async () => {
  await db.sql("CREATE ARRAY grown <ok:bool, v:double> [x] DUPLICATES");
  const path = file("grown.ndjson", '{"x": 1, "ok": true}\n');
  await cli(["stream", "grown", path]);
  appendFileSync(path, '{"x": 2, "ok": "no", "v": 0.5}\n');
  await cli(["stream", "grown", path]);
  expect(await rows("SELECT * FROM grown ORDER BY x")).toEqual([
    [1, true, null],
    [2, false, 0.5],
  ]);
});

describe("--follow", () => {
  const follow = (name, ...args) => {
    mkdirSync(join(folder, name), { recursive: true });
    return started(["stream", name, name, "--follow", "--create", "--dims", "x", "--url", cluster.url, ...args]);
  };
  const values = async (name) => ((await exists(name)) ? (await rows(`SELECT x FROM ${name} ORDER BY x`)).flat() : []);

  test("loads each whole file once, also over a restart, and goes on past a bad one", async () => {
    const first = follow("inbox");
    file("inbox/0.csv", "x\n");
    file("inbox/1.csv", "x\n1\n");
    file("inbox/.hidden.csv", "x\n90\n");
    file("inbox/2.csv.part", "x\n2\n");
    file("inbox/3.csv", "x\n3\nthree\n");
    const slow = openSync(join(folder, "inbox/4.csv"), "w");
    writeSync(slow, "x\n4\n");
    await eventually(first.output).toMatch(/3\.csv, line 3, column x: three[\s\S]*set aside/);
    await eventually(first.output).toContain("4.csv is still open");
    await eventually(() => values("inbox")).toEqual([1]);
    writeSync(slow, "5\n");
    closeSync(slow);
    renameSync(join(folder, "inbox/2.csv.part"), join(folder, "inbox/2.csv"));
    file("inbox/3.csv", "x\n3\n");
    await eventually(first.output).toMatch(/(version \d+: [\s\S]*){4}/);
    expect(await first.interrupt()).toBe(130);
    expect(first.output()).toContain("stopped: streamed 5 rows in 4 batches");

    file("inbox/6.csv", "x\n6\n");
    const second = follow("inbox");
    await eventually(() => values("inbox")).toEqual([1, 2, 3, 4, 5, 6]);
    expect(await second.interrupt()).toBe(130);
  });

  test("where order matters, later files wait for a bad one", async () => {
    const running = follow("log", "--mode", "upsert", "--key", "id");
    file("log/1.csv", "id,x\n1,oops\n1,1\n");
    file("log/2.csv", "id,x\n1,2\n");
    await eventually(running.output).toContain("later files wait");
    expect(await values("log")).toEqual([]);
    file("log/1.csv", "id,x\n1,1\n");
    await eventually(running.output).toMatch(/(version \d+: [\s\S]*){2}/);
    expect(await values("log")).toEqual([2]);
    await running.interrupt();
  });
});
