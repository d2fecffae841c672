import type { Table } from "../../shared/columns/table.ts";
import { asArrayViewError } from "../../shared/errors.ts";
import type { JobKind, QueryStats } from "../../shared/protocol/api.ts";
import { type Clock, roundMs } from "../../shared/runtime/clock.ts";
import type { Fork } from "../cluster/trace.ts";
import type { Read } from "../query/access.ts";
import type { Answer } from "../statements/run.ts";
import type { Transaction } from "../transaction.ts";

const QUERIES_KEPT = 1000;
const JOBS_KEPT = 1000;
const SQL_CHARACTERS = 2000;

export interface QueryRecord extends QueryStats {
  /** Counts up from 1. */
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
  /** These hear of each statement that has read stored rows, when it ends. */
  readonly listeners = new Set<(query: QueryRecord, reads: readonly Read[]) => void>();
  private count = 0;

  constructor(private readonly clock: Clock) {}

  /** `run`'s answer, which is recorded once it fails or is closed. `begin` marks the cluster as busy, until what it returns is called. */
  async record(sql: string, run: () => Promise<Answer>, begin: () => () => void): Promise<Answer> {
    const { clock } = this;
    const ended = begin();
    const [startMs, startDateMs] = [clock.now(), clock.dateMs()];
    const query = { sql: [...sql.slice(0, SQL_CHARACTERS)].join(""), startDateMs, rows: 0 };
    let [isOpen, error]: [boolean, string | undefined] = [true, undefined];
    const end = (answer?: Answer): void => {
      if (!isOpen) return;
      isOpen = false;
      ended();
      const stats = answer?.stats() ?? { ms: roundMs(clock.now() - startMs), rowsScanned: 0, views: [], indexes: [] };
      this.add({ ...query, ...stats, error }, answer?.reading);
    };
    const failed = (thrown: unknown): never => {
      error = asArrayViewError(thrown).message;
      throw thrown;
    };

    const answer = await run()
      .catch(failed)
      .finally(() => error !== undefined && end());
    if (answer.message !== undefined) {
      query.rows = answer.batch?.rows ?? 0;
      end(answer);
      return answer;
    }
    async function* tables(): AsyncGenerator<Table> {
      try {
        for await (const table of answer.tables) {
          query.rows += table.length;
          yield table;
        }
      } catch (thrown) {
        failed(thrown);
      }
    }
    const { again } = answer;
    const close = (): void => {
      end(answer);
      answer.close();
    };
    return { ...answer, tables: tables(), close, again: again && (() => this.record(sql, again, begin)) };
  }

  /** Work that made a version is a batch. Any other that joined or scanned belongs to the build of a view. */
  committed(transaction: Transaction): void {
    this.addJob(transaction.isVisible ? "batch" : "build", transaction);
  }

  /** Leaves out what asked only the coordinator, such as a dashboard's polling. */
  private add(query: Omit<QueryRecord, "id">, reading?: Transaction): void {
    const { reads = [], job } = reading ?? {};
    if (query.error === undefined && reads.length === 0 && !job?.callCount) return;
    const record = { ...query, id: ++this.count };
    keepLatest(this.queries, record, QUERIES_KEPT);
    if (query.error !== undefined || !reading) return;
    this.addJob("query", reading);
    for (const listener of this.listeners) listener(record, reads);
  }

  private addJob(kind: JobKind, { job: { trace } }: Transaction): void {
    const { forks, serialMs } = trace;
    if (forks.length > 0) keepLatest(this.jobs, { kind, endMs: this.clock.now(), serialMs, forks }, JOBS_KEPT);
  }
}

function keepLatest<T>(items: T[], item: T, most: number): void {
  if (items.push(item) > most) items.shift();
}
