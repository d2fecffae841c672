import { inGroups } from "../../../shared/base/collections.ts";
import { ArrayViewError } from "../../../shared/base/errors.ts";
import { encodeTables, type TableBytes } from "../../../shared/data/columns/encoding.ts";
import { type Frame, materialize } from "../../../shared/data/columns/frame.ts";
import { bytesOf, type Table, withTrimmedTexts } from "../../../shared/data/columns/table.ts";
import type { Sign, TapEnd } from "../../../shared/wire/protocol/messages.ts";

const ROWS_PER_TABLE = 4096;

/**
 * The changes of one view that arise on this node during a batch, for its followers. It never fails the batch. If the
 * rows are too many, or one cannot be computed, it gives up, and the followers work the changes out from the history.
 */
export class Tap {
  private rows?: { lost: Table[]; gained: Table[] } = { lost: [], gained: [] };
  private bytes = 0;

  /** `rowsOf` computes the changed rows. */
  add({ width, mostBytes }: TapEnd, sign: Sign, rowsOf: () => Frame): void {
    if (!this.rows) return;
    try {
      const frame = rowsOf();
      if (frame.length === 0) return;
      const table = withTrimmedTexts(materialize(frame, width));
      this.rows[sign === 1 ? "gained" : "lost"].push(table);
      if ((this.bytes += bytesOf(table)) > mostBytes) this.rows = undefined;
    } catch (error) {
      if (!(error instanceof ArrayViewError)) throw error;
      this.rows = undefined;
    }
  }

  /** Undefined if it has given up. */
  take(): { lost: TableBytes[]; gained: TableBytes[] } | undefined {
    const encoded = (tables: Table[]): TableBytes[] =>
      Array.from(
        inGroups(tables, ROWS_PER_TABLE, ({ length }) => length),
        (group) => encodeTables(group),
      );
    return this.rows && { lost: encoded(this.rows.lost), gained: encoded(this.rows.gained) };
  }
}
