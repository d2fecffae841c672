/**
 * Work that a query's nodes do by partition. Rows are *dealt* to the nodes by the hash of their keys, so that all with one
 * key meet on one node. That node then gives their windows, or their groups.
 *
 * Rows travel as partial results, which are combined on the way where they can be: into groups, or into just the first
 * rows of each partition.
 */
import { upTo } from "../../base/collections.ts";
import { packData, unpackData } from "../../base/files/plain-data.ts";
import type { Stepwise } from "../../base/runtime/stepwise.ts";
import { decodeTable, encodeTable } from "../../data/columns/encoding.ts";
import { type Frame, frameOf, materialize } from "../../data/columns/frame.ts";
import { hashKeys } from "../../data/columns/hash.ts";
import { rowsByLabel } from "../../data/columns/rows.ts";
import {
  bytesOf,
  concatTables,
  firstColumns,
  type Table,
  takeRows,
  withTrimmedTexts,
} from "../../data/columns/table.ts";
import { Aggregator } from "../aggregates/aggregator.ts";
import { Groups } from "../aggregates/groups.ts";
import { bytesOfStates, type States, takeStates } from "../aggregates/states.ts";
import { firstRowsOf } from "../windows/first-rows.ts";
import { type WindowSpec, windowed } from "../windows/window.ts";
import type { Grouping } from "./aggregation-spec.ts";

/** A node keeps what it is dealt in so many bins, and works on one at a time. A large one is divided into as many. */
export const BINS = 8;

export type Partitioning =
  | ({ readonly kind: "groups" } & Grouping)
  | {
      readonly kind: "window";
      readonly width: number;
      readonly window: WindowSpec;
      /** Set if only so many rows of each partition are wanted. */
      readonly firsts?: number;
    };

/** Some rows, or the keys and states of some groups. */
export interface PartialResult {
  readonly rows: Table;
  readonly states?: States;
}

/** A partial result as it is sent and kept, with what it takes when it is not packed. */
export interface PackedPartial {
  readonly data: Uint8Array;
  readonly bytes: number;
}

/** What one node is dealt at once: a partial result for each of its bins. */
export interface Dealing {
  readonly stage: number;
  readonly partitioning: Partitioning;
  readonly partials: readonly (PackedPartial | undefined)[];
}

/** Combines rows and partial results. */
export interface Combiner {
  readonly bytes: number;
  add(frame: Frame): void;
  merge(partial: PartialResult): void;
  /** Undefined if it has had no rows. */
  partial(): PartialResult | undefined;
  /** The result for whole partitions. It must have had some rows. */
  finish(mostBytes: number): Stepwise<Frame>;
}

export function combinerFor(partitioning: Partitioning): Combiner {
  return partitioning.kind === "groups" ? groupCombiner(partitioning) : rowCombiner(partitioning);
}

/** Divides a partial result into `count`, each undefined if it gets no rows. Each `depth` divides the rows anew. */
export function dealt(
  { rows, states }: PartialResult,
  partitioning: Partitioning,
  count: number,
  depth: number,
): (PackedPartial | undefined)[] {
  const keys = partitioning.kind === "groups" ? partitioning.keys.length : partitioning.window.keys;
  const labels = hashKeys(firstColumns(rows, keys));
  for (let row = 0; row < labels.length; row++)
    labels[row] = ((Math.imul(labels[row], 0x9e3779b1 + 0x3c6ef372 * depth) >>> 16) * count) >>> 16;
  return rowsByLabel(labels, count).map((picks) => {
    if (picks.length === 0) return undefined;
    const own = { rows: withTrimmedTexts(takeRows(rows, picks)), states: states && takeStates(states, picks) };
    const bytes = bytesOf(own.rows) + (own.states ? bytesOfStates(own.states) : 0);
    return { data: packData({ ...own, rows: encodeTable(own.rows) }), bytes };
  });
}

/** What each node gets for each of its bins. A node that gets nothing is left out. */
export function dealtToNodes(
  partial: PartialResult | undefined,
  partitioning: Partitioning,
  nodeCount: number,
): Map<number, (PackedPartial | undefined)[]> {
  const all = partial ? dealt(partial, partitioning, nodeCount * BINS, 0) : [];
  const byNode = upTo(nodeCount).map((node) => [node, all.slice(node * BINS, (node + 1) * BINS)] as const);
  return new Map(byNode.filter(([, own]) => own.some((each) => each !== undefined)));
}

export function unpackPartial(data: Uint8Array): PartialResult {
  const { rows, states } = unpackData<{ rows: Uint8Array; states?: States }>(data);
  return { rows: decodeTable(rows), states };
}

function groupCombiner({ keys, aggregates }: Grouping): Combiner {
  const groups = new Groups(new Aggregator(aggregates));
  return {
    get bytes() {
      return groups.bytes;
    },
    add: (frame) => groups.addRows(frame, keys),
    merge: ({ rows, states }) => states && groups.merge(rows, states),
    partial: () => (groups.size > 0 ? { rows: groups.keys, states: groups.states } : undefined),
    *finish() {
      yield;
      return groups.frame();
    },
  };
}

function rowCombiner({ width, window, firsts }: Partitioning & { kind: "window" }): Combiner {
  const tables: Table[] = [];
  let bytes = 0;
  const wanted = (frame: Frame): Table =>
    materialize(firsts === undefined ? frame : frame.subset(firstRowsOf(frame, window, firsts)), width);
  const keep = (table: Table): void => {
    tables.push(withTrimmedTexts(table));
    bytes += bytesOf(table);
  };
  const all = (): Table => wanted(frameOf(concatTables(tables.splice(0))));
  return {
    get bytes() {
      return bytes;
    },
    add: (frame) => keep(wanted(frame)),
    merge: ({ rows }) => keep(rows),
    partial: () => (tables.length > 0 ? { rows: all() } : undefined),
    finish: (mostBytes) => windowed(all(), window, mostBytes),
  };
}
