/** What the catalog keeps of the planner's window, so that a restart does not forget the latest batches. */

/** A join's size: its work, and the pairs that it finds. */
export interface Size {
  work: number;
  pairs: number;
}

/** What one batch did with one array chunk. */
export interface Use {
  readonly array: number;
  /** Of the joins that searched it: as its bounds suggested, and as the nodes counted. */
  readonly guessed: Size;
  readonly counted: Size;
  /** The view chunks that it fed. */
  readonly met: number[];
}

/** Each entry is one batch's uses of one array's chunks, by chunk id. Those of an array are newest first. */
export type SavedWindow = readonly (readonly (readonly [chunk: number, use: Use])[])[];
