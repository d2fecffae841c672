import { fail, must } from "../../../shared/base/errors.ts";
import type { Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import type { ViewDefinition } from "../../catalog/index.ts";
import { compileView } from "../../sql/index.ts";
import type { Database } from "../../storage/index.ts";
import { Rerun } from "./rerun.ts";
import { batchAfter, definitionIn, type PastBatch } from "./sources.ts";

/** Some rows that a version added or took away, or the end of that version. */
export type ViewEvent = { readonly version: number } & (
  | { readonly diff: Sign; readonly table: Table }
  | { readonly commit: true }
);

/**
 * A rerun keeps the nodes from freeing its arrays' garbage, so it is given up when batches pause, and renewed from time
 * to time.
 */
const IDLE_MS = 5000;
const RENEWAL_MS = 30_000;

/** Works out a view's changes, batch by batch, as those commit. It must be closed. */
export class ChangeSource {
  /** The fields of the latest event. A column may widen from one version to the next. */
  fields: readonly Field[] = [];
  private readonly stopListening: () => void;
  private rerun?: Rerun;
  private rerunOpenedMs = 0;
  private wake?: () => void;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly view: ViewDefinition,
  ) {
    this.stopListening = database.events.on("committed", () => this.wake?.());
  }

  async *eventsAfter(since: number): AsyncGenerator<ViewEvent> {
    for (let version = since; !this.isClosed; ) {
      const next = batchAfter(version, this.view, this.database.context.catalog)?.version;
      if (next === undefined) {
        await this.nextCommit();
        continue;
      }
      const rerun = await this.database.persevere(() => this.applyBatchAfter(version));
      version = next;
      for (const diff of [-1, 1] as const)
        for await (const table of rerun.changes(diff)) yield { version, diff, table };
      yield { version, commit: true };
    }
  }

  close(): void {
    this.isClosed = true;
    this.stopListening();
    this.closeRerun();
    this.wake?.();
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
        if (this.isClosed) fail("unavailable", "the view has no follower left");
        batchAfter(version, this.view, reader.catalog);
        const { definition, plan } = compileView(definitionIn(this.view, reader.catalog), reader.catalog);
        this.fields = plan.fields;
        return (this.rerun = new Rerun(reader, definition));
      },
      { names: [this.view.name] },
    );
    await rerun.startAt(version);
    this.rerunOpenedMs = this.database.context.clock.now();
    return rerun;
  }

  private closeRerun(): void {
    this.rerun?.close();
    this.rerun = undefined;
  }

  private async nextCommit(): Promise<void> {
    const { clock, catalog } = this.database.context;
    const { version } = catalog;
    const cancel = clock.after(IDLE_MS, () => this.closeRerun());
    while (!this.isClosed && catalog.version === version) await new Promise<void>((resolve) => (this.wake = resolve));
    cancel();
    // Other arrays' batches would put the timer off for ever.
    if (clock.now() - this.rerunOpenedMs > RENEWAL_MS) this.closeRerun();
  }
}
