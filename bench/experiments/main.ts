/** The paper's five experiments on eight node processes. It prints their tables and draws their figures. */

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Command } from "commander";
import { note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { onCluster } from "../harness/cluster.ts";
import { someOf } from "../harness/command.ts";
import { type Figure, svgOf } from "../harness/figures.ts";
import { MACHINE } from "../harness/report.ts";
import { earthquakes } from "./earthquakes.ts";
import { maintenance } from "./maintenance.ts";
import { NODES, race } from "./race.ts";
import { batchCount, queryIntegration, updateSpread } from "./sweeps.ts";
import { GENERATED, WARM_UP } from "./workloads.ts";

const EXPERIMENTS: Record<string, (session: Session, quakes?: string) => Promise<Record<string, Figure>>> = {
  maintenance: (session, quakes) => maintenance(session, quakes ? [...GENERATED, earthquakes(quakes)] : GENERATED),
  queries: async (session) => ({ queries: await queryIntegration(session) }),
  batches: async (session) => ({ batches: await batchCount(session) }),
  spread: async (session) => ({ spread: await updateSpread(session) }),
};

export default new Command()
  .addArgument(someOf("experiments", Object.keys(EXPERIMENTS)))
  .option("--quakes <file>", "the earthquake catalogue: a gzipped CSV file in time order, with time, lat, lon and evid")
  .option("--out <folder>", "where the figures go", "docs/figures")
  .action(experiments);

async function experiments(names: string[], { quakes, out }: { quakes?: string; out: string }): Promise<void> {
  print(`${NODES} nodes on ${MACHINE}\n`);
  if (!quakes && names.includes("maintenance")) print("skipped: the earthquakes, for lack of --quakes\n");
  await mkdir(out, { recursive: true });
  await onCluster(
    async (session) => {
      await session.sql("SET chunk.max_rows = 16384");
      note("warming up");
      for (const workload of WARM_UP) await race(session, workload, ["static hash", "reassign"], 30);
      for (const name of names) {
        for (const [file, figure] of Object.entries(await EXPERIMENTS[name](session, quakes)))
          await writeFile(join(out, `${file}.svg`), await svgOf(figure));
      }
    },
    { nodes: NODES },
  );
}
