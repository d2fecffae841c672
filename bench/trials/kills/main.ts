/**
 * Kills processes at random, and checks that no batch is lost or doubled. Then times the recovery from a node that
 * stays away.
 */

import { Command } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { print } from "../../../cli/terminal.ts";
import { someOfOption } from "../../harness/command.ts";
import { MACHINE } from "../../harness/report.ts";
import { type DataOptions, readCatalogue, readRevisions, withDataOptions } from "../../workloads/socal.ts";
import { part } from "../trial.ts";
import { outages } from "./outages.ts";
import { storm } from "./storm.ts";

const PARTS = ["one-copy", "two-copies", "outages"];

interface Options extends DataOptions {
  readonly kills: number;
  readonly seed: number;
  readonly only: readonly string[];
  readonly catalogue: boolean;
}

export default withDataOptions(new Command())
  .option("--kills <count>", "with one copy, and again with two", wholeNumber(1), 200)
  .option("--seed <number>", "of the victims and the moments", wholeNumber(0), 1)
  .addOption(someOfOption("--only <parts...>", "run just these", PARTS))
  .option("--no-catalogue", "time the outages without the 802,780 earthquakes and their view")
  .action(run);

async function run(options: Options): Promise<void> {
  const { kills, seed, only, data } = options;
  const revisions = readRevisions(options);
  const catalogue = options.catalogue && only.includes("outages") ? readCatalogue(data) : undefined;

  print(`three nodes, and the revisions of 2024's earthquakes; seed ${seed}; ${MACHINE}`);
  if (only.includes("one-copy")) await part("Kills with one copy", () => storm(revisions, 1, kills, seed));
  if (only.includes("two-copies")) await part("Kills with two copies", () => storm(revisions, 2, kills, seed));
  const title = `A node stays away, ${catalogue ? "with" : "without"} the whole catalogue`;
  if (only.includes("outages")) await part(title, () => outages(revisions, catalogue));
}
