/** A cluster with two copies across network namespaces, under partitions, loss and delay. It needs root. */

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { Command } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { formatTable, print } from "../../../cli/terminal.ts";
import { someOfOption } from "../../harness/command.ts";
import { MACHINE, skip } from "../../harness/report.ts";
import type { Row } from "../../workloads/fingerprint.ts";
import { type DataOptions, type Revision, readRevisions, withDataOptions } from "../../workloads/socal.ts";
import { namesOf } from "../../workloads/workload.ts";
import { duringRevisions } from "../revisions.ts";
import { interrupted, part } from "../trial.ts";
import { COLUMNS, endure } from "./endure.ts";
import { FAULTS } from "./faults.ts";
import { type Hosted, onHostedCluster } from "./hosted-cluster.ts";
import { isInPrivateNamespace, missingPackages } from "./lab.ts";

/** The command runs itself again in a new network namespace, with this variable set. */
const INSIDE = "ARRAYVIEW_TRIAL_INSIDE";

interface Options extends DataOptions {
  readonly seconds: number;
  readonly rounds: number;
  readonly only: readonly string[];
}

export default withDataOptions(new Command())
  .option("--seconds <count>", "how long each fault lasts; a stall of over 10 is a miss", wholeNumber(1, 120), 30)
  .option("--rounds <count>", "how often each is inflicted", wholeNumber(1), 1)
  .addOption(someOfOption("--only <faults...>", "inflict just these", namesOf(FAULTS)))
  .action(run);

async function run(options: Options): Promise<void> {
  const revisions = readRevisions(options);

  if (!process.env[INSIDE]) return runInPrivateNamespace();
  if (!isInPrivateNamespace()) skip("a new network namespace is not private here");
  print(`a coordinator and three nodes, each on a host of its own, with secrets; ${MACHINE}`);
  await part(`Each fault lasts ${options.seconds} s`, () => onHostedCluster((on) => endureAll(on, revisions, options)));
}

async function endureAll(on: Hosted, revisions: readonly Revision[], options: Options): Promise<void> {
  await duringRevisions(on.session, revisions, async (workload) => {
    const rows: Row[] = [];
    try {
      for (let round = 0; round < options.rounds; round++)
        for (const fault of FAULTS.filter(({ name }) => options.only.includes(name)))
          rows.push(await endure(on, workload, fault, 1000 * options.seconds));
    } finally {
      print(formatTable(COLUMNS, rows));
    }
  });
}

async function runInPrivateNamespace(): Promise<void> {
  const missing = missingPackages();
  if (missing.length > 0) skip(`it needs Debian's ${missing.join(", ")}`);
  if (spawnSync("unshare", ["--net", "true"]).status !== 0) skip("it needs the right to make network namespaces");
  const env = { ...process.env, [INSIDE]: "1" };
  const copy = spawn("unshare", ["--net", ...process.argv], { env, stdio: "inherit" });
  interrupted.addEventListener("abort", () => copy.kill());
  const [status] = await once(copy, "exit");
  process.exitCode = status ?? 1;
}
