/** `npm run bench:layouts [-- PART…]`. Exits with 1 if an answer is wrong or a target is missed. */

import { Argument, Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { runParts } from "../harness/command.ts";
import { DATA_FOLDER } from "../harness/data.ts";
import { bound } from "./bound.ts";
import { drift } from "./drift.ts";
import { joins } from "./joins.ts";

const PARTS = { drift, bound, joins };

const command = new Command("npm run bench:layouts --")
  .addArgument(new Argument("[parts...]", "by default all").choices(Object.keys(PARTS)))
  .option("--data <folder>", "drift: where geo/socal_quakes.csv.gz is", DATA_FOLDER)
  .option("--phase-queries <count>", "drift: queries in each phase", wholeNumber(1), 500)
  .parse();
await runParts(PARTS, command.args, command.opts<{ data: string; phaseQueries: number }>());
