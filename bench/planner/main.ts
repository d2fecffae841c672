/** `npm run bench:planner`: the planner alone. How long it takes, and how near it comes to the optimum. */

import { createRequire } from "node:module";
import type loadHighs from "highs";
import { formatTable, print } from "../../cli/terminal.ts";
import { OBJECTIVE, type Program, programOf } from "../../coordinator/planner/program.ts";
import { upTo } from "../../shared/collections.ts";
import { MACHINE, rounded, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timed } from "../harness/timing.ts";
import { heuristicMs, problemOf } from "./problems.ts";

const NODES = 64;
const MOST_MS = 1000;
const MOST_MEDIAN_GAP = 0.1;
const SOLVER_SECONDS = 10;

/** In CPLEX's LP format. Unless `isWhole`, a choice may be divided, which gives a lower bound. */
function textOf({ atMostZero, choices }: Program, isWhole = true): string {
  const sums = atMostZero.map((sum) =>
    [...sum].map(([name, factor]) => `${factor < 0 ? "-" : "+"} ${Math.abs(factor)} ${name}`),
  );
  const rows = [
    ...sums.map((terms) => `${terms.join("\n ")} <= 0`),
    ...choices.map((names) => `${names.join(" + ")} = 1`),
  ];
  const binaries = isWhole ? `Binary\n ${choices.flat().join("\n ")}\n` : "";
  return `Minimize\n ${OBJECTIVE}\nSubject To\n ${rows.join("\n ")}\n${binaries}End\n`;
}

const speeds: [pairs: number, ms: number][] = [];
for (const side of [45, 71, 101, 143]) {
  const problems = upTo(3).map((seed) => problemOf(seed, side, side, NODES));
  const times: number[] = [];
  for (const problem of problems) times.push(await timed(async () => heuristicMs(problem)));
  speeds.push([problems[0].pairs.length, rounded(median(times), 0)]);
}
print(`stages 1 and 2 for ${NODES} nodes; the median of 3; ${MACHINE}\n`);
print(formatTable(["chunk pairs", "ms"], speeds));

const load: typeof loadHighs.default = createRequire(import.meta.url)("highs");
const highs = await load();
const gaps: number[] = [];
const lines = [
  [2, 2, 3],
  [3, 2, 3],
  [3, 2, 4],
].map(([width, height, nodes]) => {
  const own = upTo(10).flatMap((seed) => {
    const problem = problemOf(seed, width, height, nodes);
    const text = textOf(programOf(problem.pairs, problem.targets, problem.costs));
    const { Status, ObjectiveValue } = highs.solve(text, { time_limit: SOLVER_SECONDS, mip_rel_gap: 0.005 });
    return Status === "Optimal" ? [heuristicMs(problem) / ObjectiveValue - 1] : [];
  });
  gaps.push(...own);
  return [
    problemOf(0, width, height, nodes).pairs.length,
    nodes,
    own.length,
    ...[median(own), Math.max(...own)].map((gap) => rounded(100 * gap, 1)),
  ];
});
print(`\nagainst the optimum, on those of 10 instances that HiGHS solves in ${SOLVER_SECONDS} s\n`);
print(formatTable(["chunk pairs", "nodes", "solved", "median gap, %", "worst gap, %"], lines));

const bounded = [5, 8].map((side) => {
  const own = upTo(5).map((seed) => {
    const problem = problemOf(seed, side, side, 8);
    const { ObjectiveValue } = highs.solve(textOf(programOf(problem.pairs, problem.targets, problem.costs), false));
    return heuristicMs(problem) / ObjectiveValue - 1;
  });
  return [problemOf(0, side, side, 8).pairs.length, 8, rounded(100 * median(own), 1)];
});
print("\nagainst a lower bound, on 5 larger instances\n");
print(formatTable(["chunk pairs", "nodes", "median gap, %"], bounded));

target(speeds[speeds.length - 1][1] < MOST_MS, `planning 100,000 pairs takes over ${MOST_MS} ms`);
target(median(gaps) <= MOST_MEDIAN_GAP, "the heuristic is too far from the optimum");
