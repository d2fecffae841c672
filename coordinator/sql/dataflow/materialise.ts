import { isDeepStrictEqual } from "node:util";
import { call, columnAt, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { type ArraySchema, type Dimension, runOrderOf } from "../../../shared/data/schema.ts";
import { type DataType, isInteger, isTime } from "../../../shared/data/types.ts";
import { type Clustering, type Feed, type NodeSource, projectFeed } from "../stages.ts";
import type { Lowerer } from "./lowerer.ts";

/** The name of a materialisation's dimension that is no column of its rows, but their hash. */
export const HASH_DIMENSION = "hash";

/** A dimension with no bounds, along which chunks adapt. */
export function openDimension(name: string, type: DataType): Dimension {
  const held = isTime(type) ? "timestamp" : isInteger(type) ? "int64" : "double";
  return { name, type: held, low: null, high: null, chunkLength: null };
}

/** The position of rows that have none of their own. */
export function byHashOf(columns: readonly Expression[]): { position: Expression; dimension: Dimension } {
  return { position: call("hash", columns, "int64"), dimension: openDimension(HASH_DIMENSION, "int64") };
}

/**
 * Adds a materialisation that keeps the rows of `feeds`, each at `positions` and with `values`. Returns it as a source,
 * and for each of the values the column that holds it.
 */
export function addMaterialisation(
  feeds: readonly Feed[],
  positions: readonly { readonly position: Expression; readonly dimension: Dimension }[],
  values: readonly Expression[],
  lowering: Lowerer,
  /** Set if it is clustered. It is given the columns that hold the values, and how many columns that makes. */
  clusteringOf?: (values: readonly Expression[], width: number) => Clustering,
): { source: NodeSource & { kind: "array" }; values: Expression[] } {
  const columns = positions.map(({ position }) => position);
  const placed = values.map((value) => {
    const index = columns.findIndex((column) => isDeepStrictEqual(column, value));
    return columnAt(index >= 0 ? index : columns.push(value) - 1, value.type);
  });
  const clustering = clusteringOf?.(placed, columns.length);
  if (clustering)
    columns.push(literal(null, "int64"), ...clustering.ranked.flat().map((own) => literal(null, columns[own].type)));
  const schema: ArraySchema = {
    dimensions: positions.map(({ dimension }) => dimension),
    attributes: columns.slice(positions.length).map(({ type }) => ({ name: "", type, nullable: true })),
    identity: { kind: "duplicates" },
  };
  const rows = feeds.map((feed) => projectFeed(feed, columns));
  const { id } = lowering.add({ kind: "materialisation", schema, feeds: rows, ...(clustering && { clustering }) });
  return { source: { kind: "array", array: id, runOrder: runOrderOf(schema) }, values: placed };
}
