/** Under a long, steady load, memory, open files, the disks and a batch's time must stay flat. */

import { existsSync } from "node:fs";
import { Command } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { counted, print } from "../../../cli/terminal.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";
import { MACHINE, skip, target } from "../../harness/report.ts";
import { part, pause } from "../../harness/trial.ts";
import { onSupervisedCluster, type Supervised } from "../supervised.ts";
import { Workload } from "../workload.ts";
import { BATCH_ROWS, Churn } from "./churn.ts";
import { measureLiveBytes } from "./live-bytes.ts";
import { Nuisance } from "./nuisance.ts";
import { type Sample, sample } from "./sample.ts";
import { judge } from "./verdict.ts";

const SAMPLE_MS = 1000;
const SAMPLES_PER_NUISANCE = 5;
const READ_MS = 2000;

interface Options {
  readonly minutes: number;
  readonly rows: number;
  readonly batchMs: number;
  readonly seed: number;
}

export default new Command()
  .option("--minutes <count>", "how long; under ten, heaps may still be growing", wholeNumber(1), 30)
  .option("--rows <count>", "the array's size", wholeNumber(50 * BATCH_ROWS), 200_000)
  .option("--batch-ms <count>", "from one batch to the next", wholeNumber(0), 500)
  .option("--seed <number>", "of the rows", wholeNumber(0), 1)
  .action(run);

async function run(options: Options): Promise<void> {
  const { minutes, rows, seed } = options;
  if (!existsSync("/proc/self/fd")) skip("it measures processes through Linux's /proc");

  print(`three nodes, two copies, two views, and batches of ${counted(BATCH_ROWS, "row")}; seed ${seed}; ${MACHINE}`);
  await part(`${counted(rows, "row")} for ${counted(minutes, "minute")}`, () =>
    onSupervisedCluster(2, (on) => soak(on, options)),
  );
}

async function soak(on: Supervised, { minutes, rows, batchMs, seed }: Options): Promise<void> {
  const churn = await Churn.create(on.session, rows, seededRandom(seed));
  const liveBytes = await measureLiveBytes(on);
  const nuisance = new Nuisance(on.session, churn);
  await Workload.during(on.session, churn, { batchMs, readMs: READ_MS }, async (workload) => {
    const samples: Sample[] = [];
    for (const endMs = performance.now() + 60_000 * minutes; performance.now() < endMs; await pause(SAMPLE_MS)) {
      workload.checkAlive();
      if (on.deaths.length > 0) throw new Error(on.deaths[0]);
      const down = (await on.session.status()).nodes.find(({ state }) => state === "down");
      if (down) throw new Error(`node ${down.id} is down`);
      samples.push(sample(on));
      if (samples.length % SAMPLES_PER_NUISANCE === 0) await nuisance.strike();
    }
    const names = on.cluster.processes.map(({ name }) => name);
    judge({ names, samples, acknowledgements: workload.acknowledgements, liveBytes });
  });
  print(`${counted(nuisance.refused, "batch")} refused. Queries cancelled: ${nuisance.cancelled}.`);
  target(nuisance.cancelled > 0, "every query ended before it could be cancelled");
}
