/** What Prometheus scrapes. `docs/dashboard.md` lists it for users. */
import { type Counter, type Histogram, Registry } from "prom-client";
import { type ErrorCode, STATUS_BY_CODE } from "../../../shared/base/errors.ts";
import type { Status } from "../../../shared/wire/protocol/api.ts";
import type { Coordinator } from "../coordinator.ts";
import { batchMetrics, counterIn, durationsIn } from "./batches.ts";
import { addProcessMetrics } from "./process.ts";
import { stateMetrics } from "./state.ts";

/**
 * The status lists the latest 100 batches, and costs time for each chunk. So it is read seldom, but before any is lost.
 */
const VERSIONS_BETWEEN_READINGS = 32;

export class Metrics {
  private readonly registry = new Registry();
  private readonly countBatches = batchMetrics(this.registry);
  private readonly showState = stateMetrics(this.registry);
  private readonly requests: Counter;
  private readonly errors: Counter;
  private readonly querySeconds: Histogram;
  private readVersion = 0;

  constructor(private readonly coordinator: Coordinator) {
    const { registry } = this;
    this.requests = counterIn(registry, "http_requests", "Requests that were answered.", ["route", "status"]);
    this.errors = counterIn(registry, "errors", "Requests that were answered with an error.", ["code"]);
    this.querySeconds = durationsIn(
      registry,
      "query",
      "Time of a successful SQL request, until its last row was sent.",
    );
    addProcessMetrics(registry);
    // A series that is born at 1 has no rate, so an alert would miss the first error.
    for (const code of Object.keys(STATUS_BY_CODE)) this.errors.inc({ code }, 0);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  countRequest(route: string, status: number, seconds: number): void {
    this.requests.inc({ route, status });
    if (route === "/v1/sql" && status === 200) this.querySeconds.observe(seconds);
    if (this.coordinator.catalog.version - this.readVersion >= VERSIONS_BETWEEN_READINGS) this.readStatus();
  }

  countError(code: ErrorCode): void {
    this.errors.inc({ code });
  }

  text(): Promise<string> {
    this.showState(this.readStatus());
    return this.registry.metrics();
  }

  private readStatus(): Status {
    const status = this.coordinator.status();
    this.readVersion = status.version;
    this.countBatches(status);
    return status;
  }
}
