/** The paper's first two experiments: what each batch costs under each strategy, and what planning it takes. */

import { note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { upTo } from "../../shared/base/collections.ts";
import { must } from "../../shared/base/errors.ts";
import type { Figure, Panel } from "../harness/figures.ts";
import { expectAtMost, inPercent, printFindings, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { FOUR, meanOf, type Race, type Run, race, type Sample, type Strategy, settled } from "./race.ts";
import type { Workload } from "./workloads.ts";

const BATCHES = 21;
const SETTLED_BATCH = "The mean batch, once the window is full";

const MOST = {
  /** The makespan of `reassign`, as a share of the better static placement's. */
  makespan: 1.1,
  hotMakespan: 0.5,
  /** The bytes that `reassign` sends with a wide shape, as a share of those of static placement by hash. */
  wideBytes: 0.5,
  error: 0.25,
  planShare: 0.1,
  storageShare: 1.5,
};

export async function maintenance(session: Session, workloads: readonly Workload[]): Promise<Record<string, Figure>> {
  const races = new Map<Workload, Race>();
  for (const workload of workloads) {
    note(`running ${workload.name}`);
    const strategies = workload.kind === "wide" ? [...FOUR, "reassign from hash" as const] : FOUR;
    races.set(workload, await race(session, workload, strategies, BATCHES));
  }
  printTable(races);
  for (const [workload, own] of races) checkTargets(workload, own);
  const error = errorOf([...races.values()].flatMap((own) => settled(runOf(own, "reassign"))));
  print(`the median error of the predicted makespan, over all those batches under reassign: ${inPercent(error)}%`);
  target(error < MOST.error, "the cost model errs too much");
  return figuresOf(races);
}

function runOf(own: Race, strategy: Strategy): Run {
  return must(own.get(strategy), strategy);
}

function errorOf(samples: readonly Sample[]): number {
  return median(samples.map(({ predictedLoadMs, measuredLoadMs }) => Math.abs(predictedLoadMs / measuredLoadMs - 1)));
}

function planShareOf(run: Run): number {
  return meanOf(run, "planMs") / meanOf(run, "totalMs");
}

function printTable(races: ReadonlyMap<Workload, Race>): void {
  const rows = [...races].flatMap(([{ name }, own]) =>
    [...own].map(([strategy, run]) => [
      name,
      strategy,
      ...[meanOf(run, "measuredLoadMs"), meanOf(run, "wallMs"), meanOf(run, "bytesSent") / 1000],
      meanOf(run, "chunksMoved"),
      inPercent(planShareOf(run)),
      inPercent(errorOf(settled(run))),
      run.largestShare,
    ]),
  );
  const figures = ["makespan, ms", "wall, ms", "sent, kB", "moves", "planning, %", "median error, %", "largest share"];
  printFindings({ title: SETTLED_BATCH, columns: ["workload", "strategy", ...figures], rows });
}

function checkTargets({ name, kind }: Workload, own: Race): void {
  const [run, hash, range] = [runOf(own, "reassign"), runOf(own, "static hash"), runOf(own, "static range")];
  const staticMs = Math.min(meanOf(hash, "measuredLoadMs"), meanOf(range, "measuredLoadMs"));
  const most = kind === "hot" ? MOST.hotMakespan : MOST.makespan;
  expectAtMost(meanOf(run, "measuredLoadMs") / staticMs, most, `${name}, the makespan over the better static one`);
  const bytes = meanOf(run, "bytesSent") / meanOf(hash, "bytesSent");
  if (kind === "wide") expectAtMost(bytes, MOST.wideBytes, `${name}, the bytes sent over those of static hash`);
  target(planShareOf(run) < MOST.planShare, `${name}: planning takes ${inPercent(planShareOf(run))}% of a batch`);
  target(kind === "hot" || run.largestShare <= MOST.storageShare, `${name}: a node holds too much`);
}

function figuresOf(races: ReadonlyMap<Workload, Race>): Record<string, Figure> {
  const bars = (title: string, figure: (run: Run, own: Race) => number, wide = false): Panel => {
    const shown = [...races].filter(([{ kind }]) => !wide || kind === "wide");
    return {
      title,
      labels: shown.map(([{ name }]) => name),
      series: [...(wide ? (shown.at(0)?.[1].keys() ?? []) : FOUR)].map((name) => ({
        name,
        values: shown.map(([, own]) => figure(runOf(own, name), own)),
      })),
    };
  };
  const perBatch = [...races].map(([{ name }, own]) => ({
    title: name,
    labels: upTo(BATCHES).map((batch) => `${batch + 1}`),
    series: FOUR.map((name) => ({
      name,
      values: runOf(own, name).samples.map(({ measuredLoadMs }) => measuredLoadMs),
    })),
  }));
  const makespans = (wide: boolean): Panel => bars("makespan, ms", (run) => meanOf(run, "measuredLoadMs"), wide);
  return {
    maintenance: { title: "Makespan of each batch, in ms", kind: "lines", panels: perBatch },
    strategies: {
      title: SETTLED_BATCH,
      kind: "bars",
      panels: [makespans(false), bars("wall time on two cores, ms", (run) => meanOf(run, "wallMs"))],
    },
    stages: {
      title: "What the stages add, with a shape as wide as a chunk",
      kind: "bars",
      panels: [makespans(true), bars("sent by the nodes, kB", (run) => meanOf(run, "bytesSent") / 1000, true)],
    },
    planning: {
      title: "Planning a batch",
      kind: "bars",
      panels: [
        bars("ms", (run) => meanOf(run, "planMs")),
        bars("% of the batch's time", (run) => 100 * planShareOf(run)),
      ],
    },
  };
}
