import type { Step } from "../../../shared/compute/plan/steps.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { IndexRequest } from "../../../shared/wire/protocol/tuning.ts";
import type { Catalog } from "../../catalog/index.ts";
import type { Narrowing } from "../../execution/index.ts";
import type { Access, StoredScan, Transaction } from "../../storage/index.ts";

/** Some rows that never change, and so are indexed once: a run, or a snapshot of a view chunk. */
export interface SiteRun {
  /** Absent if there is no snapshot that this reader may use. */
  readonly id?: number;
  readonly rows: number;
}

/** A chunk, as the runs that it consists of. */
export interface SitePart {
  readonly id: number;
  readonly home: number;
  readonly runs: readonly SiteRun[];
}

/** A scan, as it looks from a site that it reads. */
export interface SiteScan {
  /** The scan's steps, as if they began at the rows of the runs. */
  readonly steps: readonly Step[];
  /** Whether its runs are those of the reader's version, and so may be indexed for it. */
  readonly isCurrent: boolean;
  parts(): readonly SitePart[];
  narrowedBy(narrowing: Narrowing): Pick<Access, "passes" | "steps">;
}

/** A *site* is where an indexed column's values lie: in stored runs, or in snapshots of a view's states. */
export interface Site {
  /** Equal for two sites that are the same. */
  readonly key: string;
  readonly kind: IndexRequest["source"]["kind"];
  /** The column's place in the rows of the runs. */
  readonly column: number;
  readonly type: DataType;
  partsIn(catalog: Catalog): SitePart[];
  /** Undefined unless the scan reads this site. */
  seenFrom(transaction: Transaction, scan: StoredScan): SiteScan | undefined;
  /** Describes the runs of `parts` for a request to index them. */
  sourceOf(transaction: Transaction, parts: readonly SitePart[]): IndexRequest["source"];
}
