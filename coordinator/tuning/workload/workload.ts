import { keepLatest } from "../../../shared/base/collections.ts";
import { type Clock, roundMs } from "../../../shared/base/runtime/clock.ts";
import type { JobKind, QueryStats } from "../../../shared/wire/protocol/api.ts";
import type { Fork } from "../../cluster/index.ts";
import type { Ending, OpenRequest, Transaction } from "../../storage/index.ts";

const QUERIES_KEPT = 1000;
const JOBS_KEPT = 1000;

export interface QueryRecord extends QueryStats {
  /** The id of the query's request. */
  readonly id: number;
  readonly startDateMs: number;
  readonly sql: string;
  readonly rows: number;
  readonly error?: string;
}

/** A batch, a query or a step of a view's build, as a task graph with measured times. */
export interface JobRecord {
  readonly kind: JobKind;
  readonly endMs: number;
  readonly serialMs: number;
  readonly forks: readonly Readonly<Fork>[];
}

/** The one record of recent work, which all that tunes the cluster learns from. */
export class Workload {
  /** Both oldest first. */
  readonly queries: QueryRecord[] = [];
  readonly jobs: JobRecord[] = [];

  constructor(private readonly clock: Clock) {}

  /**
   * Records a request that has ended, unless it asked only the coordinator, as a dashboard's polling does. Returns the
   * record if the statement read rows and succeeded.
   */
  ended(request: OpenRequest, { answer, error }: Ending): QueryRecord | undefined {
    const { id, asking, startDateMs, rows, ms } = request;
    const { profile, job } = answer?.reading ?? {};
    if (error === undefined && !profile?.reads?.length && !job?.callCount) return undefined;
    const stats = answer?.stats() ?? { ms: roundMs(ms), rowsScanned: 0, views: [], indexes: [] };
    const record = { id, sql: asking.text, startDateMs, rows, ...stats, error: error && request.recordOf(error) };
    keepLatest(this.queries, record, QUERIES_KEPT);
    if (error !== undefined || !answer?.reading) return undefined;
    this.addJob("query", answer.reading);
    return record;
  }

  /** Work that made a version is a batch. Any other that joined or scanned belongs to the build of a view. */
  committed(transaction: Transaction): void {
    this.addJob(transaction.writes.makesVersion ? "batch" : "build", transaction);
  }

  private addJob(kind: JobKind, { job: { trace } }: Transaction): void {
    const { forks, serialMs } = trace;
    if (forks.length > 0) keepLatest(this.jobs, { kind, endMs: this.clock.now(), serialMs, forks }, JOBS_KEPT);
  }
}
