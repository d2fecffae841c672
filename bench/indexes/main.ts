import { Command } from "commander";
import { wholeNumber } from "../../cli/options.ts";
import { withParts } from "../harness/command.ts";
import { background } from "./background.ts";
import { lookups } from "./lookups.ts";
import { phases } from "./phases.ts";
import { slots } from "./slots.ts";
import { upkeep } from "./upkeep.ts";

export default withParts<{ millions: number; names?: boolean }>(new Command(), {
  lookups,
  upkeep,
  background,
  phases,
  slots,
})
  .option("--millions <count>", "lookups and background: rows in the indexed array", wholeNumber(1, 100), 10)
  .option("--names", "background: give that array a column of texts too");
