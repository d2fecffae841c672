/** A cluster with two copies across network namespaces, under partitions, loss and delay. It needs root. */

import { Command } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { formatTable, print } from "../../../cli/terminal.ts";
import { someOfOption } from "../../harness/command.ts";
import { type Hosted, onHostedCluster } from "../../harness/hosted-cluster.ts";
import { inPrivateNamespace } from "../../harness/hosts.ts";
import { MACHINE } from "../../harness/report.ts";
import { part } from "../../harness/trial.ts";
import type { Row } from "../../workloads/fingerprint.ts";
import { type DataOptions, type Revision, readRevisions, withDataOptions } from "../../workloads/socal.ts";
import { namesOf } from "../../workloads/workload.ts";
import { duringRevisions } from "../revisions.ts";
import { NODES } from "../supervised.ts";
import { COLUMNS, endure } from "./endure.ts";
import { FAULTS } from "./faults.ts";
import { LAB_PACKAGES, Lab } from "./lab.ts";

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
  await inPrivateNamespace(async () => {
    print(`a coordinator and three nodes, each on a host of its own, with secrets; ${MACHINE}`);
    await part(`Each fault lasts ${options.seconds} s`, () =>
      onHostedCluster(NODES, 2, (on) => endureAll(on, revisions, options)),
    );
  }, LAB_PACKAGES);
}

async function endureAll(on: Hosted, revisions: readonly Revision[], options: Options): Promise<void> {
  const lab = new Lab([on.coordinator, ...on.nodes], on.folder);
  await duringRevisions(on.session, revisions, async (workload) => {
    const rows: Row[] = [];
    try {
      for (let round = 0; round < options.rounds; round++)
        for (const fault of FAULTS.filter(({ name }) => options.only.includes(name)))
          rows.push(await endure({ ...on, lab }, workload, fault, 1000 * options.seconds));
    } finally {
      print(formatTable(COLUMNS, rows));
      await lab.close();
    }
  });
}
