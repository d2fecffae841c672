import { sumOf } from "../../shared/base/collections.ts";
import { allRows } from "../../shared/data/columns/rows.ts";
import {
  bytesOf,
  concatTables,
  firstColumns,
  pickColumns,
  type Table,
  takeRows,
} from "../../shared/data/columns/table.ts";
import { fieldsOf } from "../../shared/data/schema.ts";
import type { ChunkToStore, Conflicts } from "../../shared/wire/protocol/bulk.ts";
import type { Job } from "../jobs/index.ts";
import type { RunStore } from "../storage/index.ts";
import { conflictsOf, FREE, findTaken } from "./conflicts.ts";
import type { Deal } from "./load.ts";

type Fit = "fits" | "overfull";

/**
 * The rows that were dealt to one chunk. They are sifted whenever they have grown by much, so rows whose identities
 * are taken need no room, however many they are.
 */
export class Arrivals {
  readonly conflicts: Conflicts[] = [];
  /** Where identities are checked, each has the rows' origins after their columns. */
  private parts: Table[] = [];
  private unsiftedBytes = 0;
  private readonly width: number;

  constructor(
    readonly chunk: ChunkToStore,
    private readonly deal: Deal,
    private readonly runs: RunStore,
    private readonly job: Job,
  ) {
    this.width = fieldsOf(deal.schema).length;
  }

  add(part: Table): Fit | Promise<Fit> {
    this.parts.push(part);
    this.unsiftedBytes += bytesOf(part);
    return this.unsiftedBytes > this.job.budget.wholeBytes / 2 ? this.sift() : "fits";
  }

  /** Drops the rows whose identities are taken. */
  async sift(): Promise<Fit> {
    const { parts, width, chunk } = this;
    const { identity } = this.deal;
    this.unsiftedBytes = 0;
    if (identity && parts.length > 0) {
      const identities = concatTables(parts.map((part) => pickColumns(part, identity)));
      const taken = await findTaken(identities, identity, chunk.stored, this.runs, this.job);
      if (taken) {
        const all = concatTables(parts);
        this.conflicts.push(conflictsOf(taken, identities, { ...all, columns: all.columns.slice(width) }));
        const free = allRows(all.length).filter((row) => taken[row] === FREE);
        this.parts = free.length > 0 ? [takeRows(all, free)] : [];
      }
    }
    const bytes = sumOf(this.parts, (part) => bytesOf(firstColumns(part, width)));
    return bytes > Math.max(0, chunk.room) ? "overfull" : "fits";
  }

  /** Hands over its rows, if it has any. */
  take(): Table | undefined {
    const parts = this.parts.splice(0).map((part) => firstColumns(part, this.width));
    return parts.length > 0 ? concatTables(parts) : undefined;
  }
}
