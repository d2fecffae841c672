import type { SchemaTree } from "hyparquet";
import type { Column } from "../../shared/data/columns/column.ts";
import type { NamedColumn } from "../common/blocks.ts";
import type { Stored } from "./encodings.ts";

/** A stored column that is not repeated. */
export interface Leaf {
  /** The nodes from the schema's root down to the column. */
  readonly path: SchemaTree[];
  /** Makes the same number of columns from any stored values. A geometry makes several. */
  convert(stored: Stored): Column[];
}

/** How one of the file's columns becomes some of a block's. */
export interface ColumnPlan {
  readonly leaves: readonly Leaf[];
  /** Makes the block's columns. `columns` are what all the leaves convert to, for the same rows. */
  finish(columns: readonly Column[]): NamedColumn[];
}
