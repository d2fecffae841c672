import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { dataOption, withParts } from "../harness/command.ts";
import { bound } from "./bound.ts";
import { drift } from "./drift.ts";
import { joins } from "./joins.ts";

export default withParts(new Command(), { drift, bound, joins })
  .addOption(dataOption("drift: where geo/socal_quakes.csv.gz is"))
  .option("--phase-queries <count>", "drift: queries in each phase", wholeNumber(1), 500);
