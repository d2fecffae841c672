import { Counter, Histogram, type Registry } from "prom-client";
import { BATCH_STEPS, type BatchSummary, type Status } from "../../../shared/wire/protocol/api.ts";

const SECONDS_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

export function counterIn(registry: Registry, name: string, help: string, labelNames: string[] = []): Counter {
  return new Counter({ name: `arrayview_${name}_total`, help, labelNames, registers: [registry] });
}

export function durationsIn(registry: Registry, name: string, help: string): Histogram {
  return new Histogram({
    name: `arrayview_${name}_duration_seconds`,
    help,
    buckets: SECONDS_BUCKETS,
    registers: [registry],
  });
}

/** Registers the totals of batches. The function returned adds the batches of a status that it has not seen yet. */
export function batchMetrics(registry: Registry): (status: Status) => void {
  const seconds = durationsIn(registry, "batch", "Time of a batch, from its arrival to its commit.");
  const steps = counterIn(registry, "batch_step_seconds", "Time that batches spent in each step.", ["step"]);
  const rows = counterIn(registry, "batch_rows", "Rows that batches brought.");
  const viewRows = counterIn(registry, "view_rows_updated", "Rows of views that batches changed.");
  const moves = counterIn(registry, "chunks_moved", "Array and view chunks that batches gave a new home.");
  const cpu = counterIn(registry, "node_cpu_seconds", "Processor time that a node spent on batches.", ["node"]);
  const sent = counterIn(registry, "node_sent_bytes", "Bytes that a node sent for batches.", ["node"]);
  const received = counterIn(registry, "node_received_bytes", "Bytes that a node received for batches.", ["node"]);
  for (const step of [...BATCH_STEPS, "commit"]) steps.inc({ step }, 0);

  const count = (batch: BatchSummary): void => {
    seconds.observe((batch.totalMs + batch.commitMs) / 1000);
    for (const step of BATCH_STEPS) steps.inc({ step }, secondsIn(batch.stepsMs[step]));
    steps.inc({ step: "commit" }, secondsIn(batch.commitMs));
    rows.inc(batch.rows);
    viewRows.inc(batch.viewRowsUpdated);
    moves.inc(batch.chunksMoved);
    for (const { id: node, cpuMs, bytesSent, bytesReceived } of batch.nodes) {
      cpu.inc({ node }, secondsIn(cpuMs));
      sent.inc({ node }, bytesSent);
      received.inc({ node }, bytesReceived);
    }
  };

  const seen = new WeakSet<BatchSummary>();
  return ({ nodes, batches }) => {
    for (const { id: node } of nodes) for (const total of [cpu, sent, received]) total.inc({ node }, 0);
    for (const batch of batches.filter((each) => !seen.has(each))) {
      seen.add(batch);
      count(batch);
    }
  };
}

/** A time that is a difference of two others can fall just below zero, and a counter throws on that. */
function secondsIn(ms: number): number {
  return Math.max(0, ms) / 1000;
}
