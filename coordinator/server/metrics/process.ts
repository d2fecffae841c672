import { Counter, Gauge, type Registry } from "prom-client";

/**
 * The coordinator's own process. prom-client's defaults would also sample the event loop and watch every collection.
 */
export function addProcessMetrics(registry: Registry): void {
  const registers = [registry];
  new Counter({
    name: "process_cpu_seconds_total",
    help: "Processor time that the coordinator has spent.",
    registers,
    collect() {
      const { user, system } = process.cpuUsage();
      this.reset();
      this.inc((user + system) / 1e6);
    },
  });
  new Gauge({
    name: "process_resident_memory_bytes",
    help: "Memory that the coordinator holds.",
    registers,
    collect() {
      this.set(process.memoryUsage.rss());
    },
  });
  new Gauge({
    name: "process_start_time_seconds",
    help: "When the coordinator started, since 1970.",
    registers,
  }).set(Math.round(performance.timeOrigin / 1000));
}
