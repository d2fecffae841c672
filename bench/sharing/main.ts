import { Command } from "commander";
import { someOfOption, withParts } from "../harness/command.ts";
import { ids } from "./batch-ids.ts";
import { NUISANCE_NAMES, nuisances } from "./nuisances.ts";
import { followers, writers } from "./writers.ts";

export default withParts<{ nuisances: string[]; beside?: string }>(
  new Command()
    .addOption(someOfOption("--nuisances <names...>", "what the heavy client does", NUISANCE_NAMES))
    .option("--beside <folder>", "a built checkout of another version, whose writers are timed too"),
  { nuisances, writers, followers, ids },
);
