import { repeat } from "../shared/runtime/clock.ts";
import type { Database } from "./database.ts";
import { Idler } from "./idle/idler.ts";
import { IndexPath } from "./indexes/index-path.ts";
import { Indexes } from "./indexes/indexes.ts";
import { createIndex, dropIndex } from "./indexes/statements.ts";
import { Tuner } from "./indexes/tuner.ts";
import { KEY_LOOKUP } from "./query/key-lookup.ts";
import type { Services } from "./statements/run.ts";
import { Samples } from "./workload/samples.ts";
import { Workload } from "./workload/workload.ts";

const REVIEW_MS = 250;

/** The parts that make the cluster faster without changing any answer, and the places where they meet the core. */
export class Tuning {
  readonly workload: Workload;
  readonly idler: Idler;
  readonly indexes: Indexes;
  readonly tuner: Tuner;
  private stopReviews?: () => void;

  constructor(private readonly database: Database) {
    const { context } = database;
    const workload = (this.workload = new Workload(context.clock));
    const idler = (this.idler = new Idler(database));
    const indexes = (this.indexes = new Indexes(database));
    const samples = new Samples(context, () => idler.wake());
    const tuner = (this.tuner = new Tuner(context, indexes, samples));

    idler.sources.push(samples, indexes);
    context.paths.push(new IndexPath(indexes), KEY_LOOKUP);
    context.onRound = (busyMs) => idler.useSlack(busyMs);
    database.beforeReaders = (transaction) => indexes.committed(transaction);
    database.commitListeners.add((transaction) => {
      workload.committed(transaction);
      if (indexes.all.length > 0) idler.wake();
    });
    workload.listeners.add((query, reads) => {
      for (const index of query.indexes.flatMap((name) => indexes.named(name) ?? [])) index.uses++;
      for (const read of reads) idler.grant(tuner.note(read));
    });
  }

  readonly defineIndex: Services["defineIndex"] = (statement, binding, signal) =>
    statement.kind === "createIndex"
      ? createIndex(statement, binding, this.indexes, this.database, signal)
      : dropIndex(statement, binding, this.indexes, this.database, (index) => this.tuner.forget(index));

  start(): void {
    this.idler.start();
    this.stopReviews = repeat(this.database.context.clock, REVIEW_MS, () => this.review());
  }

  /** Takes at once every decision, and does all the work, that would otherwise wait for idle time. */
  async settle(): Promise<void> {
    // The first round may only learn which samples it needs.
    for (let round = 0; round < 2; round++) {
      this.review();
      await this.idler.finish();
    }
  }

  stop(): void {
    this.idler.stop();
    this.stopReviews?.();
  }

  private review(): void {
    if (this.tuner.review()) this.idler.wake();
  }
}
