import { Command } from "commander";
import { dataOption, someOfOption, withParts } from "../harness/command.ts";
import { advice } from "./advice.ts";
import { CURES } from "./cures.ts";
import { fixes } from "./fixes.ts";
import { forecasts } from "./forecasts.ts";
import { healthy } from "./healthy.ts";
import { overhead } from "./overhead.ts";

const CAUSES = CURES.map(({ cause }) => cause);

export default withParts<{ data: string; causes: string[] }>(new Command(), {
  overhead,
  healthy,
  advice,
  forecasts,
  fixes,
})
  .addOption(dataOption())
  .addOption(someOfOption("--causes <names...>", "the causes whose fixes are followed", CAUSES));
