/** Whether `auto` picks the faster way to run a similarity query, and what a view of the query's own shape gains. */

import { Command } from "commander";
import { wholeNumber } from "../cli/options.ts";
import { onCluster } from "./harness/cluster.ts";
import { MACHINE, printFindings, rounded, target } from "./harness/report.ts";
import { GEO_SUITE, type QueryRace, raceQueries, SKY_SUITE } from "./workloads/query-race.ts";

const MOST_AUTO_RATIO = 1.2;
const LEAST_OWN_SHAPE_RATIO = 10;

export default new Command()
  .option("--rows <count>", "rows in each array", wholeNumber(1), 1_000_000)
  .option("--repeats <count>", "the fewest runs of each query in each way", wholeNumber(1), 5)
  .action(queries);

async function queries({ rows, repeats }: { rows: number; repeats: number }): Promise<void> {
  const races: QueryRace[] = [];
  for (const suite of [GEO_SUITE, SKY_SUITE])
    races.push(...(await onCluster((session) => raceQueries(session, suite, rows, repeats))));

  const ratioOf = ({ ms }: QueryRace): number => ms.auto / Math.min(ms.never, ms.always);
  printFindings({
    title: `${rows} rows; medians of at least ${repeats} runs; ${MACHINE}`,
    columns: ["array", "view", "query", "join, ms", "from view, ms", "auto, ms", "chose", "auto / faster"],
    rows: races.map((race) => [
      race.array,
      race.kept,
      race.asked,
      ...[race.ms.never, race.ms.always, race.ms.auto].map(Math.round),
      race.autoUsesView ? "view" : "join",
      rounded(ratioOf(race), 2),
    ]),
  });
  for (const race of races) {
    const { kept, asked, ms } = race;
    target(ratioOf(race) <= MOST_AUTO_RATIO, `${asked} from ${kept}: auto is too slow`);
    if (asked === kept) target(ms.never >= LEAST_OWN_SHAPE_RATIO * ms.auto, `${asked}: its own view gains too little`);
  }
}
