import { upTo } from "../../../shared/base/collections.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { RowList } from "../../../shared/data/columns/rows.ts";
import { numbersOf, pickColumns, type Table } from "../../../shared/data/columns/table.ts";
import { type Conflicts, DESCRIBED_CONFLICTS } from "../../../shared/wire/protocol/bulk.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { conflictOf } from "../convert/conflict.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Origin } from "../convert/slice.ts";
import type { Block } from "./staged.ts";

const [ORDINAL, FILE, LINE] = [0, 1, 2];

interface Described {
  readonly ordinal: number;
  readonly row: number;
  readonly identities: Table;
  readonly origins: Table;
  readonly firsts: Table;
}

/** The staged rows whose identities were taken: a bit for each row, and what it takes to describe the earliest few. */
export class ConflictingRows {
  private count = 0;
  private bits?: Uint8Array;
  private earliest: Described[] = [];

  constructor(private readonly stagedRows: number) {}

  add({ ordinals, ...described }: Conflicts): void {
    const bits = (this.bits ??= new Uint8Array(Math.ceil(this.stagedRows / 8)));
    for (const ordinal of ordinals) bits[Math.floor(ordinal / 8)] |= 1 << (ordinal % 8);
    this.count += ordinals.length;

    const [identities, origins, firsts] = [described.identities, described.origins, described.firsts].map((bytes) =>
      decodeTable(new Uint8Array(bytes)),
    );
    const more = upTo(origins.length).map((row) => ({ ordinal: ordinals[row], row, identities, origins, firsts }));
    this.earliest = [...this.earliest, ...more].sort((a, b) => a.ordinal - b.ordinal).slice(0, DESCRIBED_CONFLICTS);
  }

  /** The block's other rows, by their places in it. Undefined if those are all. */
  keptIn({ start, end }: Block): Int32Array | undefined {
    const { bits } = this;
    if (!bits) return undefined;
    const kept = new RowList();
    for (let ordinal = start; ordinal < end; ordinal++)
      if ((bits[Math.floor(ordinal / 8)] & (1 << (ordinal % 8))) === 0) kept.push(ordinal - start);
    return kept.length < end - start ? kept.rows : undefined;
  }

  /** Rejects them in the order of the batch. `hasStored` says that some of the batch's rows were stored before. */
  reject(array: ArrayEntry, ingest: Ingest, hasStored: boolean): void {
    for (const { ordinal, row, identities, origins, firsts } of this.earliest) {
      const originIn = (table: Table): Origin => ingest.originAt(pickColumns(table, [FILE, LINE]), row);
      const first = numbersOf(firsts, ORDINAL)[row] === ordinal ? undefined : originIn(firsts);
      ingest.rejects.add(originIn(origins), conflictOf(array, identities, row, first, hasStored));
    }
    ingest.rejects.count += this.count - this.earliest.length;
  }
}
