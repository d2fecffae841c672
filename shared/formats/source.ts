import type { Table } from "../columns/table.ts";
import type { Field } from "../values/types.ts";

/** Some rows of a file or a request, with their columns as they were found. Nothing is checked yet. */
export interface SourceBlock {
  readonly fields: readonly Field[];
  readonly table: Table;
  readonly file?: string;
  /** Columns of types that we cannot hold. It is an error only if the array needs one. */
  readonly unreadable?: readonly { readonly name: string; readonly type: string }[];
}

/** Begins the names of the columns that readers add. No array may have such a column. */
export const RESERVED_PREFIX = "arrayview:";

/** A column that a reader adds: the line on which each row starts. */
export const LINE_COLUMN = "arrayview:line";

/** A column that a reader adds: why a row could not be read, or NULL. */
export const PROBLEM_COLUMN = "arrayview:problem";

/** The key of `SourceBlock.file` in an Arrow schema's metadata. */
export const FILE_METADATA = "arrayview:file";

export const ARROW_TYPE = "application/vnd.apache.arrow.stream";
export const NDJSON_TYPE = "application/x-ndjson";
