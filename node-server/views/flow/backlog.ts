import { sumOf } from "../../../shared/base/collections.ts";
import { fail } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { encodeTables } from "../../../shared/data/columns/encoding.ts";
import { netChanges } from "../../../shared/data/columns/net-changes.ts";
import { bytesOf, type Table, withTrimmedTexts } from "../../../shared/data/columns/table.ts";
import { SLICE_TOO_LARGE } from "../../../shared/wire/protocol/memory.ts";
import type { Changes, Sign } from "../../../shared/wire/protocol/messages.ts";
import type { Job } from "../../jobs/index.ts";
import { plainForm, type Spillable } from "../../memory/index.ts";

const TABLE = plainForm(bytesOf);
/**
 * The most values that a backlog takes, for each byte of `wholeBytes`. A small node is sent smaller slices, so it can
 * tell sooner that one changes too much.
 */
const VALUES_PER_BYTE = 2;

/**
 * The changes to one materialisation that have arisen on this node. They can spill. Nothing is added once some have
 * been taken.
 */
export class Backlog {
  private gained: Spillable<Table>[] = [];
  private lost: Spillable<Table>[] = [];
  private readonly mostValues: number;
  private values = 0;
  private isNet = false;

  constructor(
    /** For messages: "the view V". */
    private readonly name: string,
    private readonly job: Job,
  ) {
    this.mostValues = Math.min(LIMITS.changedValues, Math.floor(VALUES_PER_BYTE * job.budget.wholeBytes));
  }

  add(table: Table, sign: Sign): void {
    this.values += table.length * table.columns.length;
    if (this.values > this.mostValues)
      fail(
        "limit",
        `the number of values that one slice of a batch changes in ${this.name}, on one node, is limited to ${this.mostValues.toLocaleString("en-US")}; ${SLICE_TOO_LARGE}`,
        "slice",
      );
    (sign === 1 ? this.gained : this.lost).push(this.job.spillable(withTrimmedTexts(table), TABLE));
  }

  /**
   * About `rows` of the changes, or a step's worth. Losses come first, which keeps the joins of a large change small.
   */
  async take(rows: number): Promise<Changes> {
    if (!this.isNet && this.gained.length > 0 && this.lost.length > 0) await this.cancel();
    this.isNet = true;
    const room = { rows, bytes: this.job.budget.stepBytes };
    const [lost, gained] = [await this.takeFrom(this.lost, room), await this.takeFrom(this.gained, room)].map(
      (tables) => (tables.length > 0 ? encodeTables(tables) : undefined),
    );
    return { gained, lost, hasMore: this.gained.length + this.lost.length > 0 };
  }

  private async takeFrom(list: Spillable<Table>[], room = { rows: Infinity, bytes: Infinity }): Promise<Table[]> {
    const tables: Table[] = [];
    for (const stored of list) {
      if (room.rows <= 0 || room.bytes <= 0) break;
      const table = stored.peek() ?? (await stored.read(this.job));
      tables.push(table);
      room.rows -= table.length;
      room.bytes -= stored.bytes;
      stored.free();
    }
    list.splice(0, tables.length);
    return tables;
  }

  /**
   * Drops each row that is both lost and gained, as when a group changed only in columns that the materialisation
   * leaves out. That only saves work, so it is left undone if the rows do not fit in memory.
   */
  private async cancel(): Promise<void> {
    const { job } = this;
    if (sumOf([...this.lost, ...this.gained], ({ bytes }) => bytes) > job.budget.wholeBytes / 2) return;
    const [lost, gained] = [await this.takeFrom(this.lost), await this.takeFrom(this.gained)];
    const net = await job.inTurns(netChanges({ lost, gained }));
    [this.lost, this.gained] = [net.lost, net.gained].map((tables) =>
      tables.map((table) => job.spillable(withTrimmedTexts(table), TABLE)),
    );
  }
}
