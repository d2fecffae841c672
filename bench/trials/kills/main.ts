/** `npm run trial:kills`: processes die at random and nothing is lost or doubled; and a node that stays away is soon made up for. */

import { Command, Option } from "commander";
import { wholeNumber } from "../../../cli/options.ts";
import { print } from "../../../cli/terminal.ts";
import { MACHINE } from "../../harness/report.ts";
import { type DataOptions, readCatalogue, readRevisions, withDataOptions } from "../../workloads/socal.ts";
import { part } from "../trial.ts";
import { outages } from "./outages.ts";
import { storm } from "./storm.ts";

const PARTS = ["one-copy", "two-copies", "outages"];

const options = withDataOptions(new Command("npm run trial:kills --"))
  .option("--kills <count>", "with one copy, and again with two", wholeNumber(1), 200)
  .option("--seed <number>", "of the victims and the moments", wholeNumber(0), 1)
  .addOption(new Option("--only <parts...>", "run just these").choices(PARTS).default(PARTS))
  .option("--no-catalogue", "time the outages without the 802,780 earthquakes and their view")
  .parse()
  .opts<{ kills: number; seed: number; only: string[]; catalogue: boolean } & DataOptions>();
const { kills, seed, only, data } = options;
const revisions = readRevisions(options);
const catalogue = options.catalogue && only.includes("outages") ? readCatalogue(data) : undefined;

print(`three nodes, and the revisions of 2024's earthquakes; seed ${seed}; ${MACHINE}`);
if (only.includes("one-copy")) await part("Kills with one copy", () => storm(revisions, 1, kills, seed));
if (only.includes("two-copies")) await part("Kills with two copies", () => storm(revisions, 2, kills, seed));
if (only.includes("outages"))
  await part(`A node stays away, ${catalogue ? "with" : "without"} the whole catalogue`, () =>
    outages(revisions, catalogue),
  );
