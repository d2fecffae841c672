/** `npm run bench:indexes [-- PART…]`. Exits with 1 if an answer is wrong or a target is missed. */
import { Argument, Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { runParts } from "../harness/command.ts";
import { background } from "./background.ts";
import { lookups } from "./lookups.ts";
import { phases } from "./phases.ts";
import { slots } from "./slots.ts";
import { upkeep } from "./upkeep.ts";

const PARTS = { lookups, upkeep, background, phases, slots };

const command = new Command("npm run bench:indexes --")
  .addArgument(new Argument("[parts...]", "by default all").choices(Object.keys(PARTS)))
  .option("--millions <count>", "lookups and background: rows in the indexed array", wholeNumber(1, 100), 10)
  .option("--names", "background: give that array a column of texts too")
  .parse();
const { millions, names } = command.opts<{ millions: number; names?: boolean }>();
await runParts(PARTS, command.args, { rows: 1_000_000 * millions, names });
