import { Command } from "commander";
import { dataOption, withParts } from "../harness/command.ts";
import { advice } from "./advice.ts";
import { forecasts } from "./forecasts.ts";
import { healthy } from "./healthy.ts";
import { overhead } from "./overhead.ts";

export default withParts(new Command(), { overhead, healthy, advice, forecasts }).addOption(dataOption());
