/** What Prometheus scrapes. `docs/dashboard.md` lists it for users. */
import { type Counter, type Histogram, Registry } from "prom-client";
import { entryOf } from "../../../shared/base/collections.ts";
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

const metrics = new WeakMap<Coordinator, Metrics>();

export class Metrics {
  private readonly registry = new Registry();
  private readonly countBatches = batchMetrics(this.registry);
  private readonly showState = stateMetrics(this.registry);
  private readonly requests: Counter;
  private readonly statements: Counter;
  private readonly errors: Counter;
  private readonly querySeconds: Histogram;
  private readVersion = 0;

  /** All of a coordinator's servers count in the same metrics. */
  static of(coordinator: Coordinator): Metrics {
    return entryOf(metrics, coordinator, () => new Metrics(coordinator));
  }

  private constructor(private readonly coordinator: Coordinator) {
    const { registry } = this;
    this.requests = counterIn(registry, "http_requests", "Requests that were answered.", ["route", "status"]);
    this.statements = counterIn(
      registry,
      "postgres_statements",
      "Statements that succeeded over PostgreSQL's protocol.",
    );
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
    this.keepUp();
  }

  /** For a statement that came over PostgreSQL's protocol, and succeeded. */
  countStatement(seconds: number): void {
    this.statements.inc();
    this.querySeconds.observe(seconds);
    this.keepUp();
  }

  countError(code: ErrorCode): void {
    this.errors.inc({ code });
  }

  text(): Promise<string> {
    this.showState(this.readStatus());
    return this.registry.metrics();
  }

  private keepUp(): void {
    if (this.coordinator.catalog.version - this.readVersion >= VERSIONS_BETWEEN_READINGS) this.readStatus();
  }

  private readStatus(): Status {
    const status = this.coordinator.status();
    this.readVersion = status.version;
    this.countBatches(status);
    return status;
  }
}
