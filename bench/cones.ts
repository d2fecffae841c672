/** The cone searches of Q3C's regression tests, each checked against the count that Q3C expects. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { loadFiles } from "../client/load-files.ts";
import { groupBy } from "../shared/base/collections.ts";
import { onCluster } from "./harness/cluster.ts";
import { readCsv } from "./harness/data.ts";
import { expectAtMost, MACHINE, printFindings, skip, target } from "./harness/report.ts";
import { median, quantile } from "./harness/statistics.ts";
import { timedEach } from "./harness/timing.ts";

/** These cases, counted from 1, have points within 1e-9° of the edge, so rounding decides their counts. */
const AMBIGUOUS = [198, 525, 546, 568, 720, 744, 745];
const MOST_MEDIAN_MS = 5;
const QUERY = "SELECT COUNT(*) FROM test WHERE WITHIN_SPHERE(ra, dec, $1, $2, $3 deg)";

export default new Command().argument("<folder>", "where test.txt.gz and cone_cases.csv are").action(cones);

async function cones(folder: string): Promise<void> {
  const casesFile = join(folder, "cone_cases.csv");
  if (!existsSync(casesFile)) skip(`there is no ${casesFile}`);
  const cases = readCsv(casesFile, ["ra", "dec", "radius_deg", "count"])
    .filter((_, i) => !AMBIGUOUS.includes(i + 1))
    .map((row) => row.map(Number));

  const wrong = new Set<number>();
  const times = await onCluster(async (session) => {
    await session.sql("CREATE ARRAY test <> [ra:double=0,360; dec:double=-90,90] DUPLICATES");
    await loadFiles(session, "test", [join(folder, "test.txt.gz")], { columns: ["ra", "dec"] });
    return timedEach([...cases.entries()], async ([i, [ra, dec, radius, count]]) => {
      if ((await session.sql(QUERY, [ra, dec, radius])).rows[0][0] !== count) wrong.add(i);
    });
  });

  const results = cases.map(([, , radius], i) => ({ radius, ms: times[i], isRight: !wrong.has(i) }));
  const sizes = groupBy(results, ({ radius }) => (radius <= 1 ? "up to 1°" : radius <= 10 ? "up to 10°" : "larger"));
  printFindings({
    title: `cone searches in a million points, timed by the client; ${MACHINE}`,
    columns: ["radius", "cones", "right", "median, ms", "90th percentile, ms", "slowest, ms"],
    rows: [...sizes, ["all", results] as const].map(([size, own]) => {
      const ownTimes = own.map(({ ms }) => ms);
      const right = own.filter(({ isRight }) => isRight).length;
      return [size, own.length, right, ...[0.5, 0.9, 1].map((share) => quantile(ownTimes, share))];
    }),
  });
  target(wrong.size === 0, "a count differs from Q3C's");
  expectAtMost(median(times), MOST_MEDIAN_MS, "the median cone's time, in ms");
}
