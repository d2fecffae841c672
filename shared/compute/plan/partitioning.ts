/**
 * Work that a query's nodes do by partition. Rows are *dealt* to the nodes by the hash of their keys, so that all with one
 * key meet on one node. That node then gives their windows, or their groups.
 *
 * Rows travel in *pieces*, and are summed up on the way where they can be: as partial groups, or as just the first rows of
 * each partition.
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

/** A node keeps its pieces in so many *piles*, and works on one at a time. A pile that is too large is divided into as many. */
export const PILES = 8;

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
export interface Piece {
  readonly rows: Table;
  readonly states?: States;
}

/** A piece as it is sent and kept, with what it takes when it is not packed. */
export interface PackedPiece {
  readonly data: Uint8Array;
  readonly bytes: number;
}

/** Gathers rows, or pieces, into one piece. */
export interface Gatherer {
  readonly bytes: number;
  add(frame: Frame): void;
  merge(piece: Piece): void;
  /** Undefined if it has had no rows. */
  piece(): Piece | undefined;
  /** The result for whole partitions. It must have had some rows. */
  finish(mostBytes: number): Stepwise<Frame>;
}

export function gathererFor(partitioning: Partitioning): Gatherer {
  return partitioning.kind === "groups" ? groupGatherer(partitioning) : rowGatherer(partitioning);
}

/** A piece for each of `count` ways, if that gets any rows. Each `depth` divides the rows anew. */
export function dealt(
  { rows, states }: Piece,
  partitioning: Partitioning,
  count: number,
  depth: number,
): (PackedPiece | undefined)[] {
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

/** What each node gets of a piece: a piece for each of its piles. A node that gets nothing is left out. */
export function dealtToNodes(
  piece: Piece | undefined,
  partitioning: Partitioning,
  nodeCount: number,
): Map<number, (PackedPiece | undefined)[]> {
  const all = piece ? dealt(piece, partitioning, nodeCount * PILES, 0) : [];
  const byNode = upTo(nodeCount).map((node) => [node, all.slice(node * PILES, (node + 1) * PILES)] as const);
  return new Map(byNode.filter(([, own]) => own.some((each) => each !== undefined)));
}

export function unpackPiece(data: Uint8Array): Piece {
  const { rows, states } = unpackData<{ rows: Uint8Array; states?: States }>(data);
  return { rows: decodeTable(rows), states };
}

function groupGatherer({ keys, aggregates }: Grouping): Gatherer {
  const groups = new Groups(new Aggregator(aggregates));
  return {
    get bytes() {
      return groups.bytes;
    },
    add: (frame) => groups.addRows(frame, keys),
    merge: ({ rows, states }) => states && groups.merge(rows, states),
    piece: () => (groups.size > 0 ? { rows: groups.keys, states: groups.states } : undefined),
    *finish() {
      yield;
      return groups.frame();
    },
  };
}

function rowGatherer({ width, window, firsts }: Partitioning & { kind: "window" }): Gatherer {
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
    piece: () => (tables.length > 0 ? { rows: all() } : undefined),
    finish: (mostBytes) => windowed(all(), window, mostBytes),
  };
}
