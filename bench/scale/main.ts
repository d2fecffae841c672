/** `npm run bench:scale [-- PART…]`: how arrayview fares at the extremes. Exits with 1 if an answer is wrong or a target is missed. */

import { Argument, Command, Option } from "commander";
import { memoryOption, wholeNumber } from "../../cli/options.ts";
import { runParts } from "../harness/command.ts";
import { HEADLINE } from "../workloads/generated.ts";
import { namesOf } from "../workloads/workload.ts";
import { growth } from "./growth.ts";
import { large } from "./large.ts";
import { loading } from "./loading.ts";
import { makespan } from "./makespan.ts";
import type { Options, Part } from "./options.ts";
import { pile } from "./pile.ts";
import { small } from "./small.ts";
import { tail } from "./tail.ts";

const PARTS: Record<string, Part> = { small, growth, tail, loading, makespan, pile, large };

const command = new Command("npm run bench:scale --")
  .addArgument(new Argument("[parts...]", "by default all").choices(Object.keys(PARTS)))
  .addOption(
    new Option("--workloads <names...>", "for all parts but pile and large")
      .choices(namesOf(HEADLINE))
      .default(namesOf(HEADLINE)),
  )
  .option("--rows <count>", "rows before the batches", wholeNumber(1), 2_000_000)
  .option("--batches <count>", "batches", wholeNumber(1), 40)
  .option("--batch-rows <count>", "rows in each", wholeNumber(1), 20_000)
  .option("--small-rows <count>", "small: rows in a batch", wholeNumber(1), 100)
  .option("--times <factor>", "growth: how much larger the array is", wholeNumber(2, 20), 10)
  .option("--tail-batches <count>", "tail: batches", wholeNumber(1), 500)
  .option("--nodes <count>", "makespan: the nodes to set against 2", wholeNumber(3), 8)
  .option("--pile-rows <count>", "pile: rows at one position", wholeNumber(1), 100_000)
  .option("--limit-seconds <count>", "pile: when to give up", wholeNumber(1), 60)
  .option("--cells <count>", "large: cells before the batches", wholeNumber(1), 30_000_000)
  .addOption(memoryOption().default("1GB"))
  .parse();
const flags = command.opts<Omit<Options, "workloads"> & { workloads: string[] }>();
const options = { ...flags, workloads: HEADLINE.filter(({ name }) => flags.workloads.includes(name)) };

await runParts(PARTS, command.args, options);
