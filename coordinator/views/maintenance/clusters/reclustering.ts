/**
 * Keeps the clusters of `CLUSTER_MIN` current.
 *
 * A clustered materialisation holds each row with the number of its *component*, and the least entries there. No links are
 * stored. A change finds those around it by joining (`link-graph.ts`), sees what its losses have split (`split-search.ts`), and
 * works out the clusters that it leaves (`outcome.ts`). Only the rows whose least entries change are then written again.
 * With links between neighbouring ids:
 *
 *     rows        1 2 3 . 5 6        gain 4, which meets the components A and B
 *     component   A A A . B B        the cluster's least is 1, as in A, so it keeps that number
 *     least       1 1 1 . 5 5        B is read, and written again as A. A is not read, however large
 */
import { inGroups, upTo } from "../../../../shared/base/collections.ts";
import { must } from "../../../../shared/base/errors.ts";
import { KeyTable } from "../../../../shared/data/columns/key-table.ts";
import { allRows } from "../../../../shared/data/columns/rows.ts";
import {
  bytesOf,
  bytesPerRow,
  concatTables,
  coordinatesOf,
  firstColumns,
  numbersOf,
  type Table,
} from "../../../../shared/data/columns/table.ts";
import { fieldsOf } from "../../../../shared/data/schema.ts";
import { liveRowsOf } from "../../../catalog/index.ts";
import { type Delta, findRows, readFeed } from "../../../execution/index.ts";
import type { Clustering, Join, StageOf } from "../../../sql/index.ts";
import { type ChunkSet, makeRoom, stepBytesIn, type Transaction } from "../../../storage/index.ts";
import { checkMaterialisationLatitudes } from "../latitudes.ts";
import { deltaOf } from "../materialisation-delta.ts";
import { feedOfComponents, rowsOfComponents } from "./flood.ts";
import { Entries } from "./least.ts";
import { LinkGraph } from "./link-graph.ts";
import { type Flood, Outcome } from "./outcome.ts";
import { SplitSearch } from "./split-search.ts";

const ALL_EQUAL_ROWS = 2 ** 31 - 1;

export class Reclustering {
  private readonly chunks: ChunkSet;
  private readonly join: Join;

  /** `apply` stores a delta and carries it on, and `tidy` may merge runs. */
  constructor(
    private readonly transaction: Transaction,
    private readonly stage: StageOf<"materialisation">,
    private readonly clustering: Clustering,
    private readonly apply: (delta: Delta) => Promise<void>,
    private readonly tidy: () => Promise<void>,
  ) {
    this.chunks = transaction.snapshot.chunksOf(stage.id);
    this.join = { spec: clustering.join, arrays: [stage.id, stage.id], lead: 0 };
  }

  /** Gains and losses are handled together, so that moving a linking row does not split and rejoin its cluster. */
  async run(gained: Table | undefined, leaving: Table | undefined): Promise<void> {
    const { transaction, chunks, join, clustering } = this;
    const { component } = clustering;
    const lost = leaving && (await this.remove(leaving));
    const mayHaveSplit = new Set(lost ? numbersOf(lost, component) : []);
    const graph = new LinkGraph(transaction, join, component, gained?.length ?? 0, mayHaveSplit);
    if (gained) {
      checkMaterialisationLatitudes(gained, chunks, [this.stage]);
      await this.makeRoomFor(gained);
      await graph.probe(allRows(gained.length), gained);
    }
    if (lost) {
      const search = new SplitSearch(transaction, chunks, component, graph);
      await search.start(lost);
      await search.run();
    }
    const outcome = new Outcome(graph, new Entries(clustering, fieldsOf(chunks.schema)), component);
    const flood: Flood = (components, starts) => rowsOfComponents(transaction, join, component, components, starts);
    await outcome.findLeast(gained, lost, flood);
    outcome.number(transaction.job.nextId);
    transaction.profile.stopwatch.lap("join");
    await this.write(outcome, gained, flood);
    graph.release();
  }

  /** Returns the rows as they were stored. */
  private async remove(rows: Table): Promise<Table> {
    const delta = await deltaOf(
      this.transaction,
      this.chunks,
      undefined,
      firstColumns(rows, this.clustering.component),
    );
    await this.apply(delta);
    return must(delta.removed, "the rows that go").table;
  }

  /** Renumbered rows leave their components, so those beyond the first slice are found by a pass over the chunks. */
  private async write(outcome: Outcome, gained: Table | undefined, flood: Flood): Promise<void> {
    const { transaction, chunks, clustering } = this;
    const { renumbered } = outcome;
    const first =
      renumbered.size > 0 ? await this.firstSliceOf(flood(renumbered, outcome.rowsIn(renumbered))) : undefined;
    const stale = (first?.tables ?? []).concat(outcome.changedRows(renumbered) ?? []);
    await this.rewrite(outcome, stale, gained && outcome.labelled(gained));
    if (!first?.isFull) return;

    const feed = feedOfComponents(chunks, clustering.component, renumbered);
    for (const group of [...inGroups(chunks.all(), transaction.snapshot.settings["batch.slice_rows"], liveRowsOf)]) {
      const ids = new Set(group.map(({ id }) => id));
      for (let hasMore = true; hasMore; ) {
        const slice = await this.firstSliceOf(readFeed(transaction, feed, chunks.width, (id) => ids.has(id)));
        await this.rewrite(outcome, slice.tables, undefined);
        if (slice.tables.length > 0) await this.tidy();
        hasMore = slice.isFull;
      }
    }
  }

  private async firstSliceOf(all: AsyncIterable<Table>): Promise<{ tables: Table[]; isFull: boolean }> {
    const { snapshot } = this.transaction;
    const tables: Table[] = [];
    let [rows, bytes] = [0, 0];
    for await (const table of all) {
      tables.push(table);
      [rows, bytes] = [rows + table.length, bytes + bytesOf(table)];
      if (rows >= snapshot.settings["batch.slice_rows"] || bytes >= stepBytesIn(snapshot))
        return { tables, isFull: true };
    }
    return { tables, isFull: false };
  }

  /** Adds the `fresh` rows, and relabels all the stored rows that equal one of the `stale` ones. */
  private async rewrite(outcome: Outcome, stale: readonly Table[], fresh: Table | undefined): Promise<void> {
    const { transaction, chunks } = this;
    if (stale.length === 0) return fresh && this.apply({ chunks, inserted: fresh });
    const distinct = new KeyTable();
    distinct.intern(concatTables(stale));
    const compared = upTo(chunks.width).slice(chunks.runOrder.rank);
    const wanted = new Int32Array(distinct.size).fill(ALL_EQUAL_ROWS);
    const removed = must(await findRows(transaction, chunks, distinct.keys, compared, wanted), "a cluster's rows");
    transaction.profile.viewRowsUpdated += 2 * removed.table.length;
    await this.apply({
      chunks,
      inserted: concatTables([outcome.relabelled(removed.table)].concat(fresh ?? [])),
      removed,
    });
  }

  private makeRoomFor(rows: Table): Promise<void> {
    const { transaction, chunks } = this;
    return makeRoom(transaction, chunks, coordinatesOf(rows, chunks.runOrder.rank), bytesPerRow(rows));
  }
}
