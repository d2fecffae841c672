/** Whether `auto` picks the faster way to run a similarity query, and what a view of the query's own shape gains. */

import { Command } from "commander";
import { wholeNumber } from "../cli/options.ts";
import { onCluster } from "./harness/cluster.ts";
import { expectAtMost, expectSpeedUp, MACHINE, printFindings } from "./harness/report.ts";
import { GEO_SUITE, type QueryRace, raceQueries, SKY_SUITE } from "./workloads/query-race.ts";

const MOST_AUTO_RATIO = 1.2;
const LEAST_OWN_SHAPE_RATIO = 10;
/** Each row has over a hundred pairs in these, and all but a tenth of them are in the view's shape too. */
const NEARBY = ["L2(31)", "L2(29)", "SPHERE(4.1 arcmin)", "SPHERE(6.15 arcmin)"];
const LEAST_NEARBY_RATIO = 2;

export default new Command()
  .option("--rows <count>", "rows in each array", wholeNumber(1), 1_000_000)
  .option("--repeats <count>", "the fewest runs of each query in each way", wholeNumber(1), 5)
  .action(queries);

async function queries({ rows, repeats }: { rows: number; repeats: number }): Promise<void> {
  const races: QueryRace[] = [];
  for (const suite of [GEO_SUITE, SKY_SUITE])
    races.push(...(await onCluster((session) => raceQueries(session, suite, rows, repeats))));

  const lines = races.map(({ array, kept, asked, ms, autoUsesView }) => {
    const ratio = ms.auto / Math.min(ms.never, ms.always);
    expectAtMost(ratio, MOST_AUTO_RATIO, `${asked} from ${kept}, auto's time over the faster way's`);
    if (asked === kept) expectSpeedUp(ms.never / ms.auto, LEAST_OWN_SHAPE_RATIO, `${asked} from its own view`);
    if (NEARBY.includes(asked)) expectSpeedUp(ms.never / ms.always, LEAST_NEARBY_RATIO, `${asked} from ${kept}`);
    return [array, kept, asked, ms.never, ms.always, ms.auto, autoUsesView ? "view" : "join", ratio];
  });
  printFindings({
    title: `${rows} rows; medians of at least ${repeats} runs; ${MACHINE}`,
    columns: ["array", "view", "query", "join, ms", "from view, ms", "auto, ms", "chose", "auto / faster"],
    rows: lines,
  });
}
