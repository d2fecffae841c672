import { roundMs } from "../../../shared/base/runtime/clock.ts";
import type { BatchReport, BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { expectedPeak } from "../../planner/index.ts";
import type { Transaction } from "../../storage/index.ts";

type Costs = Omit<BatchReport, "totalMs">;

/** What a sealed batch cost, beside what the cost model expected before it learns from this batch. */
export function reportOf({ context, profile }: Transaction, array: ArrayEntry): Costs {
  const { ledger, stopwatch, chunksMoved, viewRowsUpdated } = profile;
  const { calibration } = context;
  const usages = ledger.measured;
  const predicted = ledger.expected.map((amounts, node) => ({
    ...amounts,
    cpuMs: calibration.cpuMs(node, amounts),
  }));
  const modelledMs = expectedPeak(calibration.loadsMs(predicted), calibration.error);
  const measuredMs = Math.max(...calibration.loadsMs(usages));
  if (modelledMs > 0) ledger.bias = measuredMs / modelledMs;
  // The coordinator sees only how long a round takes. What the busiest node did not spend on it went into moving rows.
  for (const step of ["join", "merge"] as const)
    stopwatch.move(Math.max(...usages.map(({ spent }) => spent[step].ms)), "transfer", step);
  const { stepsMs } = stopwatch;
  return {
    chunksMoved,
    viewRowsUpdated,
    planMs: stepsMs.plan,
    stepsMs,
    predictedLoadMs: roundMs(modelledMs * context.journal.biasFor(array.name ?? "")),
    measuredLoadMs: roundMs(measuredMs),
    nodes: usages.map(({ cpuMs, bytesSent, bytesReceived }, node) => ({
      id: context.catalog.nodes[node],
      cpuMs: roundMs(cpuMs),
      predictedCpuMs: roundMs(predicted[node].cpuMs),
      bytesSent,
      bytesReceived,
    })),
  };
}

/** The part of a group's report that falls to the batch whose rows lie between these shares of all. */
export function apportioned(report: Costs, from: number, to: number): Costs {
  const whole = (count: number): number => Math.round(to * count) - Math.round(from * count);
  const ms = (all: number): number => roundMs((to - from) * all);
  return {
    ...report,
    chunksMoved: whole(report.chunksMoved),
    viewRowsUpdated: whole(report.viewRowsUpdated),
    predictedLoadMs: ms(report.predictedLoadMs),
    measuredLoadMs: ms(report.measuredLoadMs),
    nodes: report.nodes.map(({ id, cpuMs, predictedCpuMs, bytesSent, bytesReceived }) => ({
      id,
      cpuMs: ms(cpuMs),
      predictedCpuMs: ms(predictedCpuMs),
      bytesSent: whole(bytesSent),
      bytesReceived: whole(bytesReceived),
    })),
  };
}

/** Has the planner learn from a batch to the array named `array`, which has committed. */
export function learnFrom(
  { context, snapshot, writes, profile }: Transaction,
  array: string,
  result: BatchResult,
): void {
  const { measured, uses, bias, rounds, roundCount } = profile.ledger;
  const commitMs = profile.stopwatch.sinceLapMs;
  const strategy = snapshot.settings["maintenance.strategy"];
  const linkMegabits = measured.map((_, node) => context.calibration.linkMegabits(node));
  const { report } = result;
  context.journal.add(result.version, { array, strategy, report, commitMs, bias, linkMegabits, rounds, roundCount });
  // The batches of a group are one piece of work.
  if (result.version < writes.version) return;
  context.calibration.learn(measured);
  context.window.add(uses, snapshot.settings["maintenance.window"]);
}
