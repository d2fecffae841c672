/** `npm run bench`: arrayview beside its peers. Exits with 1 if an answer differs or a target is missed. */

import { existsSync } from "node:fs";
import { appendFile, writeFile } from "node:fs/promises";
import { Argument, Command, Option } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { note, print } from "../../cli/terminal.ts";
import { groupBy } from "../../shared/collections.ts";
import { messageOf } from "../../shared/errors.ts";
import { DATA_FOLDER } from "../harness/data.ts";
import { MACHINE } from "../harness/report.ts";
import { type Measurement, measure } from "../peers/measure.ts";
import { PEERS } from "../peers/registry.ts";
import { allWorkloads } from "../workloads/registry.ts";
import { namesOf, type Size, type Workload } from "../workloads/workload.ts";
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

const command = new Command("npm run bench --")
  .addArgument(new Argument("[workloads...]", "by default all").choices(namesOf(allWorkloads())))
  .addOption(new Option("--peers <names...>", "the peers to run").choices(namesOf(PEERS)).default(namesOf(PEERS)))
  .option("--rows <count>", "rows before the batches", wholeNumber(1), 2_000_000)
  .option("--batches <count>", "batches", wholeNumber(1), 40)
  .option("--batch-rows <count>", "rows in each", wholeNumber(1), 20_000)
  .option("--all-batches", "time the slow peers on every batch too")
  .option("--data <folder>", "where geo/socal_quakes.csv.gz and astro/tycho2.csv.gz are", DATA_FOLDER)
  .option("--chart <file>", "write a bar chart, as SVG")
  .option("--json <file>", "write every figure")
  .parse();
const { rows, batches, batchRows, ...options } = command.opts<Options>();
const size = { rows, batches, batchRows };

function isPresent({ name, file }: Workload): boolean {
  if (file === undefined || existsSync(file)) return true;
  print(`Skipping ${name}: there is no ${file}; name its folder with --data.`);
  return false;
}

const workloads = allWorkloads(options.data)
  .filter(({ name }) => command.args.length === 0 || command.args.includes(name))
  .filter(isPresent);
const peers = PEERS.filter(({ name }) => options.peers.includes(name)).map((peer) =>
  options.allBatches ? { ...peer, mostBatches: undefined } : peer,
);
for (const peer of peers)
  for (const [obstacle, barred] of groupBy(workloads, (workload) => peer.obstacle(workload)))
    if (obstacle) print(`Skipping ${peer.title} on ${namesOf(barred).join(", ")}: ${obstacle}.`);

// Before the run, which a bad path would otherwise waste.
for (const file of [options.json, options.chart])
  if (file) await appendFile(file, "").catch((error) => command.error(`cannot write ${file}: ${messageOf(error)}`));
if (!workloads.some((workload) => peers.some((peer) => !peer.obstacle(workload))))
  command.error("There is nothing to compare.");

const results: Measurement[] = [];
for (const workload of workloads) {
  note(`running ${workload.name}`);
  results.push(await measure(workload, size, peers));
  // After each workload, so that a failure late in a long run loses little.
  if (options.json) await writeFile(options.json, `${JSON.stringify({ machine: MACHINE, size, results }, null, 2)}\n`);
}

const ran = peers.filter(({ name }) => results.some((result) => result.peers[name]));
print(`\nBatches of ${batchRows} changes, back to back; ${MACHINE}\n`);
print(`${tableOf(results, ran)}\n\n${methodsOf(results, ran)}\n`);
judge(results, ran);
if (options.chart) await writeFile(options.chart, chartOf(results, ran, size));
