/** `npm run bench:cones -- FOLDER`: the cone searches of Q3C's regression tests, from a folder with `test.txt.gz` and `cone_cases.csv`. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { formatTable, print } from "../cli/terminal.ts";
import { loadFiles } from "../client/load-files.ts";
import { groupBy } from "../shared/collections.ts";
import { onCluster } from "./harness/cluster.ts";
import { MACHINE, rounded, target } from "./harness/report.ts";
import { median, quantile } from "./harness/statistics.ts";
import { timed } from "./harness/timing.ts";

/** These cases, counted from 1, have points within 1e-9° of the edge, so rounding decides their counts. */
const AMBIGUOUS = [198, 525, 546, 568, 720, 744, 745];
const MOST_MEDIAN_MS = 5;
const QUERY = "SELECT COUNT(*) FROM test WHERE WITHIN_SPHERE(ra, dec, $1, $2, $3 deg)";

const [folder] = new Command("npm run bench:cones --").argument("<folder>").parse().args;
const casesFile = join(folder, "cone_cases.csv");
if (!existsSync(casesFile)) {
  print(`skipped: there is no ${casesFile}`);
  process.exit();
}
const cases = readFileSync(casesFile, "utf8")
  .trim()
  .split("\n")
  .filter((_, line) => line > 0 && !AMBIGUOUS.includes(line))
  .map((line) => line.split(",").slice(1).map(Number));

const results = await onCluster(async (session) => {
  await session.sql("CREATE ARRAY test <> [ra:double=0,360; dec:double=-90,90] DUPLICATES");
  await loadFiles(session, "test", [join(folder, "test.txt.gz")], { columns: ["ra", "dec"] });
  const measured: { radius: number; ms: number; isRight: boolean }[] = [];
  for (const [ra, dec, radius, count] of cases) {
    let isRight = false;
    const ms = await timed(async () => {
      isRight = (await session.sql(QUERY, [ra, dec, radius])).rows[0][0] === count;
    });
    measured.push({ radius, ms, isRight });
  }
  return measured;
});

const sizes = groupBy(results, ({ radius }) => (radius <= 1 ? "up to 1°" : radius <= 10 ? "up to 10°" : "larger"));
print(`cone searches in a million points, timed by the client; ${MACHINE}\n`);
print(
  formatTable(
    ["radius", "cones", "right", "median, ms", "90th percentile, ms", "slowest, ms"],
    [...sizes, ["all", results] as const].map(([size, own]) => {
      const times = own.map(({ ms }) => ms);
      const right = own.filter(({ isRight }) => isRight).length;
      return [size, own.length, right, ...[0.5, 0.9, 1].map((share) => rounded(quantile(times, share), 1))];
    }),
  ),
);
target(
  results.every(({ isRight }) => isRight),
  "a count differs from Q3C's",
);
target(median(results.map(({ ms }) => ms)) <= MOST_MEDIAN_MS, `the median cone takes over ${MOST_MEDIAN_MS} ms`);
