import { keepLatest } from "../../../shared/base/collections.ts";
import { cut } from "../../../shared/base/cut.ts";
import type { ArrayViewError } from "../../../shared/base/errors.ts";
import { withoutQuotedLine } from "../../../shared/base/placed.ts";
import type { Clock } from "../../../shared/base/runtime/clock.ts";
import type { SourceBlock } from "../../../shared/data/source.ts";
import type { RequestKind } from "../../../shared/wire/protocol/doctor.ts";
import type { Transaction } from "../transaction/transaction.ts";
import type { Names } from "../turns/claim.ts";
import { mayHoldWebhook, withoutSecrets } from "./secrets.ts";
import { Wait } from "./wait.ts";

const TEXT_CHARACTERS = 2000;
const ERROR_CHARACTERS = 500;
/** A request remembers only this many jobs, as a view's build has one for each step. */
const JOBS_KEPT = 32;

/** Who asks. `signal` cancels what they asked for. */
export interface Caller {
  readonly client?: string;
  readonly signal?: AbortSignal;
  /** What forbids it to write, if anything does. */
  readonly readOnly?: "token" | "request";
}

export interface Asking {
  readonly kind: RequestKind;
  readonly text: string;
  /** Set if the request came as rows, and not as SQL. */
  readonly isLoad?: boolean;
  /** The array or view that it changes. */
  readonly subject?: string;
  /** All that it may read or change. */
  readonly names: Names;
  readonly batchId?: string;
}

/** One batch or statement, from its arrival to its answer. It may take any number of jobs. */
export class OpenRequest {
  readonly asking: Asking;
  readonly client: string;
  readonly signal?: AbortSignal;
  readonly startMs: number;
  readonly startDateMs: number;
  /** The latest transaction that worked for the request. It is cleared when the request ends. */
  transaction?: Transaction;
  /** The ids of the request's latest jobs. */
  readonly jobs: number[] = [];
  /** The rows that the request has received or returned. */
  rows = 0;
  /** What the request has cost on the nodes, as far as they have reported. */
  cpuMs = 0;
  peerBytes = 0;
  /** The bytes that the coordinator has sent the nodes for the request. */
  fedBytes = 0;
  /** By node: how far the node has got with the current join. */
  readonly joined = new Map<string, number>();
  /** How long it has waited for its turn to write. */
  turnMs = 0;
  /** Its waits for its client to send or to read, and for the coordinator to have room for its rows. */
  readonly forClient: Wait;
  readonly forMemory: Wait;
  /** Set while its rows are being read. */
  isArriving = false;
  /** Set if one of the doctor's rules has cancelled the request: the error that its client gets. */
  refusal?: ArrayViewError;
  private isThrottled = false;
  private readonly isSecret: boolean;

  constructor(
    readonly id: number,
    asking: Asking,
    { client = "unnamed", signal }: Caller,
    private readonly clock: Clock,
    private readonly onJob: (job: number, request: OpenRequest) => void,
  ) {
    this.isSecret = mayHoldWebhook(asking.text);
    this.asking = { ...asking, text: this.shown(cut(asking.text, TEXT_CHARACTERS)) };
    [this.client, this.signal] = [client, signal];
    [this.startMs, this.startDateMs] = [clock.now(), clock.dateMs()];
    [this.forClient, this.forMemory] = [new Wait(clock), new Wait(clock)];
  }

  get ms(): number {
    return this.clock.now() - this.startMs;
  }

  /** To be called with each transaction that works for it. */
  attach(transaction: Transaction): void {
    if (this.refusal) throw this.refusal;
    if (this.isThrottled) transaction.job.throttle();
    this.transaction = transaction;
    this.joined.clear();
    this.enlist(transaction.job.id);
  }

  /** Slows a query down. Like `cancel`, this also holds for any job that the request has yet to begin. */
  throttle(): void {
    this.isThrottled = true;
    this.transaction?.job.throttle();
  }

  cancel(refusal: ArrayViewError): void {
    this.refusal = refusal;
    this.transaction?.job.finish();
  }

  /**
   * An error's message without secrets, for the records that other clients may read. The line of SQL that it quotes may
   * begin in the midst of a URL, even another statement's.
   */
  recordOf({ message }: ArrayViewError): string {
    return this.shown(cut(withoutQuotedLine(message), ERROR_CHARACTERS));
  }

  /** Has what the nodes spend on `job` charged to this request. */
  enlist(job: number): void {
    keepLatest(this.jobs, job, JOBS_KEPT);
    this.onJob(job, this);
  }

  /** The blocks that its client sends, counted and timed. */
  async *receive(blocks: AsyncIterable<SourceBlock> | Iterable<SourceBlock>): AsyncGenerator<SourceBlock> {
    this.isArriving = true;
    try {
      this.forClient.begin();
      for await (const block of blocks) {
        this.forClient.end();
        this.rows += block.table.length;
        yield block;
        this.forClient.begin();
      }
    } finally {
      this.isArriving = false;
      this.forClient.end();
    }
  }

  private shown(text: string): string {
    return this.isSecret ? withoutSecrets(text) : text;
  }
}
