/** Runs each workload on arrayview and on its peers, and compares their times and answers. */

import { appendFile, writeFile } from "node:fs/promises";
import type { Command } from "commander";
import { note, print } from "../../cli/terminal.ts";
import { groupBy } from "../../shared/base/collections.ts";
import { messageOf } from "../../shared/base/errors.ts";
import { dataOption, sizedCommand, someOf, someOfOption } from "../harness/command.ts";
import { hasItsFile } from "../harness/data.ts";
import { MACHINE, printFindings } from "../harness/report.ts";
import { type Measurement, measure } from "../peers/measure.ts";
import { PEERS } from "../peers/registry.ts";
import { allWorkloads, WORKLOAD_NAMES } from "../workloads/registry.ts";
import { namesOf, type Size } from "../workloads/workload.ts";
import { chartOf } from "./chart.ts";
import { methodsOf, tableOf } from "./report.ts";
import { judge } from "./targets.ts";

interface Options extends Size {
  readonly peers: readonly string[];
  readonly allBatches?: boolean;
  readonly data: string;
  readonly chart?: string;
  readonly json?: string;
}

export default sizedCommand()
  .addArgument(someOf("workloads", WORKLOAD_NAMES))
  .addOption(someOfOption("--peers <names...>", "the peers to run", namesOf(PEERS)))
  .option("--all-batches", "time the slow peers on every batch too")
  .addOption(dataOption())
  .option("--chart <file>", "write a chart, as SVG")
  .option("--json <file>", "write every figure")
  .action(compare);

async function compare(names: string[], options: Options, command: Command): Promise<void> {
  const size = { rows: options.rows, batches: options.batches, batchRows: options.batchRows };
  const workloads = allWorkloads(options.data).filter((each) => names.includes(each.name) && hasItsFile(each));
  const peers = PEERS.filter(({ name }) => options.peers.includes(name)).map((peer) =>
    options.allBatches ? { ...peer, mostBatches: undefined } : peer,
  );
  for (const peer of peers)
    for (const [obstacle, barred] of groupBy(workloads, (workload) => peer.obstacle(workload)))
      if (obstacle) print(`Skipping ${peer.title} on ${namesOf(barred).join(", ")}: ${obstacle}.`);

  // Try the output files now, so that a bad path does not waste a whole run.
  for (const file of [options.json, options.chart])
    if (file) await appendFile(file, "").catch((error) => command.error(`cannot write ${file}: ${messageOf(error)}`));
  if (!workloads.some((workload) => peers.some((peer) => !peer.obstacle(workload))))
    command.error("There is nothing to compare.");

  const results: Measurement[] = [];
  for (const workload of workloads) {
    note(`running ${workload.name}`);
    results.push(await measure(workload, size, peers));
    // Written after each workload, so that a failure late in a long run loses little.
    if (options.json)
      await writeFile(options.json, `${JSON.stringify({ machine: MACHINE, size, results }, null, 2)}\n`);
  }

  const ran = peers.filter(({ name }) => results.some((result) => result.peers[name]));
  printFindings({ title: `Batches of ${size.batchRows} changes, back to back; ${MACHINE}`, ...tableOf(results, ran) });
  print(`${methodsOf(results, ran)}\n`);
  judge(results, ran);
  if (options.chart) await writeFile(options.chart, await chartOf(results, ran, size));
}
