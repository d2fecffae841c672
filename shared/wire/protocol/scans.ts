/** The messages by which the coordinator has nodes read rows, for a query or for the build of a view. */

import type { States } from "../../compute/aggregates/states.ts";
import type { Expression } from "../../compute/expressions/expression.ts";
import type { HashedSought } from "../../compute/indexes/sought.ts";
import type { Layout } from "../../compute/layouts/layout.ts";
import type { AggregationSpec, Grouping } from "../../compute/plan/aggregation-spec.ts";
import type { RowNaming } from "../../compute/plan/naming.ts";
import type { Partitioning } from "../../compute/plan/partitioning.ts";
import type { Step } from "../../compute/plan/steps.ts";
import type { TableBytes } from "../../data/columns/encoding.ts";
import type { SortKey } from "../../data/columns/order.ts";
import type { RunOrder } from "../../data/schema.ts";
import type { DataType } from "../../data/types.ts";
import type { Effort } from "./effort.ts";
import type { AggregationEnd, AggregationPart, JoinWork, SizedChunk, Supplies } from "./messages.ts";
import type { Stamp } from "./stamp.ts";

/** A condition by which strips and blocks of an array's runs may be skipped. */
export interface Skipping {
  readonly condition: Expression;
  readonly runOrder: RunOrder;
}

export type ScanSource =
  | {
      readonly kind: "array";
      readonly chunks: readonly SizedChunk[];
      readonly skipping?: Skipping;
      readonly seeking?: Seeking;
      readonly arranged?: Arranged;
      /** For a sample: only one in this many rows is read. */
      readonly stride?: number;
    }
  | Snapshots
  /** The results of the partitions that were dealt to the node for a stage. */
  | { readonly kind: "partitions"; readonly stage: number; readonly partitioning: Partitioning }
  | { readonly kind: "pairs"; readonly work: JoinWork; readonly supplies: Supplies }
  | {
      readonly kind: "aggregation";
      readonly spec: AggregationSpec;
      /** The jobs whose changes the reader sees. */
      readonly stamp: Stamp;
      readonly parts: readonly AggregationPart[];
      readonly skipping?: Skipping;
      /** An index search among the anchor's rows. */
      readonly seeking?: Seeking;
      /** Set if the rows that the job has left as they were may be left out. */
      readonly changedOnly?: boolean;
    };

export interface RowsEnd {
  readonly kind: "rows";
  readonly width: number;
  readonly order: readonly SortKey[];
  readonly limit: number;
  /** For an array whose rows are only filtered: the last of the columns is each row's place in its chunk. */
  readonly hasPlaces?: boolean;
  /** Set if the coordinator is short of memory: about the most for one reply. Ordered ones still have a whole vector. */
  readonly replyBytes?: number;
}

/** Deals the rows to the nodes, for a stage that works by partition. It reads the first `width` columns. */
export interface PartitionsEnd {
  readonly kind: "partitions";
  readonly stage: number;
  readonly partitioning: Partitioning;
  readonly width: number;
  readonly nodeCount: number;
}

export interface ScanRequest {
  readonly source: ScanSource;
  /** How an error names a row of an array or an aggregation. A join has a `naming` of its own for its pairs. */
  readonly naming?: RowNaming;
  readonly steps: readonly Step[];
  readonly end: RowsEnd | ({ readonly kind: "groups" } & Grouping) | AggregationEnd | PartitionsEnd;
}

export interface ScanReply {
  readonly effort: Effort;
  /** The rows, in their order, or the groups' keys. Absent if there are none, or the one group has no keys. */
  readonly rows?: TableBytes;
  readonly states?: States;
  /** The runs that the scan had to read by position, as their copies in a layout were gone. */
  readonly unarranged: readonly number[];
  /** Set if the scan has more to give. */
  readonly cursor?: number;
}

/** Only so many rows are wanted, from one end of the column's order or from both. */
export interface FirstRows {
  /** How many rows are wanted, counted after the scan's steps. */
  readonly count: number;
  readonly ends: readonly Omit<SortKey, "column">[];
  /** Set if other columns order the rows that are equal in this one. */
  readonly withTies: boolean;
}

export interface Seeking {
  readonly column: number;
  /** What to look for in each run. Those that are not listed are scanned. */
  readonly runs: ReadonlyMap<number, HashedSought>;
  readonly first?: FirstRows;
}

/**
 * A view's rows, from *snapshots*: each holds the rows of one view chunk like a run, until a batch changes that chunk.
 */
export interface Snapshots {
  readonly kind: "snapshots";
  readonly aggregation: ScanSource & { readonly kind: "aggregation" };
  /** The steps that turn the aggregation's rows into the view's. */
  readonly output: readonly Step[];
  readonly types: readonly DataType[];
  /** The id of each view chunk's snapshot. A view chunk that has none is read from its states. */
  readonly ids: ReadonlyMap<number, number>;
  readonly seeking?: Seeking;
}

export interface NamedLayout {
  readonly id: number;
  readonly layout: Layout;
}

/** A layout, and the runs that may be read from their copies in it. */
export interface Arranged extends NamedLayout {
  readonly runs: ReadonlySet<number>;
}
