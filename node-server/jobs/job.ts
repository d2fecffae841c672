import { entryOf, largestOf } from "../../shared/base/collections.ts";
import { ArrayViewError, fail, must } from "../../shared/base/errors.ts";
import type { Clock } from "../../shared/base/runtime/clock.ts";
import { type Rota, TURN_MS } from "../../shared/base/runtime/rota.ts";
import type { Stepwise } from "../../shared/base/runtime/stepwise.ts";
import { type Computing, Pace } from "../../shared/compute/plan/pace.ts";
import type { CoordinatorApi } from "../../shared/wire/protocol/membership.ts";
import { EXHAUSTED } from "../../shared/wire/protocol/memory.ts";
import type { NodeApi } from "../../shared/wire/protocol/node-api.ts";
import type { ScanReply } from "../../shared/wire/protocol/scans.ts";
import { BEGINNING, hasCommitted, type Stamp } from "../../shared/wire/protocol/stamp.ts";
import type { Activity, Usage } from "../../shared/wire/protocol/usage.ts";
import type { ReplyOf, RequestOf, Rpc } from "../../shared/wire/transport/rpc.ts";
import { type Budget, type Form, type Memory, Spillable } from "../memory/index.ts";
import type { Meter } from "./meter.ts";
import { busyMsOf, Transfers } from "./transfers.ts";

export type NodeRpc = Rpc<NodeApi, NodeApi & CoordinatorApi>;

/** The node's place in its cluster. */
export interface Peers {
  readonly rpc: NodeRpc;
  self: number;
  addresses: readonly string[];
}

/** What all of a node's jobs share. */
export interface Workplace {
  readonly peers: Peers;
  readonly clock: Clock;
  readonly memory: Memory;
  readonly meter: Meter;
  readonly rota: Rota;
}

/**
 * A throttled job rests for this many times the length of its turn. A turn counts as `LONGEST_TURN_MS` at most, as a
 * longer one was mostly spent waiting.
 */
const THROTTLED_REST = 9;
const LONGEST_TURN_MS = 200;
/** Expressions read at most this share of a step's bytes at once, as they may make several times as much. */
const STEP_SHARE = 1 / 4;
const CANCELLED = new ArrayViewError("unavailable", "the job was cancelled");

/** One attempt at a batch, a merge or a query, as one node sees it: what it spent, and how to undo what it did. */
export class Job {
  readonly spent: Usage["spent"] = {
    join: { ms: 0, amount: 0 },
    merge: { ms: 0, amount: 0 },
    lookup: { ms: 0, amount: 0 },
    rewrite: { ms: 0, amount: 0 },
  };
  readonly budget: Budget;
  readonly clock: Clock;
  isAborted = false;
  isSealed = false;
  isThrottled = false;
  /** How far it is with the join at hand, from 0 to 1. */
  joined?: number;
  tasks = 0;
  bytesSent = 0;
  bytesReceived = 0;
  messages = 0;
  private readonly startBusyMs: number;
  private readonly sending: Transfers;
  private readonly fetching: Transfers;
  private readonly undos: (() => void)[] = [];
  private readonly writes: Promise<unknown>[] = [];
  private failedWrite?: { readonly error: unknown };
  /** The job's spillable values that have not been freed yet. */
  private readonly scratch = new Set<{ discard(): void }>();
  private readonly cursors = new Map<number, () => Promise<ScanReply>>();
  private cursorCount = 0;
  private ended = false;

  constructor(
    readonly id: number,
    private readonly workplace: Workplace,
    /** The jobs that are running on this node, by their ids. */
    readonly running: ReadonlyMap<number, Job>,
  ) {
    this.budget = workplace.memory.budget;
    this.clock = workplace.clock;
    this.startBusyMs = busyMsOf(this.clock);
    this.sending = new Transfers(this.clock, () => this.bytesSent);
    this.fetching = new Transfers(this.clock, () => this.bytesReceived);
  }

  get self(): number {
    return this.workplace.peers.self;
  }

  /** Its own processor time, without that of the jobs that run beside it. */
  private get cpuMs(): number {
    return this.ended ? 0 : this.workplace.meter.cpuMsOf(this.id);
  }

  /** Whether this job made the run or copy, so that no reader can see it yet. */
  made(id: number): boolean {
    return id > this.id;
  }

  async call<Name extends keyof NodeApi>(
    node: number,
    method: Name,
    request: RequestOf<NodeApi[Name]>,
  ): Promise<ReplyOf<NodeApi[Name]>> {
    const transfers = method === "deliver" ? this.sending : this.fetching;
    return this.whileAlive(transfers.time(() => this.rpc.call(this.addressOf(node), method, request, this.id)));
  }

  /** A call that gets no reply. */
  tell<Name extends keyof NodeApi>(node: number, method: Name, request: RequestOf<NodeApi[Name]>): void {
    this.rpc.tell(this.addressOf(node), method, request, this.id);
  }

  private get rpc(): Rpc<NodeApi, NodeApi> {
    return this.workplace.peers.rpc;
  }

  private addressOf(node: number): string {
    return must(this.workplace.peers.addresses[node], `the address of node ${node}`);
  }

  /** Waits for `work`, and fails if the job ended meanwhile. */
  async whileAlive<T>(work: Promise<T>): Promise<T> {
    const result = await work;
    this.checkAlive();
    return result;
  }

  /**
   * Messages can be handled in a burst, so the job may end, and be undone, at any `await`, even one for `whileAlive`.
   * A change to what outlives the job must follow this, or `onAbort`, with no `await` between.
   */
  checkAlive(): void {
    if (this.ended) fail("unavailable", "the job was cancelled");
    this.workplace.meter.turnTo(this.id).joined = this.joined;
  }

  /** Whether the caller should `pause`. The check is separate so that a hot loop need not await. */
  get turnIsOver(): boolean {
    return this.workplace.meter.turnMs > TURN_MS || this.budget.isOver;
  }

  async pause(): Promise<void> {
    await this.makeRoom();
    if (this.isThrottled) {
      const turnMs = Math.min(LONGEST_TURN_MS, Math.max(TURN_MS, this.workplace.meter.turnMs));
      await new Promise<void>((resolve) => this.clock.after(THROTTLED_REST * turnMs, resolve));
    }
    await this.whileAlive(this.workplace.rota.wait());
    this.workplace.meter.beginTurn();
  }

  /** Does all the steps, and pauses whenever its turn is over. */
  async inTurns<Result>(steps: Stepwise<Result>): Promise<Result> {
    for (;;) {
      const step = steps.next();
      if (step.done) return step.value;
      if (this.turnIsOver) await this.pause();
    }
  }

  paceFor(computing: Computing): Pace {
    return new Pace(computing, this.clock, STEP_SHARE * this.budget.stepBytes);
  }

  /** Waits until what the node keeps in memory fits its budget. */
  async makeRoom(): Promise<void> {
    const { budget } = this;
    if (budget.isOver) await budget.makeRoom();
    this.checkAlive();
    if (budget.takeExhaustion()) fail("limit", EXHAUSTED, "memory");
  }

  /** Keeps a value until it is freed or the job ends, in memory or not. */
  spillable<T>(value: T, form: Form<T>): Spillable<T> {
    const stored: Spillable<T> = new Spillable(value, form, this.workplace.memory, () => this.scratch.delete(stored));
    this.scratch.add(stored);
    if (this.ended) stored.discard();
    return stored;
  }

  /** Counts the processor time of `work` towards an activity. The caller adds the amount. */
  async timed<T>(activity: Activity, work: () => Promise<T>): Promise<T> {
    const startMs = this.cpuMs;
    const result = await work();
    this.spent[activity].ms += this.cpuMs - startMs;
    return result;
  }

  /** Keeps the rest of a scan until `resume` is called with the returned number. */
  park(rest: () => Promise<ScanReply>): number {
    this.cursors.set(++this.cursorCount, rest);
    return this.cursorCount;
  }

  resume(cursor: number): Promise<ScanReply> {
    const rest = must(this.cursors.get(cursor), "the rest of a scan");
    this.cursors.delete(cursor);
    return rest();
  }

  /** Registers `undo` to run if the job is aborted. If it already has been, `undo` runs at once and this throws. */
  onAbort(undo: () => void): void {
    if (this.isAborted) undo();
    this.checkAlive();
    this.undos.push(undo);
  }

  /** Lets a write go on beside the job's other work. `seal` waits for it. */
  inBackground(write: Promise<unknown>): void {
    write.catch((error) => (this.failedWrite ??= { error }));
    this.writes.push(write);
  }

  /**
   * Throws if a background write has failed. The runs of that write stay in memory until the job ends, so a long job
   * must not wait for its seal to find out.
   */
  checkWrites(): void {
    if (this.failedWrite) throw this.failedWrite.error;
  }

  /** Waits for the writes that go on in the background. */
  async written(): Promise<void> {
    await Promise.all(this.writes.splice(0));
  }

  /** Takes over all that `other` has made so far. That now stays or goes with this job. */
  inherit(other: Job): void {
    this.undos.push(...other.undos.splice(0));
  }

  async seal(): Promise<Usage> {
    await this.written();
    this.isSealed = true;
    return {
      cpuMs: this.cpuMs,
      busyMs: busyMsOf(this.clock) - this.startBusyMs,
      messages: this.messages,
      transfer: largestOf([this.sending.largest ?? [], this.fetching.largest ?? []].flat(), ({ bytes }) => bytes),
      bytesSent: this.bytesSent,
      bytesReceived: this.bytesReceived,
      tasks: this.tasks,
      spent: this.spent,
    };
  }

  finish(committed: boolean): void {
    this.ended = true;
    this.workplace.meter.forget(this.id);
    this.isAborted = !committed;
    for (const stored of this.scratch) stored.discard();
    this.workplace.peers.rpc.abandon(CANCELLED, ({ job }) => job === this.id);
    if (!committed) for (const undo of this.undos.reverse()) undo();
  }
}

/** How many ended jobs are remembered, so that a late message cannot bring one back. */
const ENDED_JOBS_KEPT = 4096;

export class Jobs {
  private readonly running = new Map<number, Job>();
  private readonly ended = new Set<number>();
  /** Jobs below this one began before the node joined its cluster. */
  private firstJob = Infinity;

  constructor(private readonly workplace: Workplace) {}

  /** A job begins with its first message. */
  find(id: number): Job | undefined {
    if (!this.isCurrent(id) || this.ended.has(id)) return undefined;
    return entryOf(this.running, id, () => new Job(id, this.workplace, this.running));
  }

  get(id: number): Job {
    const job = this.find(id) ?? fail("unavailable", "the job was cancelled");
    this.workplace.meter.turnTo(id);
    return job;
  }

  finish(id: number, committed: boolean): void {
    this.running.get(id)?.finish(committed);
    this.running.delete(id);
    this.ended.add(id);
    for (const oldest of this.ended) if (this.ended.size <= ENDED_JOBS_KEPT || !this.ended.delete(oldest)) break;
  }

  /** Whether the job began after the node was last reset. */
  isCurrent(id: number): boolean {
    return id >= this.firstJob;
  }

  /** Ends every job, and undoes all that had not committed at `stamp`. No reader is ever sealed. */
  restartAt(firstJob: number, stamp: Stamp = BEGINNING): void {
    for (const [id, { isSealed }] of this.running) this.finish(id, isSealed && hasCommitted(id, stamp));
    this.firstJob = firstJob;
  }
}
