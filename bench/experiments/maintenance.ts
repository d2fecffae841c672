/** What a batch costs under the default strategy, beside the better of the two static placements. */

import { note, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import type { Figure } from "../harness/figures.ts";
import { expectAtMost, expectSpeedUp, inPercent, printFindings, target } from "../harness/report.ts";
import { median } from "../harness/statistics.ts";
import { type Measure, meanOf, type Race, RIVALS, race, runOf, type Sample, settled } from "./race.ts";
import { type Workload, withBatchesOf } from "./workloads.ts";

export const BATCHES = 21;
const SMALL = { rows: 200, batches: 45 };

const MOST = {
  /** As shares of the better static placement's. */
  wall: 1.05,
  hotMakespan: 0.5,
  /** As a share of hash placement's, unless the makespan is at most `paidMakespan` of that placement's. */
  bytes: 1.1,
  paidMakespan: 0.8,
  error: 0.15,
  planShare: 0.05,
  storageShare: 1.5,
};
/** By the client's clock, with a core for each node. */
const LEAST_HOT_SPEED_UP = 1.5;

type Races = ReadonlyMap<Workload, Race>;

export async function maintenance(session: Session, workloads: readonly Workload[]): Promise<Figure> {
  const races = await raceAll(session, workloads, BATCHES, "Each workload's own batches");
  for (const [{ name, kind }, own] of races) {
    if (kind === "hot") expectAtMost(overStatic(own, "measuredLoadMs"), MOST.hotMakespan, `${name}, the makespan`);
    else target(runOf(own, "reassign").largestShare <= MOST.storageShare, `${name}: a node holds too much`);
  }
  const error = errorOf([...races.values()].flatMap((own) => settled(runOf(own, "reassign"))));
  print(`the median error of the predicted makespan, over all those batches: ${inPercent(error)}%`);
  target(error < MOST.error, "the cost model errs too much");
  return figureOf(races);
}

export async function smallBatches(session: Session, workloads: readonly Workload[]): Promise<void> {
  const small = workloads.map((workload) => withBatchesOf(SMALL.rows, workload));
  await raceAll(session, small, SMALL.batches, `Batches of ${SMALL.rows} rows`);
}

/** For a cluster that has a core for each node. */
export async function hotBatches(session: Session, workloads: readonly Workload[]): Promise<void> {
  const hot = workloads.filter(({ kind }) => kind === "hot");
  for (const [{ name }, own] of await raceAll(session, hot, BATCHES, "Hot batches on two nodes"))
    expectSpeedUp(1 / overStatic(own, "wallMs"), LEAST_HOT_SPEED_UP, `${name} by the clock`);
}

/** Prints the races, and checks that the default did no harm in any. */
async function raceAll(
  session: Session,
  workloads: readonly Workload[],
  batches: number,
  title: string,
): Promise<Races> {
  const races = new Map<Workload, Race>();
  for (const workload of workloads) {
    note(`running ${workload.name}`);
    races.set(workload, await race(session, workload, RIVALS, batches));
  }
  const rows = [...races].map(([{ name }, own]) => {
    const run = runOf(own, "reassign");
    const [wall, bytes] = [overStatic(own, "wallMs"), overHash(own, "bytesSent")];
    const planShare = meanOf(run, "planMs") / meanOf(run, "totalMs");
    expectAtMost(wall, MOST.wall, `${name}, the wall time over the better static one`);
    if (overHash(own, "measuredLoadMs") > MOST.paidMakespan)
      expectAtMost(bytes, MOST.bytes, `${name}, the bytes over hash's`);
    target(planShare <= MOST.planShare, `${name}: planning takes ${inPercent(planShare)}% of a batch`);
    const ratios = [
      wall,
      overStatic(own, "measuredLoadMs"),
      overHash(own, "wallMs"),
      overHash(own, "measuredLoadMs"),
      bytes,
    ];
    return [
      name,
      meanOf(run, "wallMs"),
      ...ratios,
      inPercent(planShare),
      inPercent(errorOf(settled(run))),
      run.largestShare,
    ];
  });
  const ratios = ["wall / static", "makespan / static", "wall / hash", "makespan / hash", "bytes / hash"];
  printFindings({ title, columns: ["", "wall, ms", ...ratios, "planning, %", "error, %", "largest share"], rows });
  return races;
}

function overHash(own: Race, measure: Measure): number {
  return meanOf(runOf(own, "reassign"), measure) / meanOf(runOf(own, "static hash"), measure);
}

function overStatic(own: Race, measure: Measure): number {
  const overRange = meanOf(runOf(own, "reassign"), measure) / meanOf(runOf(own, "static range"), measure);
  return Math.max(overRange, overHash(own, measure));
}

function errorOf(samples: readonly Sample[]): number {
  return median(samples.map(({ predictedLoadMs, measuredLoadMs }) => Math.abs(predictedLoadMs / measuredLoadMs - 1)));
}

function figureOf(races: Races): Figure {
  const panelOf = (title: string, measure: Measure): Figure["panels"][number] => ({
    title,
    labels: [...races.keys()].map(({ name }) => name),
    series: RIVALS.map((name) => ({
      name,
      values: [...races.values()].map((own) => meanOf(runOf(own, name), measure)),
    })),
  });
  return {
    title: "The mean batch on eight nodes that share two cores",
    panels: [panelOf("by the client's clock, ms", "wallMs"), panelOf("the busiest node's load, ms", "measuredLoadMs")],
  };
}
