import { entryOf } from "../../../shared/base/collections.ts";
import { fail, must } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Catalog, ViewDefinition } from "../../catalog/index.ts";
import { type CompiledView, checkBuilt, compileView, isAggregation, viewPlan } from "../../sql/index.ts";
import type { Database } from "../../storage/index.ts";
import { Execution } from "../execute.ts";
import { Rerun } from "./rerun.ts";
import { batchAfter, definitionIn, type PastBatch } from "./sources.ts";

/** Some rows that a version added or took away, or the end of that version. */
export type ViewEvent = { readonly version: number } & (
  | { readonly diff: Sign; readonly table: Table }
  | { readonly commit: true }
);

export interface WatchOptions {
  /** 0 begins with a snapshot. By default the latest version. */
  readonly since?: number;
  /** Whether to go on with the batches that are yet to come. */
  readonly follow?: boolean;
}

/**
 * A rerun keeps the nodes from freeing its arrays' garbage, so it is given up when batches pause, and renewed from time
 * to time.
 */
const IDLE_MS = 5000;
const RENEWAL_MS = 30_000;

const openWatches = new WeakMap<Database, Set<Watch>>();

export function watchesOf(database: Database): Set<Watch> {
  return entryOf(openWatches, database, () => new Set());
}

/** One client's reading of a view's changes. It must be closed. */
export class Watch {
  /** The fields of the latest event. A column may widen from one version to the next. */
  fields: readonly Field[];
  readonly since: number;
  private readonly view: ViewDefinition;
  private readonly until: number;
  private readonly listening: readonly (() => void)[];
  private rerun?: Rerun;
  private rerunOpenedMs = 0;
  private closeSnapshot?: () => void;
  private wake?: () => void;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    name: string,
    { since, follow }: WatchOptions,
  ) {
    const { catalog } = database.context;
    const relation = catalog.get(name);
    if (relation.kind !== "view")
      fail("bad_input", `${name} is an array; to watch it, make a view of it with SELECT * FROM ${name}`);
    checkBuilt(relation.view);
    this.view = relation.view;
    this.fields = compileView(this.view, catalog).plan.fields;
    this.since = since ?? catalog.version;
    this.until = follow ? Infinity : catalog.version;
    if (this.since > catalog.version)
      fail("not_found", `there is no version ${since} yet; the latest is ${catalog.version}`);
    if (this.since > 0) batchAfter(this.since, this.view, catalog);
    const open = watchesOf(database);
    checkLimit(open.size + 1, "watchers", "the number of clients that watch views");
    open.add(this);
    this.listening = [
      database.events.on("committed", () => this.wake?.()),
      database.events.on("closing", () => this.close()),
    ];
  }

  async *events(): AsyncGenerator<ViewEvent> {
    const { catalog } = this.database.context;
    let version = this.since > 0 ? this.since : yield* this.snapshot();
    while (version < this.until) {
      this.checkOpen();
      const next = batchAfter(version, this.view, catalog)?.version;
      if (next !== undefined && next <= this.until) {
        const rerun = await this.database.persevere(() => this.applyBatchAfter(version));
        version = next;
        for (const diff of [-1, 1] as const)
          for await (const table of rerun.changes(diff)) yield { version, diff, table };
        yield { version, commit: true };
      } else if (this.until === Infinity) {
        await this.nextCommit();
      } else {
        return;
      }
    }
  }

  close(): void {
    this.isClosed = true;
    watchesOf(this.database).delete(this);
    for (const stop of this.listening) stop();
    this.closeSnapshot?.();
    this.closeRerun();
    this.wake?.();
  }

  private async *snapshot(): AsyncGenerator<ViewEvent, number> {
    const reader = await this.database.persevere(() =>
      this.database.read(
        (opened) => {
          this.checkOpen();
          for (const stage of this.compileIn(opened.catalog).stages)
            if (isAggregation(stage)) opened.transaction.snapshot.checkWhole(stage);
          return opened;
        },
        { names: [this.view.name] },
      ),
    );
    const { version, catalog, close } = reader;
    this.closeSnapshot = close;
    this.checkOpen();
    for await (const table of new Execution(reader).rows(viewPlan(this.compileIn(catalog))))
      yield { version, diff: 1, table };
    close();
    yield { version, commit: true };
    return version;
  }

  private async applyBatchAfter(version: number): Promise<Rerun> {
    const { catalog, clock } = this.database.context;
    const next = (): PastBatch => must(batchAfter(version, this.view, catalog), "the next batch");
    try {
      const isStale = version >= (this.rerun?.version ?? 0) && clock.now() - this.rerunOpenedMs > RENEWAL_MS;
      let rerun = !isStale && this.rerun?.canApply(next(), catalog) ? this.rerun : undefined;
      while (rerun?.view !== definitionIn(this.view, catalog)) rerun = await this.openRerun(version);
      await rerun.apply(next());
      return rerun;
    } catch (error) {
      this.closeRerun();
      throw error;
    }
  }

  private async openRerun(version: number): Promise<Rerun> {
    this.closeRerun();
    const rerun = await this.database.read(
      (reader) => {
        this.checkOpen();
        batchAfter(version, this.view, reader.catalog);
        return (this.rerun = new Rerun(reader, this.compileIn(reader.catalog).definition));
      },
      { names: [this.view.name] },
    );
    await rerun.startAt(version);
    this.rerunOpenedMs = this.database.context.clock.now();
    return rerun;
  }

  /** The view as a reader sees it, from which the next events will come. */
  private compileIn(catalog: Catalog): CompiledView {
    const compiled = compileView(definitionIn(this.view, catalog), catalog);
    this.fields = compiled.plan.fields;
    return compiled;
  }

  private closeRerun(): void {
    this.rerun?.close();
    this.rerun = undefined;
  }

  private async nextCommit(): Promise<void> {
    const { clock } = this.database.context;
    const { version } = this.database.context.catalog;
    const cancel = clock.after(IDLE_MS, () => this.closeRerun());
    while (!this.isClosed && this.database.context.catalog.version === version)
      await new Promise<void>((resolve) => (this.wake = resolve));
    cancel();
    // Other arrays' batches would put the timer off for ever.
    if (clock.now() - this.rerunOpenedMs > RENEWAL_MS) this.closeRerun();
  }

  private checkOpen(): void {
    if (this.isClosed) fail("unavailable", "the coordinator is stopping");
  }
}
