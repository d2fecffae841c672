/**
 * Kills processes at random, and checks that no batch is lost or doubled. Then times the recovery from a node that
 * stays away.
 */

import { Command } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { print } from "../../../cli/terminal.ts";
import { seededRandom } from "../../../shared/base/runtime/random.ts";
import { someOfOption } from "../../harness/command.ts";
import { MACHINE } from "../../harness/report.ts";
import { part } from "../../harness/trial.ts";
import { type DataOptions, readCatalogue, readRevisions, withDataOptions } from "../../workloads/socal.ts";
import { duringRevisions } from "../revisions.ts";
import { Crowd } from "./crowd.ts";
import { outages } from "./outages.ts";
import { type Clients, storm } from "./storm.ts";

const PARTS = ["one-copy", "two-copies", "crowd", "outages"];

interface Options extends DataOptions {
  readonly kills: number;
  readonly seed: number;
  readonly only: readonly string[];
  readonly catalogue: boolean;
}

export default withDataOptions(new Command())
  .option("--kills <count>", "in each part but the outages", wholeNumber(1), 200)
  .option("--seed <number>", "of the victims and the moments", wholeNumber(0), 1)
  .addOption(someOfOption("--only <parts...>", "run just these", PARTS))
  .option("--no-catalogue", "time the outages without the 802,780 earthquakes and their view")
  .action(run);

async function run(options: Options): Promise<void> {
  const { kills, seed, only, data } = options;
  const revised: Clients = (session, meanwhile) => duringRevisions(session, readRevisions(options), meanwhile);
  const crowd: Clients = (session, meanwhile) => Crowd.during(session, seededRandom(seed), meanwhile);
  const catalogue = options.catalogue && only.includes("outages") ? readCatalogue(data) : undefined;

  print(`three nodes; seed ${seed}; ${MACHINE}`);
  if (only.includes("one-copy")) await part("Kills with one copy", () => storm(revised, 1, kills, seed));
  if (only.includes("two-copies")) await part("Kills with two copies", () => storm(revised, 2, kills, seed));
  if (only.includes("crowd")) await part("Kills amid a crowd, with two copies", () => storm(crowd, 2, kills, seed));
  const title = `A node stays away, ${catalogue ? "with" : "without"} the whole catalogue`;
  if (only.includes("outages")) await part(title, () => outages(readRevisions(options), catalogue));
}
