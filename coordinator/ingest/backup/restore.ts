/**
 * A restore is one transaction, so it is whole or leaves nothing, however it ends.
 *
 * The arrays and views are not in the catalog while they are filled. They live in the transaction, as a query's
 * stages do, and a draft catalog lets each view be bound to those before it.
 */

import { type BackupSummary, belongsToCluster, type Entry, type EntryOf } from "../../../formats/backup/entries.ts";
import { asArrayViewError, blaming, fail, messageOf, must } from "../../../shared/base/errors.ts";
import { columnsOfLayout } from "../../../shared/compute/layouts/layout.ts";
import { directorySchema } from "../../../shared/data/key-directory.ts";
import { type ArraySchema, fieldsOf, indexOfName } from "../../../shared/data/schema.ts";
import {
  type ArrayEntry,
  Catalog,
  type Change,
  headingOf,
  idsAndPlacesOf,
  type Read,
  SETTINGS,
  type ViewDefinition,
} from "../../catalog/index.ts";
import { feedsOf, planOf, rebindView } from "../../sql/index.ts";
import { checkCopies, type Database, type MemoryShare, seal, type Transaction } from "../../storage/index.ts";
import { beginStage, buildFrom, checkAllRows } from "../../views/index.ts";
import { finishUpgrade } from "../upgrade/finish.ts";
import { restatedViews } from "../upgrade/restate.ts";
import { blocksOf, loadRows } from "./load-rows.ts";

/** Fills an empty cluster from a backup's entries. */
export async function restore(database: Database, entries: AsyncGenerator<Entry>): Promise<BackupSummary> {
  let hasBegun = false;
  try {
    const summary = await database.write(async (transaction) => {
      // A second try would find the backup half read.
      if (hasBegun) fail("unavailable", "a node was lost during the restore; nothing was changed, so run it again");
      hasBegun = true;
      const { catalog, workspaces } = transaction.context;
      const [view] = catalog.plainViews.values();
      const taken = [...catalog.arrays.values()].find(({ name }) => name !== undefined) ?? view;
      if (taken)
        fail(
          "conflict",
          `a restore needs an empty cluster, and this one has the ${taken === view ? "view" : "array"} ${taken.name}`,
        );
      checkCopies(transaction.snapshot);
      return new Restoration(transaction, entries).run().catch((error) => {
        // An abort forgets only the arrays that got rows.
        workspaces.clear();
        throw error;
      });
    });
    await finishUpgrade(database).catch((error) => {
      const { code } = asArrayViewError(error);
      fail(code, `the backup is restored, but some views are not yet upgraded: ${messageOf(error)}`);
    });
    return summary;
  } finally {
    await entries.return(undefined);
  }
}

class Restoration {
  private readonly draft = new Catalog();
  private readonly changes: Change[] = [];
  /** An entry that was read, and proved not to be rows. */
  private held?: Entry;
  private latest?: ArrayEntry;
  private rows = 0;
  private format = 0;
  private readonly share: MemoryShare;

  constructor(
    private readonly transaction: Transaction,
    private readonly entries: AsyncIterator<Entry>,
  ) {
    this.share = transaction.context.memory.shareFor(transaction.job);
  }

  async run(): Promise<BackupSummary> {
    for (;;) {
      const entry = await this.next();
      if (entry.kind === "end") return this.finish(entry.summary);
      await this.apply(entry);
    }
  }

  private async next(): Promise<Entry> {
    // A slow sender must not keep the cluster from regrouping after a loss.
    const { job } = this.transaction;
    const entry = this.held ?? must<Entry>((await job.whileAlive(this.entries.next())).value, "the end of the backup");
    this.held = undefined;
    return entry;
  }

  private async apply(entry: Exclude<Entry, { kind: "end" }>): Promise<void> {
    switch (entry.kind) {
      case "start":
        this.format = entry.format;
        return;
      case "setting":
        return this.set(entry);
      case "array":
        return this.addArray(entry).catch(blaming(`in the backup's array ${entry.name}`));
      case "view":
        return this.addViews(entry);
      case "plainView": {
        const { kind, ...view } = entry;
        if (this.draft.find(view.name)) fail("bad_input", `in the backup's view ${view.name}: its name comes twice`);
        return this.record({ kind, name: view.name, view });
      }
      case "layout":
        return this.pin(entry);
      case "index":
        return this.addIndex(entry);
      case "batch": {
        const array = this.latest?.id ?? fail("bad_input", "the backup has a batch id before any array");
        return this.remember({
          kind: "batch",
          array,
          id: entry.id,
          batch: { hash: entry.hash, result: entry.result },
        });
      }
      case "source": {
        const array = this.latest?.id ?? fail("bad_input", "the backup has a source before any array");
        return this.remember({ ...entry, array });
      }
      case "rows":
        return fail("bad_input", "the backup has rows that follow no array");
    }
  }

  /** Batch ids and places go to the draft alone, which compresses the ids. `finish` records them from there. */
  private remember(change: Change): void {
    this.draft.apply({ version: 0, idFloor: 0, changes: [change] });
    this.share.require(this.draft.bytes, "the backup's list of batch ids");
  }

  private set({ name, value }: EntryOf<"setting">): void {
    if (belongsToCluster(name)) return;
    const [, allowed] =
      Object.entries(SETTINGS.shape).find(([known]) => known === name) ??
      fail("bad_input", `the backup has the setting ${name}, which this release lacks; upgrade arrayview`);
    const { data, error } = allowed.safeParse(value);
    if (error) fail("bad_input", `the backup's setting ${name} cannot be ${value}: ${error.issues[0].message}`);
    this.record({ kind: "setting", name, value: data });
    // The size of chunks, for one, should hold for the rows that follow.
    this.transaction.snapshot.settings = { ...this.transaction.snapshot.settings, [name]: data };
  }

  private async addArray({ name, schema }: EntryOf<"array">): Promise<void> {
    const { nextId } = this.transaction.job;
    if (this.draft.find(name)) fail("bad_input", "its name comes twice");
    const directory = schema.identity.kind === "key" ? this.define(nextId(), directorySchema(schema)).id : undefined;
    this.latest = this.define(nextId(), schema, name, directory);
    this.rows += await loadRows(this.transaction, this.latest, blocksOf(this.latest, this.followingRows()));
  }

  private async *followingRows(): AsyncGenerator<Uint8Array> {
    let entry = await this.next();
    for (; entry.kind === "rows"; entry = await this.next()) yield entry.arrow;
    this.held = entry;
  }

  /** Takes all the views at once, as what an upgrade makes of one depends on those that read it. */
  private async addViews(first: EntryOf<"view">): Promise<void> {
    const { draft } = this;
    const { nextId } = this.transaction.job;
    const views: ViewDefinition[] = [];
    let entry: Entry = first;
    for (; entry.kind === "view"; entry = await this.next()) views.push(this.listView(entry));
    this.held = entry;
    const restated = this.format === 1 ? restatedViews(draft, nextId).map(({ definition }) => definition) : views;
    for (const view of restated) await this.build(view).catch(blaming(`in the backup's view ${view.name}`));
  }

  /** Puts a view in the draft, as yet without stages. */
  private listView({ name, sql, dimensions, reads: named, freshnessMs }: EntryOf<"view">): ViewDefinition {
    const refuse = (why: string): never => fail("bad_input", `in the backup's view ${name}: ${why}`);
    if (this.draft.find(name)) refuse("its name comes twice");
    const reads = named.map(({ name, attributes }): Read => {
      const relation = this.draft.find(name) ?? refuse(`it reads ${name}, which does not come before it`);
      return relation.kind === "view" ? { id: relation.view.id } : { id: relation.array.id, attributes };
    });
    const view = { id: this.transaction.job.nextId(), name, sql, dimensions, reads, stages: [], since: 0 };
    this.draft.views.set(view.id, view);
    if (freshnessMs) this.record({ kind: "policy", id: view.id, policy: { kind: "freshness", ms: freshnessMs } });
    return view;
  }

  /** What an upgrade has yet to do for the view is done after the commit, where it can try a query and see it fail. */
  private async build(view: ViewDefinition): Promise<void> {
    const { transaction, draft } = this;
    const { definition, stages } = rebindView(view, view, draft, transaction.job.nextId);
    for (const stage of stages) {
      if (stage.kind === "materialisation") this.define(stage.id, stage.schema);
      else this.record({ kind: "aggregation", id: stage.id });
      if (view.upgrade === "build") continue;
      await beginStage(transaction, stage);
      for (const feed of feedsOf(stage)) await buildFrom(transaction, stage, feed);
    }
    if (!view.upgrade) await checkAllRows(transaction, stages);
    this.record({ kind: "view", view: definition });
  }

  private pin({ layout }: EntryOf<"layout">): void {
    const { id, schema, name } = this.latest ?? fail("bad_input", "the backup has a layout before any array");
    if (columnsOfLayout(layout).some((column) => column >= fieldsOf(schema).length))
      fail("bad_input", `the backup's layout of ${name} names a column that it lacks`);
    this.record({ kind: "layout", array: id, layout: { id: this.transaction.job.nextId(), layout, isPinned: true } });
  }

  private addIndex({ name, relation: on, column }: EntryOf<"index">): void {
    const { draft } = this;
    const relation = draft.find(on);
    const hasColumn = relation && indexOfName(planOf(relation, draft).fields, column) >= 0;
    // The upgrade has taken the column from its view.
    if (!hasColumn && relation?.kind === "view" && relation.view.upgrade === "build") return;
    if (!hasColumn)
      fail("bad_input", `the backup's index ${name} is on ${on} (${column}), which does not come before it`);
    if (indexOfName(draft.indexes, name) >= 0) fail("bad_input", `the backup's index ${name} comes twice`);
    const index = { id: this.transaction.job.nextId(), name, relation: headingOf(relation).id, column };
    this.record({ kind: "index", index });
  }

  private async finish(saved: BackupSummary): Promise<BackupSummary> {
    const { transaction, draft, rows } = this;
    const arrays = [...draft.arrays.values()].filter(({ name }) => name !== undefined).length;
    const views = draft.views.size + draft.plainViews.size;
    if (arrays !== saved.arrays || views !== saved.views || rows !== saved.rows)
      fail("bad_input", `the backup has ${arrays} arrays, ${views} views and ${rows} rows, but its end says otherwise`);
    await seal(transaction);

    const since = transaction.writes.makeVersion({ after: saved.version });
    for (const change of this.changes) transaction.writes.record(beginningAt(since, change));
    for (const array of draft.arrays.values())
      for (const change of idsAndPlacesOf(array)) transaction.writes.record(change);
    return { version: since, arrays, views, rows };
  }

  private define(id: number, schema: ArraySchema, name?: string, directory?: number): ArrayEntry {
    this.record({ kind: "array", array: { id, name, schema, directory, since: 0 } });
    this.transaction.writes.addArray(id, schema, []);
    return this.draft.array(id);
  }

  private record(change: Change): void {
    this.changes.push(change);
    this.draft.apply({ version: 0, idFloor: 0, changes: [change] });
  }
}

/** A backup holds no history, so nothing can be read at a version before the restore's. */
function beginningAt(since: number, change: Change): Change {
  if (change.kind === "array") return { ...change, array: { ...change.array, since } };
  return change.kind === "view" ? { ...change, view: { ...change.view, since } } : change;
}
