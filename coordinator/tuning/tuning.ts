import { repeat } from "../../shared/base/runtime/clock.ts";
import type { NodesAdvice, Status } from "../../shared/wire/protocol/api.ts";
import { settingsOf } from "../catalog/index.ts";
import {
  type Binding,
  type CreateIndex,
  type DropIndex,
  leadingArray,
  type Rechunk,
  type SetLayout,
  type SystemTables,
} from "../sql/index.ts";
import type { Database, OpenRequest, Outcome, Read } from "../storage/index.ts";
import { adviseNodes } from "./advise-nodes.ts";
import { Idler } from "./idle/idler.ts";
import { IndexPath } from "./indexes/index-path.ts";
import { Indexes } from "./indexes/indexes.ts";
import { SavedChoices } from "./indexes/saved-choices.ts";
import { createIndex, dropIndex } from "./indexes/statements.ts";
import { Tuner } from "./indexes/tuner.ts";
import { LayoutPath } from "./layouts/layout-path.ts";
import { Layouts } from "./layouts/layouts.ts";
import { setLayout } from "./layouts/statement.ts";
import { indexesTable, layoutsTable, queriesTable } from "./listings.ts";
import { GridSettler } from "./rechunk/settler.ts";
import { rechunk } from "./rechunk/statement.ts";
import { SampledReads } from "./workload/sampled-reads.ts";
import { Samples } from "./workload/samples.ts";
import { type QueryRecord, Workload } from "./workload/workload.ts";

const REVIEW_MS = 250;
/** A new index earns nothing until it covers a chunk, so it is given about the time for one. */
const HEAD_START_MS = 30;
/** A scan of fewer rows than this has nothing to gain. */
const LEAST_ROWS = 4096;

/**
 * The parts that make the cluster faster without changing any answer, and the places where they meet the core and each
 * other.
 */
export class Tuning {
  readonly workload: Workload;
  readonly idler: Idler;
  readonly indexes: Indexes;
  readonly tuner: Tuner;
  readonly layouts: Layouts;
  private readonly savedChoices: SavedChoices;
  private readonly reads: SampledReads;
  private readonly gridSettler: GridSettler;
  private stopReviews?: () => void;

  constructor(private readonly database: Database) {
    const { context } = database;
    const workload = (this.workload = new Workload(context.clock));
    const idler = (this.idler = new Idler(database));
    const indexes = (this.indexes = new Indexes(database));
    const samples = new Samples(context, () => idler.wake());
    const layouts = (this.layouts = new Layouts(database, samples));
    this.gridSettler = new GridSettler(database);
    this.tuner = new Tuner(context, indexes);
    this.savedChoices = new SavedChoices(database, () => this.tuner.chosen);
    this.reads = new SampledReads(samples, (array) => context.catalog.arrays.has(array));

    idler.sources.push(samples, indexes, layouts);
    database.paths.push(new IndexPath(indexes), new LayoutPath(layouts, samples, () => idler.wake()));
    database.requests.events.on("began", () => idler.gaps.begin());
    database.requests.events.on("ended", (request, ending) => {
      idler.gaps.end();
      const query = request.asking.isLoad ? undefined : workload.ended(request, ending);
      if (query) this.hear(query, ending.answer?.reading?.profile.reads ?? []);
    });
    database.members.events.on("roundSent", (busyMs) => idler.useSlack(busyMs));
    database.events.on("committed", (transaction) => {
      workload.committed(transaction);
      if (indexes.all.length > 0 || layouts.hasCopies) idler.wake();
    });
  }

  /** Tuning's tables under `sys.`. */
  readonly tables: SystemTables = [
    ["queries", () => queriesTable(this.workload.queries)],
    ["indexes", () => indexesTable(this.tuner.status())],
    ["layouts", () => layoutsTable(this.layouts.status())],
  ];

  adviseNodes(): NodesAdvice {
    const { catalog } = this.database.context;
    return adviseNodes(this.workload.jobs, catalog.nodes.length, settingsOf(catalog));
  }

  run(
    statement: CreateIndex | DropIndex | SetLayout | Rechunk,
    binding: Binding,
    request: OpenRequest,
  ): Promise<Outcome> {
    const { indexes, layouts, database } = this;
    switch (statement.kind) {
      case "createIndex":
        return createIndex(statement, binding, indexes, database, request);
      case "dropIndex":
        return dropIndex(statement, binding, indexes, database, (index) => {
          this.tuner.forget(index);
          return this.savedChoices.save();
        });
      case "setLayout":
        return setLayout(statement, binding, layouts, database, request.signal);
      case "rechunk":
        return rechunk(statement, binding, database, request);
    }
  }

  status(): Pick<Status, "indexes" | "layouts"> {
    return { indexes: this.tuner.status(), layouts: this.layouts.status() };
  }

  start(): void {
    this.idler.start();
    this.stopReviews = repeat(this.database.context.clock, REVIEW_MS, () => {
      try {
        this.review();
      } catch (error) {
        // No fault in tuning may end the process.
        this.database.context.log.error({ err: error }, "the cluster could not be tuned");
      }
    });
  }

  /** Takes at once every decision, and does all the work, that would otherwise wait for idle time. */
  async settle(): Promise<void> {
    // The first round may only learn which samples it needs, and the last only switch layouts.
    for (let round = 0; round < 3; round++) {
      this.review();
      await this.savedChoices.saving;
      await this.idler.finish();
      await Promise.all(this.layouts.all.map(({ changing }) => changing));
    }
  }

  stop(): void {
    this.idler.stop();
    this.stopReviews?.();
  }

  private hear(query: QueryRecord, reads: readonly Read[]): void {
    const { indexes, idler } = this;
    const { clock, catalog } = this.database.context;
    for (const index of query.indexes.flatMap((name) => indexes.named(name) ?? [])) index.uses++;
    for (const read of reads) {
      const index = read.index === undefined ? undefined : indexes.named(read.index);
      const isAlone = read.rowsScanned === query.rowsScanned && read.scan.end.kind === "groups";
      const nodeMs = isAlone ? query.ms * catalog.nodes.length : undefined;
      if (index) idler.grant(this.tuner.noteUse(index, read));
      else this.layouts.of(leadingArray(read.scan.source) ?? -1)?.hear(read, nodeMs);
      if (read.rowsScanned >= LEAST_ROWS || read.usesLayout || index?.isKeptUp === false)
        this.reads.add(read, clock.now());
    }
    this.shareOutReads();
  }

  /** Each read counts for an index or for a layout, never for both. */
  private shareOutReads(): void {
    for (const read of this.reads.take()) {
      const own = read.scan.source.kind === "array" ? this.layouts.of(read.array) : undefined;
      const isManaged = own !== undefined && this.layouts.isManaged(own);
      if (!this.tuner.claims(read, isManaged) && read.index === undefined) own?.note(read, isManaged);
      if (own?.next) this.idler.wake();
    }
  }

  private review(): void {
    this.gridSettler.review();
    this.shareOutReads();
    const [beganIndex, beganLayout] = [this.tuner.review(), this.layouts.review()];
    if (beganIndex || beganLayout) this.idler.wake();
    if (beganIndex) this.idler.grant(HEAD_START_MS);
    this.savedChoices.saveInBackground();
  }
}
