import { upTo } from "../../../shared/base/collections.ts";
import { decodeTable } from "../../../shared/data/columns/encoding.ts";
import { numbersOf, pickColumns, type Table } from "../../../shared/data/columns/table.ts";
import { type Conflicts, DESCRIBED_CONFLICTS, Tag } from "../../../shared/wire/protocol/bulk.ts";
import type { ArrayEntry } from "../../catalog/index.ts";
import { conflictOf } from "../convert/conflict.ts";
import type { Ingest } from "../convert/ingest.ts";
import type { Origin } from "../convert/slice.ts";

interface Described {
  readonly ordinal: number;
  readonly row: number;
  readonly identities: Table;
  readonly tags: Table;
  readonly firsts: Table;
}

/** The staged inserts whose identities were taken: their number, and what it takes to describe the earliest few. */
export class ConflictingRows {
  private count = 0;
  private earliest: Described[] = [];

  add(conflicts: Conflicts): void {
    this.count += conflicts.count;
    const [identities, tags, firsts] = [conflicts.identities, conflicts.tags, conflicts.firsts].map((bytes) =>
      decodeTable(new Uint8Array(bytes)),
    );
    const ordinals = numbersOf(tags, Tag.ORDINAL);
    const more = upTo(tags.length).map((row) => ({ ordinal: ordinals[row], row, identities, tags, firsts }));
    this.earliest = [...this.earliest, ...more].sort((a, b) => a.ordinal - b.ordinal).slice(0, DESCRIBED_CONFLICTS);
  }

  /** Rejects them in the order of the batch. `hasStored` says that some of the batch's rows were stored before. */
  reject(array: ArrayEntry, ingest: Ingest, hasStored: boolean): void {
    for (const { ordinal, row, identities, tags, firsts } of this.earliest) {
      const originIn = (table: Table): Origin => ingest.originAt(pickColumns(table, [Tag.FILE, Tag.LINE]), row);
      const first = numbersOf(firsts, Tag.ORDINAL)[row] === ordinal ? undefined : originIn(firsts);
      // What a directory compares begins with its slot.
      const own = array.directory === undefined ? identities : { ...identities, columns: identities.columns.slice(1) };
      ingest.rejects.add(originIn(tags), conflictOf(array, own, row, first, hasStored));
    }
    ingest.rejects.count += this.count - this.earliest.length;
  }
}
