/** Profiles one phase of a workload, and lists the costliest functions of the coordinator and of the nodes. */

import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import type { Profiler } from "node:inspector";
import { Argument, type Command, Option } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { toArrowStream } from "../../formats/arrow/to-arrow.ts";
import { messageOf } from "../../shared/base/errors.ts";
import { dataOption, sizedCommand } from "../harness/command.ts";
import { profiled } from "../harness/profiled.ts";
import { printFindings, rounded } from "../harness/report.ts";
import { sendBatches } from "../workloads/arrayview.ts";
import { allWorkloads, WORKLOAD_NAMES } from "../workloads/registry.ts";
import type { Size } from "../workloads/workload.ts";
import { costsIn } from "./summary.ts";

const PHASES = ["load", "build", "batches"] as const;

interface Options extends Size {
  readonly phase: (typeof PHASES)[number];
  readonly data: string;
  readonly top: number;
  readonly out: string;
}

export default sizedCommand()
  .addArgument(new Argument("[workload]").choices(WORKLOAD_NAMES).default(WORKLOAD_NAMES[0]))
  .addOption(new Option("--phase <name>", "what to profile").choices(PHASES).default("batches"))
  .addOption(dataOption())
  .option("--top <count>", "functions to list", wholeNumber(1), 25)
  .option("--out <folder>", "for the .cpuprofile files, which Chrome's developer tools open", ".")
  .action(profile);

async function profile(name: string, { phase, top, out, data, ...size }: Options, command: Command): Promise<void> {
  const [workload] = allWorkloads(data).filter((each) => each.name === name);

  if (workload.file && !existsSync(workload.file))
    command.error(`there is no ${workload.file}; name its folder with --data`);
  await mkdir(out, { recursive: true }).catch((error) => command.error(`cannot make ${out}: ${messageOf(error)}`));

  const { batches, rowsAfter } = await workload.input(size);
  const work = {
    load: (session: Session) => session.batch(workload.array, [toArrowStream(workload.fields, rowsAfter(0))]),
    build: (session: Session) => session.sql(workload.createView),
    batches: (session: Session) => sendBatches(session, workload, batches),
  };
  const prepare = async (session: Session): Promise<void> => {
    await session.sql(workload.createArray);
    for (const earlier of PHASES.slice(0, PHASES.indexOf(phase))) await work[earlier](session);
  };
  const { ms, profiles } = await profiled(out, prepare, work[phase]);
  const [count, unit] = phase === "batches" ? [batches.length, "for each batch"] : [1, `for the ${phase}`];
  print(`${workload.name}: ${rounded(ms / count, 1)} ms ${unit}. A process that waits for a core is counted as busy.`);
  report(`The coordinator, in ms ${unit}`, profiles.slice(0, 1), count, top);
  report(`The nodes together, in ms ${unit}`, profiles.slice(1), count, top);
}

function report(title: string, profiles: readonly Profiler.Profile[], count: number, top: number): void {
  const largest = [...costsIn(profiles)].sort(([, a], [, b]) => b.ownMs - a.ownMs).slice(0, top);
  const rows = largest.map(([name, { ownMs, totalMs }]) => [name, ownMs / count, totalMs / count]);
  printFindings({ title, columns: ["function", "itself", "with its calls"], rows });
}
