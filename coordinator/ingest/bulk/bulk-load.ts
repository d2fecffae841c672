/**
 * The way of a large batch of inserts into an array that has no views, or is empty. The coordinator checks each value, as for any
 * batch, but it neither routes, sorts nor looks up a row:
 *
 * 1. **Stage.** Blocks of rows go to the nodes in turn, as they come. The coordinator keeps a sample of their positions.
 * 2. **Cut.** The sample says where the chunks' borders should be, so each chunk is cut once.
 * 3. **Deal.** Each node sends the rows of its blocks to their chunks' homes.
 * 4. **Store.** Each home finds the identities that are taken, sorts the other rows, and writes one run for each chunk.
 *
 * A keyed array does 2 to 4 twice: first for its key directory, which finds the conflicts, and then for its own rows.
 * Any views are then built in the same transaction. Nodes spill what does not fit their memory, and nothing is visible
 * before the one commit.
 */

import { upTo } from "../../../shared/base/collections.ts";
import { asNumbers, concatColumns, counting, numberColumn, takeNumbers } from "../../../shared/data/columns/column.ts";
import { decodeTable, encodeTable } from "../../../shared/data/columns/encoding.ts";
import { RowList } from "../../../shared/data/columns/rows.ts";
import {
  bytesOf,
  bytesPerRow,
  coordinatesOf,
  firstColumns,
  numbersOf,
  pickColumns,
  sliceRows,
  type Table,
} from "../../../shared/data/columns/table.ts";
import { directoryRows } from "../../../shared/data/key-directory.ts";
import type { BatchMode } from "../../../shared/wire/protocol/api.ts";
import { type Conflicts, DESCRIBED_CONFLICTS } from "../../../shared/wire/protocol/bulk.ts";
import type { ArrayEntry, HistoryRun } from "../../catalog/index.ts";
import { mergeOwnRuns, type Router, stepBytesIn, type Transaction, wholeBytesIn } from "../../storage/index.ts";
import { hasNothingToMaintain, recomputeViews } from "../../views/index.ts";
import { conflictOf } from "../convert/conflict.ts";
import type { Ingest } from "../convert/ingest.ts";
import { type Origin, type Slice, withoutSkipped } from "../convert/slice.ts";
import { type Block, distribute } from "./distribute.ts";
import { MOST_GROUPS } from "./groups.ts";
import { Sample } from "./sample.ts";

/** A node is sent its next block while it takes in one. */
const BLOCKS_AT_ONCE = 2;
/** A small block is dealt within the processor's cache. Each makes a packet for each group, so they grow with the load. */
const [LEAST_BLOCK_ROWS, BLOCK_SHARE] = [32_768, 1 / 128];
const NOTHING_DROPPED = new Float64Array(0);

export function suitsBulk(
  transaction: Transaction,
  { id }: ArrayEntry,
  mode: BatchMode | undefined,
  first: Slice,
): boolean {
  return first.isFull === true && (mode === "insert" || mode === "ignore") && hasNothingToMaintain(transaction, id);
}

export class BulkLoad {
  private blocks: Block[] = [];
  private sample = new Sample();
  private newCells: Float64Array[][] = [];
  private rows = 0;
  private bytes = 0;
  /** What their entries in the key directory take. */
  private entryBytes = 0;
  private ordinal = 0;
  private hasStored = false;
  private readonly sending: Promise<void>[] = [];

  constructor(
    private readonly transaction: Transaction,
    private readonly ingest: Ingest,
    /** Whether a row whose identity is taken is passed over in silence. */
    private readonly ignoresConflicts: boolean,
    private readonly history: HistoryRun[] | undefined,
  ) {}

  async add(array: ArrayEntry, given: Slice): Promise<void> {
    const { snapshot, profile } = this.transaction;
    const { table, origins } = withoutSkipped(given);
    const bytes = bytesOf(table);
    const blockRows = Math.ceil(table.length / Math.ceil(bytes / stepBytesIn(snapshot)));
    for (let from = 0; from < table.length; from += blockRows)
      await this.stage(array, sliceRows(table, from, from + blockRows), sliceRows(origins, from, from + blockRows));
    this.rows += table.length;
    this.bytes += bytes;
    this.ingest.enoughRows = Math.max(LEAST_BLOCK_ROWS, BLOCK_SHARE * this.rows);
    profile.stopwatch.lap("route");
    if (this.bytes < (MOST_GROUPS * wholeBytesIn(snapshot)) / 2) return;
    // More would make groups too large for a node, so these rows are stored, and the load begins anew.
    await this.store(array);
    await mergeOwnRuns(this.transaction, this.transaction.writes.touched.keys());
  }

  async finish(array: ArrayEntry): Promise<void> {
    await this.store(array);
    await recomputeViews(this.transaction, array.id);
  }

  /** Stores all that has been added. */
  private async store(array: ArrayEntry): Promise<void> {
    const { transaction, blocks, history, rows } = this;
    const { snapshot } = transaction;
    await Promise.all(this.sending.splice(0));
    if (rows === 0) return;
    const rank = array.schema.dimensions.length;
    const sampled = coordinatesOf(this.sample.rows, rank + Number(array.directory !== undefined));
    const { weight } = this.sample;

    let dropped: Float64Array = NOTHING_DROPPED;
    if (array.directory !== undefined) {
      const chunks = snapshot.chunksOf(array.directory);
      const forecast = { rows, rowBytes: this.entryBytes / rows, sample: sampled.slice(rank), weight, newCells: [] };
      dropped = this.reject(
        array,
        await distribute(transaction, array, { into: "directory", chunks, forecast }, blocks, dropped),
      );
    }
    const forecast = {
      rows,
      rowBytes: this.bytes / rows,
      sample: sampled.slice(0, rank),
      weight,
      newCells: this.newCells,
    };
    const target = { into: "array", chunks: snapshot.chunksOf(array.id), forecast, history } as const;
    this.reject(array, await distribute(transaction, array, target, blocks, dropped));
    [this.blocks, this.sample, this.newCells, this.rows, this.bytes, this.entryBytes] = [[], new Sample(), [], 0, 0, 0];
    this.hasStored = true;
  }

  private async stage({ id, schema, directory }: ArrayEntry, table: Table, origins: Table): Promise<void> {
    const { job, snapshot, writes } = this.transaction;
    const { length } = table;
    const rank = schema.dimensions.length;
    this.sample.add(table, (picked) => {
      if (directory === undefined) return firstColumns(picked, rank);
      const entries = directoryRows(schema, picked);
      this.entryBytes += length * bytesPerRow(entries);
      return { columns: [...picked.columns.slice(0, rank), entries.columns[0]], length: picked.length };
    });
    if (schema.dimensions.some(({ chunkLength }) => chunkLength !== null)) {
      const chunks = snapshot.chunksOf(id);
      writes.willChange(chunks);
      this.meetCells(snapshot.routerOf(chunks), coordinatesOf(table, rank));
    }

    const block = {
      id: this.blocks.length,
      node: this.blocks.length % job.nodeCount,
      start: this.ordinal,
      end: (this.ordinal += length),
    };
    this.blocks.push(block);
    const columns = [numberColumn(counting(block.start, length)), ...origins.columns];
    const named = schema.identity.kind === "duplicates" ? undefined : encodeTable({ columns, length });
    const sent = job.call(block.node, "stage", { block: block.id, rows: encodeTable(table), origins: named });
    sent.catch(() => undefined);
    this.sending.push(sent);
    if (this.sending.length >= BLOCKS_AT_ONCE * job.nodeCount) await this.sending.shift();
  }

  /** Nodes can route rows only in cells that the coordinator knows. */
  private meetCells(router: Router, coordinates: readonly Float64Array[]): void {
    const known = router.cellCount;
    const cells = router.meet(coordinates);
    const firsts = new RowList();
    for (let row = 0; row < cells.length; row++) if (cells[row] === known + firsts.length) firsts.push(row);
    if (firsts.length > 0) this.newCells.push(coordinates.map((values) => takeNumbers(values, firsts.rows)));
  }

  /** Rejects the conflicting rows in the order of the batch. Returns their ordinals, in rising order. */
  private reject(array: ArrayEntry, conflicts: readonly Conflicts[]): Float64Array {
    const { ingest } = this;
    const ordinals =
      conflicts.length > 0
        ? asNumbers(concatColumns(conflicts.map((each) => numberColumn(each.ordinals))))
            .values.slice()
            .sort()
        : NOTHING_DROPPED;
    if (this.ignoresConflicts || ordinals.length === 0) return ordinals;
    const lastDescribed = ordinals[Math.min(ordinals.length, DESCRIBED_CONFLICTS) - 1];
    const described = conflicts.flatMap((each) => {
      if (each.ordinals[0] > lastDescribed) return [];
      const [identities, origins, firsts] = [each.identities, each.origins, each.firsts].map((bytes) =>
        decodeTable(bytes),
      );
      const originIn = (table: Table, row: number): Origin => ingest.originAt(pickColumns(table, [1, 2]), row);
      return upTo(origins.length).flatMap((row) => {
        const ordinal = each.ordinals[row];
        const first = numbersOf(firsts, 0)[row] === ordinal ? undefined : originIn(firsts, row);
        return ordinal > lastDescribed
          ? []
          : {
              ordinal,
              origin: originIn(origins, row),
              fault: conflictOf(array, identities, row, first, this.hasStored),
            };
      });
    });
    for (const { origin, fault } of described.sort((a, b) => a.ordinal - b.ordinal)) ingest.rejects.add(origin, fault);
    ingest.rejects.count += ordinals.length - described.length;
    return ordinals;
  }
}
