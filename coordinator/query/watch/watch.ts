import { entryOf } from "../../../shared/base/collections.ts";
import { ArrayViewError, fail, must } from "../../../shared/base/errors.ts";
import { checkLimit } from "../../../shared/base/limits.ts";
import type { Field } from "../../../shared/data/types.ts";
import type { ViewDefinition } from "../../catalog/index.ts";
import { checkBuilt, compileView, isAggregation, viewPlan } from "../../sql/index.ts";
import type { Database } from "../../storage/index.ts";
import { Execution } from "../execute.ts";
import { ChangeLog, type Cursor } from "./change-log.ts";
import type { ViewEvent } from "./change-source.ts";
import { arraysUnder, batchAfter, definitionIn } from "./sources.ts";

export interface WatchOptions {
  /** 0 begins with a snapshot. By default the latest version. */
  readonly since?: number;
  /** Whether to go on with the batches that are yet to come. */
  readonly follow?: boolean;
}

const CLOSED = new ArrayViewError("unavailable", "the coordinator is stopping");

const openWatches = new WeakMap<Database, Set<Watch>>();

/** Oldest first. */
export function watchesOf(database: Database): Set<Watch> {
  return entryOf(openWatches, database, () => new Set());
}

/** One client's reading of a view's changes. It must be closed. */
export class Watch {
  /** The fields of the latest event. A column may widen from one version to the next. */
  fields: readonly Field[];
  readonly since: number;
  private readonly view: ViewDefinition;
  /** The version of the last batch that it is to give. */
  private readonly until: number;
  private readonly stopListening: () => void;
  private place?: { readonly log: ChangeLog; readonly cursor: Cursor };
  private closeSnapshot?: () => void;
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
    const lastBatches = arraysUnder(this.view, catalog).map(({ history }) => history.at(-1)?.version ?? 0);
    this.until = follow ? Infinity : Math.max(0, ...lastBatches);
    if (this.since > catalog.version)
      fail("not_found", `there is no version ${since} yet; the latest is ${catalog.version}`);
    if (this.since > 0) batchAfter(this.since, this.view, catalog);
    const open = watchesOf(database);
    checkLimit(open.size + 1, "watchers", "the number of clients that watch views");
    open.add(this);
    this.stopListening = database.events.on("closing", () => this.close());
    if (this.since > 0) this.joinAfter(this.since);
  }

  async *events(): AsyncGenerator<ViewEvent> {
    let version = this.since > 0 ? this.since : yield* this.snapshot();
    while (version < this.until) {
      const { log, cursor } = must(this.place, "a follower's place");
      const { event, fields } = await log.next(cursor);
      if (event.version <= version) continue;
      this.fields = fields;
      if ("commit" in event) this.joinAfter((version = event.version));
      yield event;
    }
  }

  close(): void {
    this.isClosed = true;
    watchesOf(this.database).delete(this);
    this.stopListening();
    this.closeSnapshot?.();
    this.place?.log.leave(this.place.cursor, CLOSED);
  }

  /** Moves to an older watch's log if that has the changes after `version`, so one that has caught up shares the work again. */
  private joinAfter(version: number): void {
    const { database, view, place } = this;
    if (this.isClosed || version >= this.until) return;
    const logs = [...watchesOf(database)].flatMap((other) => other.place?.log ?? []);
    const log =
      logs.find((each) => each === place?.log || (each.view.id === view.id && each.covers(version))) ??
      new ChangeLog(database, view, version);
    if (log === place?.log) return;
    this.place = { log, cursor: log.join() };
    place?.log.leave(place.cursor);
  }

  private async *snapshot(): AsyncGenerator<ViewEvent, number> {
    const { reader, compiled } = await this.database.persevere(() =>
      this.database.read(
        (opened) => {
          if (this.isClosed) throw CLOSED;
          const view = compileView(definitionIn(this.view, opened.catalog), opened.catalog);
          for (const stage of view.stages) if (isAggregation(stage)) opened.transaction.snapshot.checkWhole(stage);
          // The batches that commit while the snapshot is read must be kept.
          this.joinAfter(opened.version);
          this.closeSnapshot = opened.close;
          return { reader: opened, compiled: view };
        },
        { names: [this.view.name] },
      ),
    );
    const { version, close } = reader;
    this.fields = compiled.plan.fields;
    for await (const table of new Execution(reader).rows(viewPlan(compiled))) yield { version, diff: 1, table };
    close();
    yield { version, commit: true };
    return version;
  }
}
