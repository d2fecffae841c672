/**
 * The way of a large batch of inserts into an array that has no views, or is empty. The coordinator checks each value,
 * as for any batch, but it neither routes, sorts nor looks up a row:
 *
 * 1. **Stage.** Blocks of rows go to the nodes in turn, in the bytes that came if those are packed.
 *    The coordinator keeps a sample of their positions.
 * 2. **Cut.** The sample says where the chunks' borders should be, so each chunk is cut once.
 * 3. **Deal.** Each node sends the rows of its blocks to their chunks' homes.
 * 4. **Store.** Each home finds the identities that are taken, sorts the other rows, and writes one run for each chunk.
 *
 * A keyed array does 2 to 4 twice: first for its key directory, which finds the conflicts, and then for its own rows.
 * A load of many times the nodes' memory goes through all four in several rounds.
 * Any views are then built in the same transaction. Nodes spill what does not fit their memory, and nothing is visible
 * before the one commit.
 */

import { packedFormOf } from "../../../shared/data/columns/deferred.ts";
import type { PackedTable } from "../../../shared/data/columns/encoding.ts";
import { bytesOf, sliceRows, type Table } from "../../../shared/data/columns/table.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry, HistoryRun } from "../../catalog/index.ts";
import { cacheBytesIn, mergeOwnRuns, stepBytesIn, type Transaction } from "../../storage/index.ts";
import { hasNothingToMaintain, recomputeViews } from "../../views/index.ts";
import type { Ingest } from "../convert/ingest.ts";
import { type Slice, withoutSkipped } from "../convert/slice.ts";
import type { ConflictingRows } from "./conflicting-rows.ts";
import { distribute, type Target } from "./distribute.ts";
import { Staged } from "./staged.ts";

/** A node is sent its next rows while it takes in one. */
const CALLS_AT_ONCE = 2;
/** Fewer rows are joined with the next before they are sent. */
const LEAST_SENT_ROWS = 8192;
/** Rows of this many times a node's cache are stored, and the load begins anew. More would make its groups too large. */
const MOST_STAGED_CACHES = 16;

export function suitsBulk(
  transaction: Transaction,
  { id, schema }: ArrayEntry,
  mode: BatchMode | undefined,
  first: Slice,
): boolean {
  // Where rows have no identity, `ignore` compares whole rows, which nodes do not do here.
  const onlyAdds = mode === "insert" || (mode === "ignore" && schema.identity.kind !== "duplicates");
  return first.isFull === true && onlyAdds && hasNothingToMaintain(transaction, id);
}

export class BulkLoad {
  private staged = new Staged();
  private hasStored = false;
  private readonly sending: Promise<void>[] = [];

  constructor(
    private readonly transaction: Transaction,
    private readonly ingest: Ingest,
    /** Whether a row whose identity is taken is passed over in silence. */
    private readonly ignoresConflicts: boolean,
    private readonly history: HistoryRun[] | undefined,
  ) {
    ingest.enoughRows = LEAST_SENT_ROWS;
  }

  async add(array: ArrayEntry, given: Slice): Promise<void> {
    const { transaction, staged } = this;
    const { table, origins } = withoutSkipped(given);
    const blockRows = Math.ceil(table.length / Math.ceil(bytesOf(table) / stepBytesIn(transaction.snapshot)));
    for (let from = 0; from < table.length; from += blockRows)
      await this.stage(array, sliceRows(table, from, from + blockRows), sliceRows(origins, from, from + blockRows));
    transaction.profile.stopwatch.lap("route");
    if (staged.bytes < MOST_STAGED_CACHES * cacheBytesIn(transaction.snapshot)) return;
    await this.store(array);
    await mergeOwnRuns(transaction, transaction.writes.touched.keys());
  }

  async finish(array: ArrayEntry): Promise<void> {
    await this.store(array);
    await recomputeViews(this.transaction, array.id);
  }

  private async stage(array: ArrayEntry, table: Table, origins: Table): Promise<void> {
    const { job, snapshot, writes } = this.transaction;
    const { dimensions, identity } = array.schema;
    if (dimensions.some(({ chunkLength }) => chunkLength !== null)) {
      const chunks = snapshot.chunksOf(array.id);
      writes.willChange(chunks);
      // The router refuses too many cells, and should do so before the whole file has come.
      snapshot.routerOf(chunks).meet(this.staged.meetCells(array, table));
    }

    const start = this.staged.rows;
    const { id, node } = this.staged.add(array, table, snapshot);
    const named = identity.kind === "duplicates" ? undefined : packedTableOf(origins);
    const sent = job.call(node, "stage", { block: id, start, rows: packedTableOf(table), origins: named });
    sent.catch(() => undefined);
    this.sending.push(sent);
    if (this.sending.length >= CALLS_AT_ONCE * job.nodeCount) await this.sending.shift();
  }

  /** Stores all that has been staged. */
  private async store(array: ArrayEntry): Promise<void> {
    const { transaction, staged, history } = this;
    const { snapshot } = transaction;
    const rank = array.schema.dimensions.length;
    const storeInto = async (target: Target, dropped?: ConflictingRows): Promise<ConflictingRows> => {
      const conflicting = await distribute(transaction, array, target, staged.blocks, dropped);
      if (!this.ignoresConflicts) conflicting.reject(array, this.ingest, this.hasStored);
      return conflicting;
    };

    await Promise.all(this.sending.splice(0));
    if (staged.rows === 0) return;
    let dropped: ConflictingRows | undefined;
    if (array.directory !== undefined) {
      const chunks = snapshot.chunksOf(array.directory);
      dropped = await storeInto({ into: "directory", chunks, forecast: staged.forecastOfDirectory(rank) });
    }
    const chunks = snapshot.chunksOf(array.id);
    await storeInto({ into: "array", chunks, forecast: staged.forecastOfArray(rank), history }, dropped);
    this.staged = new Staged();
    this.hasStored = true;
  }
}

function packedTableOf({ columns, length }: Table): PackedTable {
  return { columns: columns.map(packedFormOf), length };
}
