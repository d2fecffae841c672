/**
 * `npm run simulate -- 1-10000` runs those seeds on every core. `npm run simulate -- 17` replays one, and tells its
 * story.
 */
import { availableParallelism } from "node:os";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { counted, note, print } from "../cli/terminal.ts";
import { sumOf, upTo } from "../shared/base/collections.ts";
import { type Outcome, simulate } from "./simulate.ts";

const PROGRESS_RUNS = 500;

/** Runs in a worker thread, and posts the outcome of each seed to the main one. */
async function work({ seeds, withStories }: { seeds: number[]; withStories: boolean }): Promise<void> {
  let stray: string | undefined;
  process.on("unhandledRejection", (error) => (stray ??= `unhandled: ${error instanceof Error ? error.stack : error}`));
  for (const seed of seeds) {
    stray = undefined;
    const outcome = await simulate(seed);
    parentPort?.postMessage({ ...outcome, failure: outcome.failure ?? stray, story: withStories ? outcome.story : [] });
  }
}

async function main(range = "1-10000"): Promise<void> {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? [];
  const seeds = upTo(Number(last) - Number(first) + 1).map((i) => Number(first) + i);
  if (seeds.length === 0) {
    note(`${range} is no seed like 17, and no range like 1-10000`);
    process.exit(2);
  }
  const outcomes: Outcome[] = [];
  const hear = (outcome: Outcome): void => {
    for (const line of outcome.story) print(line);
    if (outcome.failure !== undefined) print(`seed ${outcome.seed} FAILED: ${outcome.failure}`);
    if (outcomes.push(outcome) % PROGRESS_RUNS === 0) note(`${outcomes.length} of ${seeds.length}`);
  };
  const threads = Math.min(seeds.length, Number(process.env.THREADS ?? availableParallelism()));
  const running = upTo(threads).map((thread) => {
    const own = { seeds: seeds.filter((_, i) => i % threads === thread), withStories: seeds.length === 1 };
    const worker = new Worker(new URL(import.meta.url), { workerData: own }).on("message", hear);
    return new Promise((resolve, reject) => worker.on("exit", resolve).on("error", reject));
  });
  await Promise.all(running);
  summarize(outcomes, seeds.length);
}

function summarize(outcomes: readonly Outcome[], runs: number): void {
  const total = (amountOf: (outcome: Outcome) => number): number => sumOf(outcomes, amountOf);
  const kinds = [...new Set(outcomes.flatMap(({ faults }) => [...faults.keys()]))].sort();
  const passed = total(({ failure }) => Number(failure === undefined));
  print(`faults: ${kinds.map((kind) => `${kind} ${total(({ faults }) => faults.get(kind) ?? 0)}`).join(", ")}`);
  const hours = (total(({ simulatedMs }) => simulatedMs) / 3_600_000).toFixed(1);
  const [batches, reads] = [total((outcome) => outcome.batches), total((outcome) => outcome.reads)];
  print(`${counted(batches, "batch")} and ${counted(reads, "read")} in ${hours} simulated hours`);
  print(`${passed} passed, ${runs - passed} failed`);
  if (passed < runs) process.exitCode = 1;
}

await (isMainThread ? main(process.argv[2]) : work(workerData));
