/** How arrayview fares at the extremes. */

import { memoryOption, wholeNumber } from "../../cli/options.ts";
import { sizedCommand, someOfOption, withParts } from "../harness/command.ts";
import { GENERATED } from "../workloads/generated.ts";
import { namesOf } from "../workloads/workload.ts";
import { growth } from "./growth.ts";
import { large } from "./large.ts";
import { makespan } from "./makespan.ts";
import { pile } from "./pile.ts";
import { purge } from "./purge.ts";
import { revisits } from "./revisits.ts";
import { small } from "./small.ts";
import { tail } from "./tail.ts";

export default withParts(sizedCommand(), { small, growth, tail, makespan, revisits, purge, pile, large })
  .addOption(someOfOption("--workloads <names...>", "for small, growth, tail and makespan", namesOf(GENERATED)))
  .option("--small-rows <count>", "small: rows in a batch", wholeNumber(1), 100)
  .option("--times <factor>", "growth: how much larger the array is", wholeNumber(2, 20), 10)
  .option("--tail-batches <count>", "tail: batches", wholeNumber(1), 500)
  .option("--nodes <count>", "makespan: the nodes to set against 2", wholeNumber(3), 8)
  .option("--pile-rows <count>", "pile: rows at one position", wholeNumber(1), 100_000)
  .option("--limit-seconds <count>", "pile: when to give up", wholeNumber(1), 60)
  .option("--cells <count>", "large: cells before the batches", wholeNumber(1), 30_000_000)
  .addOption(memoryOption().default("1GB"));
