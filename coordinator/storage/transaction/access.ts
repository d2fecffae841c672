/** The ways to read stored rows. Indexes and layouts offer theirs as access paths, and a scan takes the cheapest. */
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import type { Step } from "../../../shared/compute/plan/steps.ts";
import type { ScanReply, ScanRequest, ScanSource } from "../../../shared/wire/protocol/scans.ts";
import type { Chunk } from "../../catalog/index.ts";
import type { NodeSource } from "../../sql/index.ts";

export type StoredSource = NodeSource & { readonly kind: "array" | "aggregation" };

/** What to ask of some nodes at once. */
export type ScanPass = ReadonlyMap<number, ScanSource>;

/** A reading of an array or an aggregation. */
export interface StoredScan {
  readonly source: StoredSource;
  readonly steps: readonly Step[];
  readonly end: ScanRequest["end"];
  /** What the rows of the source's leading array must meet, as far as that can be told. */
  readonly condition?: Expression;
  /** That array's chunks, less those that their bounds rule out. */
  readonly chunks: readonly Chunk[];
  /** The ids of the source's parts that are to be read. */
  readonly parts: readonly number[];
}

export interface Access {
  /** In rows: how many a plain scan would read in the same time. */
  readonly cost: number;
  /** For `EXPLAIN`: "by the index …". Absent for a plain scan. */
  readonly description?: string;
  readonly index?: string;
  readonly usesLayout?: boolean;
  /** What is left of the scan's steps, if the passes do some of them. */
  readonly steps?: readonly Step[];
  passes(): ScanPass[] | Promise<ScanPass[]>;
  /** Called with each reply to the passes. */
  hear?(reply: ScanReply): void;
}

/** How a statement read a source. */
export interface Read {
  readonly scan: StoredScan;
  readonly index?: string;
  readonly usesLayout?: boolean;
  /** The cost of the best way with no index. */
  readonly costWithout: number;
  rowsScanned: number;
}
