import { sumOf } from "../../../shared/base/collections.ts";
import { fail, must } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { netChanges } from "../../../shared/data/columns/net-changes.ts";
import { bytesOf, type Table } from "../../../shared/data/columns/table.ts";
import type { Field } from "../../../shared/data/types.ts";
import type { CommitMark } from "../../../shared/wire/protocol/api.ts";
import type { Sign } from "../../../shared/wire/protocol/messages.ts";
import { countAfter, type ViewDefinition } from "../../catalog/index.ts";
import { compileView } from "../../sql/index.ts";
import type { Database, Following, TappedChanges } from "../../storage/index.ts";
import { MOST_TAPPED_BYTES } from "../../views/index.ts";
import { Rerun } from "./rerun.ts";
import { arraysUnder, batchAfter, definitionIn, type PastBatch } from "./sources.ts";

/** Some rows that a version added or took away, or the end of that version. */
export type ViewEvent = { readonly version: number; readonly diff: Sign; readonly table: Table } | CommitMark;

/**
 * A rerun keeps the nodes from freeing its arrays' garbage, so it is given up when batches pause, and renewed from time
 * to time.
 */
const IDLE_MS = 5000;
const RENEWAL_MS = 30_000;

/**
 * Gives a view's changes, batch by batch, as those commit: as the batch has tapped them, or else from a rerun. It must
 * be closed.
 */
export class ChangeSource {
  /** The fields of the latest event. A column may widen from one version to the next. */
  fields: readonly Field[] = [];
  private readonly following: Following & { arrays: readonly number[]; heldAfter: number };
  /** Oldest first. */
  private readonly tapped: TappedChanges[] = [];
  private tappedBytes = 0;
  private readonly stopListening: () => void;
  private rerun?: Rerun;
  private rerunOpenedMs = 0;
  private wake?: () => void;
  private isClosed = false;

  constructor(
    private readonly database: Database,
    private readonly view: ViewDefinition,
  ) {
    this.following = { view: view.id, arrays: [], heldAfter: Infinity, take: (changes) => this.keep(changes) };
    database.context.followings.add(this.following);
    this.stopListening = database.events.on("committed", () => this.wake?.());
  }

  async *eventsAfter(since: number): AsyncGenerator<ViewEvent> {
    for (let version = since; !this.isClosed; ) {
      this.holdAfter(version);
      const { catalog } = this.database.context;
      const next = batchAfter(version, this.view, catalog);
      if (!next) {
        await this.nextCommit();
        continue;
      }
      const [{ array, entry }] = next.entries;
      const mark = { version: next.version, commit: true, array: catalog.array(array).name, ...entry.counts } as const;
      const changesOf = await this.changesIn(next.version, version);
      version = next.version;
      for (const diff of [-1, 1] as const) for await (const table of changesOf(diff)) yield { version, diff, table };
      yield mark;
    }
  }

  /** Neither holds the history nor has batches tap the view, until the next version is begun. */
  letGo(): void {
    this.following.arrays = [];
  }

  close(): void {
    this.isClosed = true;
    this.database.context.followings.delete(this.following);
    this.stopListening();
    this.closeRerun();
    this.wake?.();
  }

  /** Holds the batches after `version`, unless they are more than a follower may be behind. */
  private holdAfter(version: number): void {
    const arrays = arraysUnder(this.view, this.database.context.catalog);
    const later = arrays.flatMap(({ history }) => history.slice(history.length - countAfter(history, version)));
    const bytes = sumOf(later, ({ runs }) => sumOf(runs, (run) => run.bytes));
    this.following.arrays = arrays.map(({ id }) => id);
    this.following.heldAfter = bytes > LIMITS.backlogBytes ? Infinity : version;
  }

  /** Keeps the latest changes, so that a rerun that is catching up soon reaches them. All sources share the room. */
  private keep(changes: TappedChanges): void {
    this.tapped.push(changes);
    this.tappedBytes += bytesIn(changes);
    const mostBytes = (2 * MOST_TAPPED_BYTES) / this.database.context.followings.size;
    while (this.tapped.length > 1 && this.tappedBytes > mostBytes) this.shiftTapped();
  }

  private shiftTapped(): TappedChanges {
    const changes = must(this.tapped.shift(), "tapped changes");
    this.tappedBytes -= bytesIn(changes);
    return changes;
  }

  /** The net change of the batch that made `version`, which is the first after `before`. */
  private async changesIn(version: number, before: number): Promise<(diff: Sign) => AsyncIterable<Table> | Table[]> {
    const { database, tapped } = this;
    while (tapped.length > 0 && tapped[0].version < version) this.shiftTapped();
    if (tapped.at(0)?.version !== version) {
      const rerun = await database.persevere(() => this.applyBatchAfter(before));
      return (diff) => rerun.changes(diff);
    }
    this.closeRerun();
    const changes = this.shiftTapped();
    this.fields = changes.fields;
    const { lost, gained } = await database.context.rota.run(netChanges(changes));
    return (diff) => (diff === 1 ? gained : lost);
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

/** Even changes with no rows count, which bounds their number. */
function bytesIn({ lost, gained }: TappedChanges): number {
  return 1024 + sumOf([...lost, ...gained], bytesOf);
}
