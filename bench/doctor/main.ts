/** `npm run bench:doctor [-- PART…]`. Exits with 1 if a target is missed. */

import { Argument, Command } from "commander";
import { runParts } from "../harness/command.ts";
import { DATA_FOLDER } from "../harness/data.ts";
import { advice } from "./advice.ts";
import { forecasts } from "./forecasts.ts";
import { healthy } from "./healthy.ts";
import { overhead } from "./overhead.ts";

const PARTS = { overhead, healthy, advice, forecasts };

const command = new Command("npm run bench:doctor --")
  .addArgument(new Argument("[parts...]", "by default all").choices(Object.keys(PARTS)))
  .option("--data <folder>", "where the real workloads' files are", DATA_FOLDER)
  .parse();
await runParts(PARTS, command.args, command.opts<{ data: string }>());
