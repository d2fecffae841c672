import type { Random } from "../shared/base/runtime/random.ts";
import type { Table } from "../shared/data/columns/table.ts";
import type { Field } from "../shared/data/types.ts";

/** A part of a dataset's space, as shares from 0 to 1 of its first spatial dimension. */
export type Patch = readonly [from: number, to: number];

export const EVERYWHERE: Patch = [0, 1];

/** A made-up array that can give any number of rows. The same seed and the same calls give the same rows. */
export interface Dataset {
  readonly array: string;
  readonly createArray: string;
  /** A view that suits it. */
  readonly createView: string;
  readonly fields: readonly Field[];
  /** Rows that it has not given before. */
  next(rows: number, patch?: Patch): Table;
}

/** A standard normal deviate. */
export function gaussian(random: Random): number {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}
