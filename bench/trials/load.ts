/** Clients that carry on through faults. What they send, and how they check the answers, is for a subclass to say. */

import { counted, print } from "../../cli/terminal.ts";
import type { Session } from "../../client/session.ts";
import { sumOf } from "../../shared/base/collections.ts";
import { asArrayViewError } from "../../shared/base/errors.ts";
import type { BatchMode, BatchResult } from "../../shared/wire/protocol/api.ts";
import { seconds, target } from "../harness/report.ts";
import { interrupted, PATIENCE_MS, pause, until } from "../harness/trial.ts";
import type { Row } from "../workloads/fingerprint.ts";

export interface Batch {
  readonly array: string;
  readonly mode: BatchMode;
  readonly columns: string;
  readonly rows: readonly Row[];
}

export interface Acknowledgement {
  readonly atMs: number;
  readonly tookMs: number;
  /** The processor time of all nodes together. */
  readonly cpuMs: number;
}

/** The pause before a retry. The client's own are longer, and would add to the gaps that are measured. */
const RETRY_MS = 50;
const FAULTS_SHOWN = 10;

export function sendBatch(session: Session, batch: Batch, id: string, signal?: AbortSignal): Promise<BatchResult> {
  const text = [batch.columns, ...batch.rows.map((row) => row.join(","))].join("\n");
  const path = `/v1/arrays/${batch.array}/batches?mode=${batch.mode}&id=${id}`;
  return session.http.json({ path, body: { type: "text/csv", parts: [text] }, signal });
}

export class Load {
  readonly acknowledgements: Acknowledgement[] = [];
  /** For each query, when it was answered. */
  readonly readsMs = new Map<string, number[]>();
  protected readonly faults: string[] = [];
  protected readonly ending = new AbortController();
  /** Set once the writers should come to an end. */
  protected isEnough = false;
  private sending = 0;
  private resent = 0;
  private duplicates = 0;

  constructor(protected readonly session: Session) {}

  /** Whether a batch has been sent and not yet answered. */
  get isSending(): boolean {
    return this.sending > 0;
  }

  /** Fails if a writer or a reader has given up. */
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

  /** Lets the loops run during `meanwhile`, and the `writing` on to its end. Then has the views verified, and reports. */
  protected async run(
    writing: readonly Promise<void>[],
    reading: readonly Promise<void>[],
    meanwhile: () => Promise<void>,
    checkLast: () => Promise<void>,
  ): Promise<void> {
    for (const loop of [...writing, ...reading]) loop.catch((error) => this.ending.abort(error));
    try {
      await meanwhile();
      this.isEnough = true;
      await Promise.all(writing);
      await checkLast();
      for (const { view, differences } of await this.session.verify())
        if (differences > 0) this.faults.push(`verify finds ${counted(differences, "wrong row")} in ${view}`);
    } finally {
      this.ending.abort(new Error("the workload has ended"));
      await Promise.allSettled([...writing, ...reading]);
      this.report();
    }
  }

  protected async send(batch: Batch, id: string): Promise<BatchResult> {
    let tries = 0;
    const startMs = performance.now();
    const result = await this.persist(id, (signal) => {
      tries++;
      this.sending++;
      return sendBatch(this.session, batch, id, signal).finally(() => this.sending--);
    });
    if (tries > 1) this.resent++;
    if (result.duplicate) this.duplicates++;
    if (result.duplicate && tries === 1) this.faults.push(`${id} was sent once, but called a duplicate`);
    const [atMs, cpuMs] = [performance.now(), sumOf(result.report.nodes, (node) => node.cpuMs)];
    this.acknowledgements.push({ atMs, tookMs: atMs - startMs, cpuMs });
    return result;
  }

  /** Calls `read` again and again until the load ends. */
  protected async keepReading(query: string, restMs: number, read: () => Promise<void>): Promise<void> {
    const times: number[] = [];
    this.readsMs.set(query, times);
    for (; !this.ending.signal.aborted; await pause(restMs)) {
      await read();
      times.push(performance.now());
    }
  }

  /**
   * Repeats the request until it succeeds. Any error other than `unavailable` is recorded as a fault of the database.
   */
  protected async persist<T>(what: string, request: (signal: AbortSignal) => Promise<T>): Promise<T> {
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
