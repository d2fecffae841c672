/**
 * One writer and some readers, which carry on through faults and check all that they are told.
 *
 * Nobody else writes, so the nth batch must make the nth version: one that is applied twice, or lost after its
 * acknowledgement, shifts all later ones. That also tells what a version holds before its batch is sent, so a read
 * can be checked even if it sees a batch whose answer is still on its way.
 *
 * Say version 7 is acknowledged. The writer notes the model's answers for version 8, and then sends `batch-8` until
 * that is acknowledged too. A read that begins meanwhile must see version 7 or 8, and have the rows noted for that
 * version.
 */

import { counted, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { asArrayViewError } from "../../shared/base/errors.ts";
import type { BatchMode, BatchResult } from "../../shared/wire/protocol/api.ts";
import { seconds, target } from "../harness/report.ts";
import { Fingerprint, type Row } from "../workloads/fingerprint.ts";
import { interrupted, PATIENCE_MS, pause, until } from "./trial.ts";

export interface Batch {
  readonly array: string;
  readonly mode: BatchMode;
  readonly columns: string;
  readonly rows: readonly Row[];
}

/** The batches to send, with a model of what they do. */
export interface Script {
  /** Ends soon after `isEnough` has become true. */
  batches(isEnough: () => boolean): Iterable<Batch>;
  /** For each query, the fingerprint of its rows after the batches that have been taken so far. */
  answers(): ReadonlyMap<string, string>;
}

export interface Pace {
  /** From the start of one batch to the start of the next, at least. */
  readonly batchMs: number;
  /** Each query's reader rests this long. */
  readonly readMs: number;
}

export interface Acknowledgement {
  readonly atMs: number;
  readonly tookMs: number;
  /** The processor time of all nodes together. */
  readonly cpuMs: number;
}

/** With two copies, batches must resume this soon after a node is lost. */
export const MOST_GAP_MS = 10_000;
/** The pause before a retry. The client's own are longer, and would add to the gaps that are measured. */
const RETRY_MS = 50;
const FAULTS_SHOWN = 10;

export function sendBatch(session: Session, batch: Batch, id: string, signal?: AbortSignal): Promise<BatchResult> {
  const text = [batch.columns, ...batch.rows.map((row) => row.join(","))].join("\n");
  const path = `/v1/arrays/${batch.array}/batches?mode=${batch.mode}&id=${id}`;
  return session.http.json({ path, body: { type: "text/csv", parts: [text] }, signal });
}

export class Workload {
  readonly acknowledgements: Acknowledgement[] = [];
  /** For each query, when it was answered. */
  readonly readsMs = new Map<string, number[]>();
  /** Whether a batch has been sent and not yet answered. */
  isSending = false;
  private readonly answersAt = new Map<number, ReadonlyMap<string, string>>();
  private readonly faults: string[] = [];
  private readonly ending = new AbortController();
  private isEnough = false;
  private resent = 0;
  private duplicates = 0;

  private constructor(
    private readonly session: Session,
    private readonly script: Script,
    private readonly pace: Pace,
    /** The version that the last acknowledged batch made. */
    private version: number,
  ) {
    this.answersAt.set(version, script.answers());
  }

  /**
   * Plays the script while `meanwhile` runs, and on to its end. Then checks the last version, and prints what it saw.
   */
  static async during(
    session: Session,
    script: Script,
    pace: Pace,
    meanwhile: (workload: Workload) => Promise<void>,
  ): Promise<void> {
    const workload = new Workload(session, script, pace, (await session.status()).version);
    const queries = [...script.answers().keys()];
    const writing = workload.write();
    const reading = queries.map((query) => workload.keepReading(query));
    for (const loop of [writing, ...reading]) loop.catch((error) => workload.ending.abort(error));
    try {
      await meanwhile(workload);
      workload.isEnough = true;
      await writing;
      for (const query of queries) await workload.read(query);
      for (const { view, differences } of await session.verify())
        if (differences > 0) workload.faults.push(`verify finds ${counted(differences, "wrong row")} in ${view}`);
    } finally {
      workload.ending.abort(new Error("the workload has ended"));
      await Promise.allSettled([writing, ...reading]);
      workload.report();
    }
  }

  /** Fails if the writer or a reader has given up. */
  checkAlive(): void {
    this.ending.signal.throwIfAborted();
  }

  /** Waits for `count` more acknowledgements. */
  batchesPass(count: number): Promise<void> {
    const wanted = this.acknowledgements.length + count;
    return this.until("batches are acknowledged", () => this.acknowledgements.length >= wanted);
  }

  /**
   * The longest waits since `fromMs` for an acknowledgement, and for any one query's answer. It lets them end first.
   */
  async gapsSince(fromMs: number): Promise<{ batchMs: number; readMs: number }> {
    const nowMs = performance.now();
    const series = (): number[][] => [this.acknowledgements.map(({ atMs }) => atMs), ...this.readsMs.values()];
    await this.until("batches and reads go on", () => series().every((times) => (times.at(-1) ?? 0) > nowMs));
    const [batchMs, ...readsMs] = series().map((times) =>
      times.reduce((longest, atMs, i) => Math.max(longest, atMs - Math.max(fromMs, times[i - 1] ?? 0)), 0),
    );
    return { batchMs, readMs: Math.max(...readsMs) };
  }

  private until(what: string, holds: () => boolean): Promise<void> {
    const check = (): boolean => {
      this.checkAlive();
      return holds();
    };
    return until(what, check, 5);
  }

  private async write(): Promise<void> {
    for (const batch of this.script.batches(() => this.isEnough)) {
      const due = this.version + 1;
      this.answersAt.set(due, this.script.answers());
      const startMs = performance.now();
      const { version, rows, report } = await this.send(batch, `batch-${due}`);
      if (version !== due || rows !== batch.rows.length)
        throw new Error(`${batch.rows.length} rows should have made version ${due}, but ${rows} made ${version}`);
      this.version = version;
      const atMs = performance.now();
      this.acknowledgements.push({ atMs, tookMs: atMs - startMs, cpuMs: sumOf(report.nodes, ({ cpuMs }) => cpuMs) });
      if (atMs - startMs < this.pace.batchMs) await pause(startMs + this.pace.batchMs - atMs);
    }
  }

  private async send(batch: Batch, id: string): Promise<BatchResult> {
    let tries = 0;
    const result = await this.persist(id, (signal) => {
      tries++;
      this.isSending = true;
      return sendBatch(this.session, batch, id, signal).finally(() => (this.isSending = false));
    });
    if (tries > 1) this.resent++;
    if (result.duplicate) this.duplicates++;
    if (result.duplicate && tries === 1) this.faults.push(`${id} was sent once, but called a duplicate`);
    return result;
  }

  private async keepReading(query: string): Promise<void> {
    const times: number[] = [];
    this.readsMs.set(query, times);
    for (; !this.ending.signal.aborted; await pause(this.pace.readMs)) {
      await this.read(query);
      times.push(performance.now());
    }
  }

  private read(query: string): Promise<void> {
    return this.persist(query, async (signal) => {
      const acknowledged = this.version;
      const { version, rows } = await this.session.sql(query, [], signal);
      const [got, wanted] = [Fingerprint.of(rows), this.answersAt.get(version)?.get(query) ?? "no such version"];
      if (version < acknowledged)
        this.faults.push(`${query}: version ${version}, after ${acknowledged} was acknowledged`);
      if (got !== wanted) this.faults.push(`${query}: version ${version} has ${got}, and the model ${wanted}`);
    });
  }

  /**
   * Repeats the request until it succeeds. Any error other than `unavailable` is recorded as a fault of the database.
   */
  private async persist<T>(what: string, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const own = new AbortController();
    let last = "none";
    const giveUp = (): void => own.abort(new Error(`${what} hung for ${seconds(PATIENCE_MS)} s; last error: ${last}`));
    const timer = setTimeout(giveUp, PATIENCE_MS);
    const signal = AbortSignal.any([interrupted, this.ending.signal, own.signal]);
    try {
      for (; ; await pause(RETRY_MS)) {
        signal.throwIfAborted();
        try {
          return await request(signal);
        } catch (error) {
          signal.throwIfAborted();
          const { code, message } = asArrayViewError(error);
          if (code !== "unavailable" && message !== last) this.faults.push(`${what} failed with ${code}: ${message}`);
          last = message;
        }
      }
    } finally {
      clearTimeout(timer);
    }
  }

  private report(): void {
    const reads = sumOf(this.readsMs.values(), ({ length }) => length);
    print(
      `${counted(this.acknowledgements.length, "batch")} acknowledged; ${this.resent} had to be sent again, of which ` +
        `${this.duplicates} had committed. ${counted(reads, "read")} checked. ${counted(this.faults.length, "fault")}.`,
    );
    for (const fault of this.faults.slice(0, FAULTS_SHOWN)) target(false, fault);
  }
}
