import type { SchemaTree } from "hyparquet";
import type { Column } from "../../shared/data/columns/column.ts";
import type { NamedColumn } from "../common/blocks.ts";
import type { Convert } from "./pages.ts";

/** A stored column that is not repeated. */
export interface Leaf {
  /** From the schema's root down to it. */
  readonly path: SchemaTree[];
  readonly convert: Convert;
}

/** How one of the file's columns becomes some of a block's. */
export interface ColumnPlan {
  readonly leaves: readonly Leaf[];
  /** Takes the same rows of all that its leaves convert to. */
  finish(columns: readonly Column[]): NamedColumn[];
}
