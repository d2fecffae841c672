/** The planner beside static placements, on node processes that share this machine. */

import { writeFile } from "node:fs/promises";
import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { groupBy } from "../../shared/base/collections.ts";
import { onCluster } from "../harness/cluster.ts";
import { someOf } from "../harness/command.ts";
import { svgOf } from "../harness/figures.ts";
import { MACHINE } from "../harness/report.ts";
import { earthquakes } from "./earthquakes.ts";
import { hotBatches, maintenance, smallBatches } from "./maintenance.ts";
import { warmUp } from "./race.ts";
import { batchCount, updateSpread } from "./sweeps.ts";
import { GENERATED, type Workload } from "./workloads.ts";

interface Options {
  readonly quakes?: string;
  readonly nodes: number;
  readonly figure?: string;
}

const EXPERIMENTS: Record<string, (session: Session, workloads: Workload[], options: Options) => Promise<void>> = {
  async maintenance(session, workloads, { figure }) {
    const svg = await svgOf(await maintenance(session, workloads));
    if (figure) await writeFile(figure, svg);
  },
  small: smallBatches,
  batches: batchCount,
  spread: updateSpread,
  hot: hotBatches,
};

export default new Command()
  .addArgument(someOf("experiments", Object.keys(EXPERIMENTS)))
  .option("--quakes <file>", "the earthquake catalogue: a gzipped CSV file in time order, with time, lat, lon and evid")
  .option("--nodes <count>", "for all but hot, which has 2", wholeNumber(2), 8)
  .option("--figure <file>", "maintenance: where to draw its figure, as SVG")
  .action(experiments);

async function experiments(names: string[], options: Options): Promise<void> {
  const { quakes } = options;
  if (!quakes) print("skipped: the earthquakes, for lack of --quakes");
  const workloads = [...GENERATED, ...(quakes ? [earthquakes(quakes)] : [])];
  for (const [nodes, own] of groupBy(names, (name) => (name === "hot" ? 2 : options.nodes))) {
    print(`${nodes} nodes on ${MACHINE}\n`);
    const runAll = async (session: Session): Promise<void> => {
      await warmUp(session);
      for (const name of own) await EXPERIMENTS[name](session, workloads, options);
    };
    await onCluster(runAll, { nodes });
  }
}
