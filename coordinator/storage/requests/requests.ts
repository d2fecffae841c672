import { entryOf, sumOf } from "../../../shared/base/collections.ts";
import { type ArrayViewError, asArrayViewError } from "../../../shared/base/errors.ts";
import { Events } from "../../../shared/base/runtime/events.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { BatchResult } from "../../../shared/wire/protocol/api.ts";
import type { RequestOutcome } from "../../../shared/wire/protocol/doctor.ts";
import { Interruption } from "../../cluster/index.ts";
import type { Context } from "../transaction/context.ts";
import type { Answer } from "./answer.ts";
import { type Asking, type Caller, OpenRequest } from "./request.ts";

/** A node tells what it spent on a job with its next heartbeat, so a request's account stays open for this long. */
const SETTLING_MS = 2000;

type Run<Result> = (request: OpenRequest) => Promise<Result>;

export interface Ending {
  readonly outcome: RequestOutcome;
  readonly error?: ArrayViewError;
  readonly answer?: Answer;
  readonly batch?: BatchResult;
}

/** What a client's transaction keeps between its statements. */
export interface OpenTransaction {
  readonly client: string;
  /** The version that its reads see, and since when. */
  readonly read?: { readonly version: number; readonly dateMs: number };
  /** The array for which it holds rows, and when the last of those came. */
  readonly held?: { readonly array: string; readonly dateMs: number };
}

/** The requests that are open, and what the nodes spend on each. */
export class Requests {
  /** Oldest first. */
  readonly open = new Set<OpenRequest>();
  /** A request still has its transaction when `ended` is emitted. */
  readonly events: Events<{ began: [OpenRequest]; ended: [OpenRequest, Ending] }>;
  /** One for each connection that can have a transaction. Most hold nothing. */
  readonly clientTransactions = new Set<OpenTransaction>();
  /** The requests that each job works for, several if they are a group, and when it was last known to be under way. */
  private readonly byJob = new Map<number, { readonly requests: Set<OpenRequest>; seenMs: number }>();

  constructor(private readonly context: Pick<Context, "clock" | "nextId" | "log">) {
    this.events = new Events(context.log);
  }

  /** The requests that a job works for, each with its share of the cost. A group's batches share by their rows. */
  sharesOf(job: number): Map<OpenRequest, number> {
    const requests = [...(this.byJob.get(job)?.requests ?? [])];
    const weightOf = ({ rows }: OpenRequest): number => Math.max(1, rows);
    const total = sumOf(requests, weightOf);
    return new Map(requests.map((request) => [request, weightOf(request) / total]));
  }

  /** Forgets the jobs that no node will report on any more. */
  tidy(): void {
    const nowMs = this.context.clock.now();
    for (const [job, { requests, seenMs }] of this.byJob) {
      const isInUse = [...requests].some((request) => this.open.has(request) && request.jobs.includes(job));
      if (nowMs - seenMs > SETTLING_MS && !isInUse) this.byJob.delete(job);
    }
  }

  async batch(asking: Asking, caller: Caller, run: Run<BatchResult>): Promise<BatchResult> {
    const request = this.begin(asking, caller);
    const batch = await run(request).catch((error) => this.fail(request, error));
    this.end(request, { outcome: "done", batch });
    return batch;
  }

  /** For statements that could not even be parsed. */
  refuse(text: string, caller: Caller, error: unknown): never {
    return this.fail(this.begin({ kind: "statement", text, names: [] }, caller), error);
  }

  /** Runs a statement as a request. A query's request stays open until its answer is closed. */
  async statement(asking: Asking, caller: Caller, run: Run<Answer>): Promise<Answer> {
    const request = this.begin(asking, caller);
    const answer = await run(request).catch((error) => this.fail(request, error));
    if (answer.message !== undefined) {
      request.rows = answer.batch?.rows ?? 0;
      this.end(request, { outcome: "done", answer, batch: answer.batch });
      return answer;
    }

    let ending: Ending | undefined;
    async function* tables(): AsyncGenerator<Table> {
      try {
        for await (const table of answer.tables) {
          request.rows += table.length;
          request.forClient.begin();
          yield table;
          request.forClient.end();
          if (request.refusal) throw request.refusal;
        }
        ending = { outcome: "done" };
      } catch (error) {
        ending = failureOf(request, request.refusal ?? error);
        throw request.refusal ?? error;
      }
    }
    const close = (): void => {
      this.end(request, { ...(ending ?? { outcome: "cancelled", error: request.refusal }), answer });
      answer.close();
    };
    // The same statement, with all that it was bound to, at the latest version.
    return { ...answer, tables: tables(), close, again: () => this.statement(asking, caller, run) };
  }

  private begin(asking: Asking, caller: Caller): OpenRequest {
    const { clock, nextId } = this.context;
    const request = new OpenRequest(nextId(), asking, caller, clock, this.noteJob);
    this.events.emit("began", request);
    this.open.add(request);
    return request;
  }

  private end(request: OpenRequest, ending: Ending): void {
    if (!this.open.delete(request)) return;
    for (const job of request.jobs) this.noteJob(job, request);
    this.events.emit("ended", request, ending);
    request.transaction = undefined;
  }

  private fail(request: OpenRequest, error: unknown): never {
    this.end(request, failureOf(request, error));
    throw error;
  }

  private readonly noteJob = (job: number, request: OpenRequest): void => {
    const own = entryOf(this.byJob, job, () => ({ requests: new Set(), seenMs: 0 }));
    own.requests.add(request);
    own.seenMs = this.context.clock.now();
  };
}

function failureOf({ signal, refusal, asking }: OpenRequest, thrown: unknown): Ending {
  const error = asArrayViewError(thrown);
  if (signal?.aborted || refusal) return { outcome: "cancelled", error };
  return { outcome: asking.kind === "query" && error instanceof Interruption ? "interrupted" : "failed", error };
}
