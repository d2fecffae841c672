import { roundMs } from "../../shared/base/runtime/clock.ts";
import type { BatchReport, BatchResult } from "../../shared/wire/protocol/api.ts";
import type { Usage } from "../../shared/wire/protocol/usage.ts";
import type { Outcome } from "../maintenance/wave.ts";
import { loadMs } from "../planner/calibration.ts";
import type { Transaction } from "../transaction.ts";

/** What a batch cost, beside what the cost model expected before it learns from this batch. `usages` are by node. */
export function reportOf(
  { context, ledger, stopwatch }: Transaction,
  usages: readonly Usage[],
  outcome: Outcome,
  totalMs: number,
): BatchReport {
  const predicted = ledger.expected.map((amounts, node) => ({
    ...amounts,
    cpuMs: context.calibration.cpuMs(node, amounts),
  }));
  // The coordinator sees only how long a round takes. What the busiest node did not spend on joins went into moving rows.
  stopwatch.move(Math.max(...usages.map(({ spent }) => spent.join.ms)), "transfer", "join");
  const { stepsMs } = stopwatch;
  return {
    totalMs: roundMs(totalMs),
    ...outcome,
    planMs: stepsMs.plan,
    stepsMs,
    predictedLoadMs: roundMs(context.calibration.makespanMs(predicted.map(loadMs))),
    measuredLoadMs: roundMs(Math.max(...usages.map(loadMs))),
    nodes: usages.map(({ cpuMs, bytesSent, bytesReceived }, node) => ({
      id: context.catalog.nodes[node],
      cpuMs: roundMs(cpuMs),
      predictedCpuMs: roundMs(predicted[node].cpuMs),
      bytesSent,
      bytesReceived,
    })),
  };
}

/** Has the planner learn from a batch to the array named `array`, which has committed. */
export function learnFrom(
  { context, ledger, settings, stopwatch }: Transaction,
  array: string,
  usages: readonly Usage[],
  { version, report }: BatchResult,
): void {
  const commitMs = stopwatch.sinceLapMs;
  context.calibration.learn(usages);
  context.window.add(ledger.uses, settings["maintenance.window"]);
  const { rounds, roundCount } = ledger;
  context.journal.add(version, {
    array,
    strategy: settings["maintenance.strategy"],
    report,
    commitMs,
    rounds,
    roundCount,
  });
}
