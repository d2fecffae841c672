import { existsSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { TestCluster } from "../support/cluster.ts";

// LSDB's own test data (BSD-3-Clause), which is not part of this repository.
const folder = new URL("../../../shared/data/peers/lsdb/", import.meta.url);
const isThere = existsSync(folder);
const linesOf = (name) =>
  readFileSync(new URL(`${name}.csv`, folder), "utf8")
    .trim()
    .split("\n");

describe.skipIf(!isThere)(`LSDB's cross-matches${isThere ? "" : " (skipped: its test data is absent)"}`, () => {
  test.each([
    ["xmatch_correct", "small_sky", 1, 0, 0.01],
    ["xmatch_correct_0_005", "small_sky", 1, 0, 0.005],
    ["xmatch_correct_002_005", "small_sky", 1, 0.002, 0.005],
    ["xmatch_correct_3n_2t", "small_sky", 3, 0, 2],
    ["xmatch_correct_05_2_3n_margin", "small_sky", 3, 0.5, 2],
    ["xmatch_correct_3n_2t_negative", "small_sky_left_xmatch", 3, 0, 2],
  ])("a view that takes its rows in batches equals %s", async (answer, left, nearest, least, most) => {
    const cluster = await TestCluster.start();
    await cluster.sql(`SET chunk.max_rows = 16;
      CREATE ARRAY L <id:int> [ra:double; dec:double] KEY (id);
      CREATE ARRAY R <id:int> [ra:double; dec:double] DUPLICATES;
      CREATE ARRAY VIEW V AS SELECT a.id, b.id AS other, DISTANCE(a, b) AS degrees
      FROM L a SIMILARITY JOIN R b ON a.ra = b.ra AND a.dec = b.dec AND DISTANCE(a, b) >= ${least}
      WITH SHAPE SPHERE(${most} deg) NEAREST ${nearest}`);
    for (const share of [0, 1, 2]) {
      for (const [array, [header, ...lines]] of Object.entries({ L: linesOf(left), R: linesOf("small_sky_xmatch") }))
        await cluster.batch(array, [header, ...lines.filter((_, i) => i % 3 === share)].join("\n"));
    }
    const expected = linesOf(answer)
      .slice(1)
      .map((line) => line.split(",").slice(1).map(Number))
      .sort((a, b) => a[0] - b[0] || a[1] - b[1]);
    expect(await cluster.rows("SELECT id, other, degrees FROM V ORDER BY id, other")).toEqual(
      expected.map(([id, other, degrees]) => [id, other, expect.closeTo(degrees, 9)]),
    );
  });
});
