/**
 * `npm run bench -- [NAME] [options]` runs one benchmark, by default the comparison with the peers.
 *
 * To add one, write a file or a folder whose default export is a `Command`, and give it a line below. It may build on
 * `harness/` (clusters, timing, tables, figures), `workloads/` (data and views) and `peers/`, but not on another
 * benchmark.
 */
import type { Command } from "commander";

type Benchmark = readonly [load: () => Promise<{ default: Command }>, summary: string];

const COMPARISON: Benchmark = [() => import("./compare/main.ts"), "arrayview beside SciPy, DuckDB and PostgreSQL"];

const BENCHMARKS = new Map<string, Benchmark>([
  ["wide", [() => import("./wide/main.ts"), "loading, asking and exporting, beside DuckDB"]],
  ["pandas", [() => import("./wide/pandas.ts"), "loading and reading from Python, beside the command line"]],
  ["psycopg", [() => import("./wide/psycopg.ts"), "rows in and out over PostgreSQL's protocol, beside PostgreSQL"]],
  ["map", [() => import("./wide/map.ts"), "the dashboard's map of those rows, while batches stream in"]],
  ["billion", [() => import("./billion/main.ts"), "a billion rows: loading them, a view of them, and batches"]],
  ["memory", [() => import("./memory/main.ts"), "an array several times the size of the nodes' memory"]],
  ["scale", [() => import("./scale/main.ts"), "small batches, large arrays, long runs and more nodes"]],
  [
    "sharing",
    [() => import("./sharing/main.ts"), "many clients at once, and how long a heavy or slow one holds up another"],
  ],
  ["profile", [() => import("./profile/main.ts"), "the functions in which a cluster spends its time"]],
  ["views", [() => import("./views.ts"), "what a batch costs under other kinds of view"]],
  [
    "neighbours",
    [() => import("./neighbours/main.ts"), "clusters, the nearest anywhere and HEALPix on real data, beside SciPy"],
  ],
  ["queries", [() => import("./queries.ts"), "similarity queries by the join, from a view, and as auto chooses"]],
  ["indexes", [() => import("./indexes/main.ts"), "what indexes gain, and what building and keeping them costs"]],
  ["layouts", [() => import("./layouts/main.ts"), "what layouts gain as queries drift, and what they cost a batch"]],
  ["doctor", [() => import("./doctor/main.ts"), "the doctor's overhead, false alarms, advice, forecasts and fixes"]],
  ["lab", [() => import("./lab/main.ts"), "injects faults into clusters, and rewrites the doctor's model from them"]],
  ["planner", [() => import("./planner/main.ts"), "the planner's speed, and how near it comes to the optimum"]],
  ["experiments", [() => import("./experiments/main.ts"), "the planner beside static placements"]],
  ["links", [() => import("./experiments/links.ts"), "the same on a slow network; it needs root"]],
  ["cones", [() => import("./cones.ts"), "the cone searches of Q3C's regression tests"]],
  ["kills", [() => import("./trials/kills/main.ts"), "kills processes at random; no batch may be lost or doubled"]],
  ["network", [() => import("./trials/network/main.ts"), "partitions, packet loss and delay; it needs root"]],
  ["soak", [() => import("./trials/soak/main.ts"), "a long, steady load, under which memory and disks must not grow"]],
]);

const args = process.argv.slice(2);
const named = BENCHMARKS.get(args[0]);
const [load, summary] = named ?? COMPARISON;
const { default: command } = await load();

if (!named) {
  const lines = [...BENCHMARKS].map(([name, [, summary]]) => `  ${name.padEnd(13)}${summary}`);
  command.addHelpText("after", `\nOther benchmarks, as npm run bench -- NAME [--help]:\n${lines.join("\n")}`);
}
await command
  .name(named ? `npm run bench -- ${args[0]}` : "npm run bench --")
  .description(`${summary}\nIt exits with 1 if an answer is wrong or a target is missed.`)
  .showHelpAfterError("(add --help for the choices)")
  .parseAsync(args.slice(named ? 1 : 0), { from: "user" });
