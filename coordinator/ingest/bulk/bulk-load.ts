/**
 * The way of a large batch. The coordinator checks each value, as for any batch, but it neither routes, sorts nor looks
 * up a row:
 *
 * 1. **Stage.** Blocks of rows go to the nodes in turn, in the bytes that came if those are packed.
 *    The coordinator keeps a sample of their positions.
 * 2. **Cut.** The sample says where the chunks' borders should be, so each chunk is cut once.
 * 3. **Deal.** Each node sends the rows of its blocks to their chunks' homes.
 * 4. **Store.** Each home plays its rows against the stored ones, and writes runs of those that go and those that come.
 * 5. **Maintain.** The runs join their chunks a slice at a time, and the views follow as they do for any batch.
 *
 * A keyed array does 2 to 5 three times. Its key directory finds which of the batch's rows stand, and where the rows lie
 * that they replace or delete. Then the array loses the one kind, and gains the other.
 * A load of many times the nodes' memory goes through 2 to 5 in several rounds.
 * Nodes spill what does not fit their memory, and nothing is visible before the one commit.
 */

import { numberColumn } from "../../../shared/data/columns/column.ts";
import { packedTableOf } from "../../../shared/data/columns/encoding.ts";
import { allRows } from "../../../shared/data/columns/rows.ts";
import { bytesOf, sliceRows, type Table, takeRows } from "../../../shared/data/columns/table.ts";
import { Op } from "../../../shared/data/net-effect.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { cacheBytesIn, type HistoryRecord, stepBytesIn, type Transaction } from "../../storage/index.ts";
import type { Ingest } from "../convert/ingest.ts";
import { type Slice, withoutSkipped } from "../convert/slice.ts";
import { CALLS_AT_ONCE } from "./distribute.ts";
import { Staged } from "./staged.ts";
import { Storing } from "./storing.ts";

/** Fewer rows are joined with the next before they are sent. */
const LEAST_SENT_ROWS = 8192;
/** Rows of this many times a node's cache make one round. More would make its groups too large. */
const MOST_STAGED_CACHES = 16;

export class BulkLoad {
  private staged = new Staged();
  private readonly rounds = [this.staged];
  private readonly sending: Promise<void>[] = [];

  constructor(
    /** The nodes hold the staged rows for as long as this transaction's job lasts. It needs no turn. */
    private readonly staging: Transaction,
    private readonly ingest: Ingest,
    private readonly mode: BatchMode | undefined,
  ) {
    ingest.enoughRows = LEAST_SENT_ROWS;
  }

  async add(array: ArrayEntry, given: Slice): Promise<void> {
    const { snapshot, profile } = this.staging;
    if (this.staged.bytes >= MOST_STAGED_CACHES * cacheBytesIn(snapshot))
      this.rounds.push((this.staged = new Staged()));
    const { table, ops, origins } = withoutSkipped(given);
    const blockRows = Math.ceil(table.length / Math.ceil(bytesOf(table) / stepBytesIn(snapshot)));
    for (let from = 0, to = blockRows; from < table.length; from = to, to += blockRows)
      await this.stage(array, sliceRows(table, from, to), ops.subarray(from, to), sliceRows(origins, from, to));
    profile.stopwatch.lap("route");
  }

  async flush(): Promise<void> {
    await Promise.all(this.sending.splice(0));
  }

  /** Stores all that has been staged. */
  async store(transaction: Transaction, array: ArrayEntry, history: HistoryRecord | undefined): Promise<void> {
    await this.flush();
    for (const [round, staged] of this.rounds.filter(({ rows }) => rows > 0).entries()) {
      const storing = new Storing(transaction, array, staged, this.staging.job.id, history, (conflicting) =>
        conflicting.reject(array, this.ingest, round > 0),
      );
      await storing.run(this.isPlayed(array));
    }
  }

  private async stage(array: ArrayEntry, table: Table, ops: Uint8Array, origins: Table): Promise<void> {
    const { job, snapshot, writes } = this.staging;
    const isArriving = (row: number): boolean => ops[row] !== Op.DELETE;
    const arriving = ops.includes(Op.DELETE) ? takeRows(table, allRows(ops.length).filter(isArriving)) : table;
    if (array.schema.dimensions.some(({ chunkLength }) => chunkLength !== null)) {
      const chunks = snapshot.chunksOf(array.id);
      writes.willChange(chunks);
      // The router refuses too many cells, and should do so before the whole file has come.
      snapshot.routerOf(chunks).meet(this.staged.meetCells(array, arriving));
    }

    const start = this.staged.rows;
    const { id, node } = this.staged.add(array, table, arriving, snapshot);
    const tags = this.isPlayed(array)
      ? packedTableOf({ ...origins, columns: [numberColumn(new Float64Array(ops)), ...origins.columns] })
      : undefined;
    const sent = job.call(node, "stage", { block: id, start, rows: packedTableOf(table), tags });
    sent.catch(() => undefined);
    this.sending.push(sent);
    if (this.sending.length >= CALLS_AT_ONCE * job.nodeCount) await this.sending.shift();
  }

  /** Whether what a row does depends on the others. */
  private isPlayed({ schema }: ArrayEntry): boolean {
    return schema.identity.kind !== "duplicates" || this.mode !== "insert";
  }
}
