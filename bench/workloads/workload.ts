import { concatTables, sliceRows, type Table } from "../../shared/data/columns/table.ts";
import type { Field } from "../../shared/data/types.ts";

export interface Size {
  readonly rows: number;
  readonly batches: number;
  readonly batchRows: number;
}

/**
 * The rows of `removed` are deleted first, and then those of `added` are inserted. A row whose identity is in both is
 * updated.
 */
export interface Batch {
  readonly added: Table;
  readonly removed: Table;
}

export interface Input {
  readonly batches: readonly Batch[];
  /** The array's rows after the first `count` batches. */
  rowsAfter(count: number): Table;
}

/** Which rows match. A cap is a circle on the sphere, with its radius in degrees. */
export type Shape =
  | { readonly kind: "box" | "disc"; readonly radius: number }
  | {
      readonly kind: "cap";
      readonly radius: number;
      /** Set if the rows keep clear of the poles and the seam, which spares a peer from handling those. */
      readonly highestLatitude?: number;
    };

export type Aggregate =
  | { readonly name: string; readonly kind: "count" }
  | { readonly name: string; readonly kind: "min" | "max"; readonly of: string };

/**
 * An array and a view of each row's neighbours, both in arrayview's SQL and in the terms from which a peer writes its
 * own.
 */
export interface Workload {
  readonly name: string;
  readonly array: string;
  readonly createArray: string;
  readonly view: string;
  readonly createView: string;
  /** All are numbers, and the first two are the coordinates. */
  readonly fields: readonly Field[];
  /** One or two columns of whole numbers that tell rows apart. */
  readonly identity: readonly string[];
  readonly shape: Shape;
  /** The side of a grid cell, or the height of a strip, that suits the shape. On the whole sphere it divides 360. */
  readonly cell: number;
  /** The first is the count, `cnt`, and the others are extremes. */
  readonly aggregates: readonly Aggregate[];
  /** Whether its batches update and delete as well as insert. */
  readonly isMix?: boolean;
  /** The data file that it needs, if any. */
  readonly file?: string;
  input(size: Size): Promise<Input>;
}

export function insertsInto(base: Table, tables: readonly Table[]): Input {
  return {
    batches: tables.map((added) => ({ added, removed: sliceRows(added, 0, 0) })),
    rowsAfter: (count) => concatTables([base, ...tables.slice(0, count)]),
  };
}

export function namesOf(named: readonly { readonly name: string }[]): string[] {
  return named.map(({ name }) => name);
}
