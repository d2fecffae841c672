/**
 * The planner alone, on made-up batches: how long it takes, and how near its plans come to the optimum that HiGHS
 * finds.
 */

import { createRequire } from "node:module";
import { Command } from "commander";
import type loadHighs from "highs";
import { print } from "../../cli/terminal.ts";
import { OBJECTIVE, programOf } from "../../coordinator/planner/program.ts";
import { upTo } from "../../shared/base/collections.ts";
import { expectAtMost, type Findings, inPercent, MACHINE, printFindings, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { timedEach } from "../harness/timing.ts";
import { heuristicMs, type Problem, problemOf } from "./problems.ts";

const NODES = 64;
const MOST_MS = 1000;
const [MOST_MEDIAN_GAP, MOST_GAP] = [0.03, 0.1];
const SOLVING = { time_limit: 10, mip_rel_gap: 0.005 };

type Highs = Awaited<ReturnType<typeof loadHighs.default>>;

export default new Command().action(async () => {
  const load: typeof loadHighs.default = createRequire(import.meta.url)("highs");
  print(MACHINE);
  printFindings(await speed());
  const highs = await load();
  printFindings(againstOptimum(highs));
  printFindings(againstLowerBound(highs));
});

/** The problem in CPLEX's LP format. Unless `isWhole`, a join may be divided among nodes, which gives a lower bound. */
function textOf({ pairs, targets, costs }: Problem, isWhole = true): string {
  const { atMostZero, choices } = programOf(pairs, targets, costs);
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

async function speed(): Promise<Findings> {
  const speeds: [pairs: number, ms: number][] = [];
  for (const side of [45, 71, 101, 143]) {
    const problems = upTo(3).map((seed) => problemOf(seed, side, side, NODES));
    const times = await timedEach(problems, async (problem) => heuristicMs(problem));
    speeds.push([problems[0].pairs.length, median(times)]);
  }
  target(speeds[speeds.length - 1][1] < MOST_MS, `planning 100,000 pairs takes over ${MOST_MS} ms`);
  return { title: `planning for ${NODES} nodes; the median of 3`, columns: ["chunk pairs", "ms"], rows: speeds };
}

function againstOptimum(highs: Highs): Findings {
  const gaps: number[] = [];
  const rows = [
    [2, 2, 3],
    [3, 2, 3],
    [3, 2, 4],
  ].map(([width, height, nodes]) => {
    const own = upTo(10).flatMap((seed) => {
      const problem = problemOf(seed, width, height, nodes);
      const { Status, ObjectiveValue } = highs.solve(textOf(problem), SOLVING);
      return Status === "Optimal" ? [heuristicMs(problem) / ObjectiveValue - 1] : [];
    });
    gaps.push(...own);
    const { pairs } = problemOf(0, width, height, nodes);
    return [pairs.length, nodes, own.length, inPercent(median(own)), inPercent(Math.max(...own))];
  });
  expectAtMost(inPercent(median(gaps)), inPercent(MOST_MEDIAN_GAP), "the median gap to the optimum, in percent");
  expectAtMost(inPercent(Math.max(...gaps)), inPercent(MOST_GAP), "the worst gap to the optimum, in percent");
  print(`the median gap to the optimum, over all instances: ${inPercent(median(gaps))}%`);
  const title = `against the optimum, on those of 10 instances that HiGHS solves in ${SOLVING.time_limit} s`;
  return { title, columns: ["chunk pairs", "nodes", "solved", "median gap, %", "worst gap, %"], rows };
}

function againstLowerBound(highs: Highs): Findings {
  const rows = [5, 8].map((side) => {
    const own = upTo(5).map((seed) => {
      const problem = problemOf(seed, side, side, 8);
      const { ObjectiveValue } = highs.solve(textOf(problem, false));
      return heuristicMs(problem) / ObjectiveValue - 1;
    });
    return [problemOf(0, side, side, 8).pairs.length, 8, inPercent(median(own))];
  });
  const title = "against a lower bound, on 5 larger instances";
  return { title, columns: ["chunk pairs", "nodes", "median gap, %"], rows };
}
