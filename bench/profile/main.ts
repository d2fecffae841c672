/** `npm run profile -- SKY`: where the processes of a cluster spend their time. */

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import type { Profiler } from "node:inspector";
import { Argument, Command, Option } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { formatTable, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../shared/columns/to-arrow.ts";
import { messageOf, must } from "../../shared/errors.ts";
import { DATA_FOLDER } from "../harness/data.ts";
import { profiled } from "../harness/profiled.ts";
import { rounded } from "../harness/report.ts";
import { sendBatches } from "../workloads/arrayview.ts";
import { allWorkloads } from "../workloads/registry.ts";
import { namesOf, type Size } from "../workloads/workload.ts";
import { costsIn } from "./summary.ts";

const PHASES = ["load", "build", "batches"] as const;

const workloads = allWorkloads();
const command = new Command("npm run profile --")
  .addArgument(new Argument("[workload]").choices(namesOf(workloads)).default(workloads[0].name))
  .addOption(new Option("--phase <name>", "what to profile").choices(PHASES).default("batches"))
  .option("--rows <count>", "rows before the batches", wholeNumber(1), 2_000_000)
  .option("--batches <count>", "batches", wholeNumber(1), 40)
  .option("--batch-rows <count>", "rows in each", wholeNumber(1), 20_000)
  .option("--data <folder>", "where the real workloads' files are", DATA_FOLDER)
  .option("--top <count>", "functions to list", wholeNumber(1), 25)
  .option("--out <folder>", "for the .cpuprofile files, which Chrome's developer tools open", ".")
  .parse();
const { phase, top, out, data, ...size } = command.opts<
  Size & { phase: (typeof PHASES)[number]; top: number; out: string; data: string }
>();
const workload = must(
  allWorkloads(data).find(({ name }) => name === command.processedArgs[0]),
  "the workload",
);

if (workload.file && !existsSync(workload.file))
  command.error(`there is no ${workload.file}; name its folder with --data`);
await mkdir(out, { recursive: true }).catch((error) => command.error(`cannot make ${out}: ${messageOf(error)}`));

const { batches, rowsAfter } = await workload.input(size);
const work = {
  load: (session: Session) => session.batch(workload.array, [toArrowStream(workload.fields, rowsAfter(0))]),
  build: (session: Session) => session.sql(workload.createView),
  batches: (session: Session) => sendBatches(session, workload, batches),
};
const { ms, profiles } = await profiled(out, prepare, work[phase]);
const [count, unit] = phase === "batches" ? [batches.length, "for each batch"] : [1, `for the ${phase}`];
print(`${workload.name}: ${rounded(ms / count, 1)} ms ${unit}. A process that waits for a core is counted as busy.`);
report(`The coordinator, in ms ${unit}`, profiles.slice(0, 1), count);
report(`The nodes together, in ms ${unit}`, profiles.slice(1), count);

async function prepare(session: Session): Promise<void> {
  await session.sql(workload.createArray);
  for (const earlier of PHASES.slice(0, PHASES.indexOf(phase))) await work[earlier](session);
}

function report(title: string, profiles: readonly Profiler.Profile[], count: number): void {
  const largest = [...costsIn(profiles)].sort(([, a], [, b]) => b.ownMs - a.ownMs).slice(0, top);
  const lines = largest.map(([name, { ownMs, totalMs }]) => [
    name,
    rounded(ownMs / count, 2),
    rounded(totalMs / count, 2),
  ]);
  print(`\n${title}\n\n${formatTable(["function", "itself", "with its calls"], lines)}`);
}
