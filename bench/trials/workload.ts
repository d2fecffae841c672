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

import type { Session } from "../../client/session.ts";
import { pause } from "../harness/trial.ts";
import { Fingerprint } from "../workloads/fingerprint.ts";
import { type Batch, Load } from "./load.ts";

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

/** With two copies, batches must resume this soon after a node is lost. */
export const MOST_GAP_MS = 10_000;
export class Workload extends Load {
  private readonly answersAt = new Map<number, ReadonlyMap<string, string>>();
  private constructor(
    session: Session,
    private readonly script: Script,
    private readonly pace: Pace,
    /** The version that the last acknowledged batch made. */
    private version: number,
  ) {
    super(session);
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
    const reading = queries.map((query) => workload.keepReading(query, pace.readMs, () => workload.read(query)));
    await workload.run(
      [workload.write()],
      reading,
      () => meanwhile(workload),
      async () => {
        for (const query of queries) await workload.read(query);
      },
    );
  }

  private async write(): Promise<void> {
    for (const batch of this.script.batches(() => this.isEnough)) {
      const due = this.version + 1;
      this.answersAt.set(due, this.script.answers());
      const startMs = performance.now();
      const { version, rows } = await this.send(batch, `batch-${due}`);
      if (version !== due || rows !== batch.rows.length)
        throw new Error(`${batch.rows.length} rows should have made version ${due}, but ${rows} made ${version}`);
      this.version = version;
      const atMs = performance.now();
      if (atMs - startMs < this.pace.batchMs) await pause(startMs + this.pace.batchMs - atMs);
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
}
