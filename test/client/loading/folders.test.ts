import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { arrayview } from "../../support/processes.ts";
import { cli, cluster, db, file, folder, rows } from "./support.ts";

function tree(files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    file(path, content);
  }
}

test("a folder is loaded with its subfolders, whose names are columns", async () => {
  tree({
    "run=1/t/year=2024/site=La%20Silla/a.csv": "x,y\n1,1\n",
    "run=1/t/year=2025/site=__HIVE_DEFAULT_PARTITION__/a.csv": "x,y\n2,1\n",
    "run=1/t/year=2026/site=b/a.csv": "x,y,site\n3,1,own\n",
    "run=1/t/year=2026/site=b/empty.csv": "",
    "run=1/t/year=2026/.a.csv.crc": "junk",
    "run=1/t/b.csv.part": "x,y\n4,",
    "run=1/t/_SUCCESS": "{}",
    "run=1/t/README.md": "# About these files",
  });
  symlinkSync("..", join(folder, "run=1/t/year=2024/loop"));
  const { notices } = await db.load("T", join(folder, "run=1/t"), { create: true });
  expect(notices).toContainEqual(expect.stringMatching(/unfinished files: .*b\.csv\.part/));
  expect(await rows("SELECT * FROM T ORDER BY x")).toEqual([
    [1, 1, 2024, "La Silla"],
    [2, 1, 2025, null],
    [3, 1, 2026, "own"],
  ]);
  const { stderr } = await cli(["load", "T", "run=1", "--rejects", "run=1/t/year=2024/site=La%20Silla/a.csv"]);
  expect(stderr).toContain("is among what is to be loaded");
});

test.each(["load", "stream"])("%s takes parts and partitions, and no unfinished file", async (command) => {
  tree({
    [`${command}/night=1/gaia.part1.csv`]: "x,y\n1,1\n",
    [`${command}/night=2/sensor.temp.csv`]: "x,y\n2,1\n",
    [`${command}/night=2/late.csv.part1`]: "x,y\n3,1\n",
    [`${command}/night=2/late.tmp.csv`]: "x,y\n4,1\n",
    [`${command}/_metadata`]: "junk",
  });
  const { stderr } = await cli([command, `${command}ed`, command, "--create"]);
  expect(stderr).toMatch(/unfinished files: .*late\.csv\.part1.*late\.tmp\.csv/);
  expect(await rows(`SELECT x, night FROM ${command}ed ORDER BY x`)).toEqual([
    [1, 1],
    [2, 2],
  ]);
});

test("stream names the subfolders that it leaves out, and knows a rotated file again", async () => {
  tree({ "logs/log.csv": "x,y\n1,1\n", "logs/done/old.csv": "x,y\n9,9\n" });
  expect((await cli(["stream", "logs", "logs", "--create"])).stderr).toMatch(/left out, .*: .*logs\/done/);
  tree({ "logs/log.csv.1": "x,y\n1,1\n2,1\n", "logs/log.csv": "x,y\n3,1\n" });
  await cli(["stream", "logs", "logs"]);
  tree({ "logs/log.csv.2.gz": gzipSync("x,y\n1,1\n2,1\n"), "logs/log.csv.1": "x,y\n3,1\n" });
  expect((await cli(["stream", "logs", "logs"])).stderr).toContain("streamed 0 rows");
  expect(await rows("SELECT x FROM logs ORDER BY x")).toEqual([[1], [2], [3]]);
});

test("a Parquet file is one source, from whichever folder it is named", async () => {
  mkdirSync(join(folder, "band=g"));
  await cli(["sql", "SELECT 1 AS x, 2 AS y", "-o", "band=g/a.parquet"]);
  await cli(["stream", "bands", "band=g/a.parquet", "--create"]);
  await arrayview(["stream", "bands", "a.parquet", "--url", cluster.url], { cwd: join(folder, "band=g") });
  expect(await rows("SELECT band FROM bands")).toEqual([["g"]]);
});

test.each([
  ["none", { "none/.hidden": "x" }, "holds no file"],
  ["delta", { "delta/_delta_log/0.json": "{}", "delta/a.csv": "x,y\n1,1\n" }, "deleted rows"],
])("the folder %s is refused", async (name, files, message) => {
  tree(files);
  await expect(db.load("U", join(folder, name), { create: true })).rejects.toThrow(message);
});

test("the library and the batch route take a quote and units", async () => {
  await db.sql("CREATE ARRAY Q <s:string> [ra:double; dec:double] DUPLICATES");
  const body = 'ra\tdec\ts\nh\tdeg\t\n1\t1\t"a\n2\t1\tb"\n';
  await db.load("Q", file("q.tsv", body), { quote: "none" });
  const headers = { "content-type": "text/tab-separated-values" };
  const reply = await fetch(`${cluster.url}/v1/arrays/Q/batches?quote=none`, { method: "POST", headers, body });
  expect((await reply.json()).notices).toEqual(["ra is in h, and was converted to degrees"]);
  expect(await rows("SELECT ra, s, COUNT(*) FROM Q GROUP BY ra, s ORDER BY ra")).toEqual([
    [15, '"a', 2],
    [30, 'b"', 2],
  ]);
});

test("a stream's small batches know which columns have shown a decimal comma", async () => {
  await db.sql("CREATE ARRAY D <v:double, w:double> [x]");
  file("d.csv", "x;v;w\n1;0,5;1\n2;1.250;1\n3;1;10.125\n");
  const { stderr } = await cli(["stream", "D", "d.csv", "--batch-rows", "1"]);
  expect(stderr).toMatch(/line 4, column w: 10.125 .*--decimal/);
  expect(await rows("SELECT v FROM D ORDER BY x")).toEqual([[0.5], [1250]]);
});
