import type { Table } from "../../shared/columns/table.ts";
import { fail, must } from "../../shared/errors.ts";
import { checkLimit } from "../../shared/limits.ts";
import type { Sign } from "../../shared/protocol/messages.ts";
import type { Field } from "../../shared/values/types.ts";
import type { ViewDefinition } from "../catalog/model.ts";
import type { Database } from "../database.ts";
import { isFold } from "../dataflow/stages.ts";
import { Execution } from "../query/execute.ts";
import { compileView } from "../sql/compile-view.ts";
import { viewPlan } from "../sql/plan.ts";
import { Replay } from "./replay.ts";
import { batchAfter, checkExists, type PastBatch } from "./sources.ts";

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

/** A replay keeps the nodes from freeing anything, so it is given up when batches pause, and renewed from time to time. */
const IDLE_MS = 5000;
const RENEWAL_MS = 30_000;

/** One client's reading of a view's changes. It must be closed. */
export class Watch {
  readonly fields: readonly Field[];
  readonly since: number;
  private readonly view: ViewDefinition;
  private readonly until: number;
  private replay?: Replay;
  private replayOpenedMs = 0;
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
    this.view = relation.view;
    this.fields = compileView(this.view, catalog).plan.fields;
    this.since = since ?? catalog.version;
    this.until = follow ? Infinity : catalog.version;
    if (this.since > catalog.version)
      fail("not_found", `there is no version ${since} yet; the latest is ${catalog.version}`);
    if (this.since > 0) batchAfter(this.since, this.view, catalog);
    checkLimit(database.watchers.size + 1, "watchers", "the number of clients that watch views");
    database.watchers.add(this);
  }

  async *events(): AsyncGenerator<ViewEvent> {
    const { catalog } = this.database.context;
    let version = this.since > 0 ? this.since : yield* this.snapshot();
    while (version < this.until) {
      this.checkOpen();
      const next = batchAfter(version, this.view, catalog)?.version;
      if (next !== undefined && next <= this.until) {
        const replay = await this.database.persevere(() => this.applyBatchAfter(version));
        version = next;
        for (const diff of [-1, 1] as const)
          for await (const table of replay.changes(diff)) yield { version, diff, table };
        yield { version, commit: true };
      } else if (this.until === Infinity) {
        await this.nextCommit();
      } else {
        return;
      }
    }
  }

  /** Hears of each commit. */
  notify(): void {
    this.wake?.();
  }

  close(): void {
    this.isClosed = true;
    this.database.watchers.delete(this);
    this.closeSnapshot?.();
    this.closeReplay();
    this.notify();
  }

  private async *snapshot(): AsyncGenerator<ViewEvent, number> {
    const reader = await this.database.persevere(() =>
      this.database.read((opened) => {
        this.checkOpen();
        checkExists(this.view, opened.catalog);
        for (const stage of compileView(this.view, opened.catalog).stages)
          if (isFold(stage)) opened.scratch.checkWhole(stage);
        return opened;
      }),
    );
    const { version, catalog, close } = reader;
    this.closeSnapshot = close;
    this.checkOpen();
    for await (const table of new Execution(reader).rows(viewPlan(compileView(this.view, catalog))))
      yield { version, diff: 1, table };
    close();
    yield { version, commit: true };
    return version;
  }

  private async applyBatchAfter(version: number): Promise<Replay> {
    const { catalog, clock } = this.database.context;
    const next = (): PastBatch => must(batchAfter(version, this.view, catalog), "the next batch");
    try {
      const isStale = version >= (this.replay?.version ?? 0) && clock.now() - this.replayOpenedMs > RENEWAL_MS;
      const replay = !isStale && this.replay?.canApply(next(), catalog) ? this.replay : await this.openReplay(version);
      await replay.apply(next());
      return replay;
    } catch (error) {
      this.closeReplay();
      throw error;
    }
  }

  private async openReplay(version: number): Promise<Replay> {
    this.closeReplay();
    const replay = await this.database.read((reader) => {
      this.checkOpen();
      batchAfter(version, this.view, reader.catalog);
      return (this.replay = new Replay(reader, this.view));
    });
    await replay.startAt(version);
    this.replayOpenedMs = this.database.context.clock.now();
    return replay;
  }

  private closeReplay(): void {
    this.replay?.close();
    this.replay = undefined;
  }

  private async nextCommit(): Promise<void> {
    const { clock } = this.database.context;
    const { version } = this.database.context.catalog;
    const cancel = clock.after(IDLE_MS, () => this.closeReplay());
    while (!this.isClosed && this.database.context.catalog.version === version)
      await new Promise<void>((resolve) => (this.wake = resolve));
    cancel();
    // Other arrays' batches would put the timer off for ever.
    if (clock.now() - this.replayOpenedMs > RENEWAL_MS) this.closeReplay();
  }

  private checkOpen(): void {
    if (this.isClosed) fail("unavailable", "the coordinator is stopping");
  }
}
