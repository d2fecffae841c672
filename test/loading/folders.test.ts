import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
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
