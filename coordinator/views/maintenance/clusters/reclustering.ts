/**
 * Keeps the clusters of `CLUSTER_MIN` current.
 *
 * A clustered materialisation holds each row with the number of its *component*, and the least entries there. No links are
 * stored. A change finds those around it by joining (`survey.ts`), sees what its losses have split (`wounds.ts`), and
 * works out the clusters that it leaves (`outcome.ts`). Only the rows whose least entries change are then written again.
 * With links between neighbouring ids:
 *
 *     rows        1 2 3 . 5 6        gain 4, which meets the components A and B
 *     component   A A A . B B        the cluster's least is 1, as in A, so it keeps that number
 *     least       1 1 1 . 5 5        B is read, and written again as A. A is not read, however large
 */
import { upTo } from "../../../../shared/base/collections.ts";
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
import { type Delta, findRows } from "../../../execution/index.ts";
import type { Clustering, Join, StageOf } from "../../../sql/index.ts";
import { type ChunkSet, makeRoom, stepBytesIn, type Transaction } from "../../../storage/index.ts";
import { checkMaterialisationLatitudes } from "../latitudes.ts";
import { deltaOf } from "../materialisation-delta.ts";
import { rowsOfComponents } from "./flood.ts";
import { Entries } from "./least.ts";
import { type Flood, Outcome } from "./outcome.ts";
import { Survey } from "./survey.ts";
import { Wounds } from "./wounds.ts";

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

  /** Both are taken together, so a bridge that only moves a little splits nothing. */
  async run(gained: Table | undefined, leaving: Table | undefined): Promise<void> {
    const { transaction, chunks, join, clustering } = this;
    const { component } = clustering;
    const lost = leaving && (await this.remove(leaving));
    const wounded = new Set(lost ? numbersOf(lost, component) : []);
    const survey = new Survey(transaction, join, component, gained?.length ?? 0, wounded);
    if (gained) {
      checkMaterialisationLatitudes(gained, chunks, [this.stage]);
      await this.makeRoomFor(gained);
      await survey.probe(allRows(gained.length), gained);
    }
    if (lost) {
      const wounds = new Wounds(transaction, chunks, component, survey);
      await wounds.inflict(lost);
      await wounds.heal();
    }
    const outcome = new Outcome(survey, new Entries(clustering, fieldsOf(chunks.schema)), component);
    const flood: Flood = (components, starts) => rowsOfComponents(transaction, join, component, components, starts);
    await outcome.findLeast(gained, lost, flood);
    outcome.number(transaction.job.nextId);
    transaction.profile.stopwatch.lap("join");
    await this.write(outcome, gained, flood);
    survey.release();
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

  /** Renumbered rows leave their components, so each slice of them is found by looking for those again. */
  private async write(outcome: Outcome, gained: Table | undefined, flood: Flood): Promise<void> {
    const { renumbered } = outcome;
    let known = outcome.changedRows(renumbered);
    let fresh = gained && outcome.labelled(gained);
    let starts = renumbered.size > 0 ? outcome.rowsIn(renumbered) : undefined;
    for (let hasMore = true; hasMore; known = fresh = starts = undefined) {
      const slice =
        renumbered.size > 0 ? await this.firstSliceOf(flood(renumbered, starts)) : { tables: [], isFull: false };
      await this.rewrite(outcome, slice.tables.concat(known ?? []), fresh);
      hasMore = slice.isFull;
      if (hasMore) await this.tidy();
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
