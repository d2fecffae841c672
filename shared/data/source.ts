import type { Table } from "./columns/table.ts";
import type { Field } from "./types.ts";
import type { Spelling } from "./values/spelling.ts";

/**
 * How far a source's types can be trusted. `declared` ones are the writer's choice. `json` tells numbers from strings,
 * but carries times and long integers as strings. With `none`, the values alone decide.
 */
export type Typing = "declared" | "json" | "none";

export interface SourceField extends Field {
  /** The column's unit, as the source spells it. */
  readonly unit?: string;
  /** Set if the column's typing differs from its block's. */
  readonly typing?: Typing;
  /** Set if the file has no such column, and it follows from the file's path, metadata or points. */
  readonly isImplied?: boolean;
  /** Set if the values decide the type, or whether there is such a column, so that a later block may differ. */
  readonly mayVary?: boolean;
}

/** A column of a type that we cannot hold. */
export interface Unreadable {
  readonly name: string;
  readonly type: string;
  /** For a geometry: why it gives no position. */
  readonly obstacle?: string;
}

/** Some rows of a file or a request, with their columns as they were found. Nothing is checked yet. */
export interface SourceBlock {
  readonly fields: readonly SourceField[];
  readonly table: Table;
  readonly file?: string;
  /** `readFile` sets this to the format's typing, unless the reader has set it. It is not sent to the coordinator. */
  readonly typing?: Typing;
  /**
   * The spelling learnt from the source so far. A client sends it if it cuts the source into several batches or
   * requests.
   */
  readonly spelling?: Spelling;
  /** Columns that could not be read. That is an error only if the array needs one of them. */
  readonly unreadable?: readonly Unreadable[];
}

/** Begins the names of the columns that readers add. No array may have such a column. */
export const RESERVED_PREFIX = "arrayview:";

/** A column that a reader adds: the line on which each row starts. */
export const LINE_COLUMN = "arrayview:line";

/** A column that a reader adds: why a row could not be read, or NULL. */
export const PROBLEM_COLUMN = "arrayview:problem";

/** The keys of `SourceBlock.file` and `SourceBlock.spelling` in an Arrow schema's metadata. */
export const FILE_METADATA = "arrayview:file";
export const SPELLING_METADATA = "arrayview:spelling";

export const ARROW_TYPE = "application/vnd.apache.arrow.stream";
export const NDJSON_TYPE = "application/x-ndjson";
