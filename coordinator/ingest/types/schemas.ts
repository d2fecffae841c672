/** An array's schema before and after a column changes its type. */
import { must } from "../../../shared/base/errors.ts";
import {
  type ArraySchema,
  fieldsOf,
  isDimensionType,
  isGuessed,
  type TypeChange,
} from "../../../shared/data/schema.ts";
import type { DataType } from "../../../shared/data/types.ts";
import type { SourcePosition } from "../../../shared/wire/protocol/sources.ts";
import type { ArrayEntry, Catalog } from "../../catalog/index.ts";

export interface ColumnType {
  readonly column: number;
  readonly type: DataType;
  readonly isGuessed: boolean;
}

/** `schema` as it is from `version` on. It remembers the type that the column had until then. */
export function retyped(schema: ArraySchema, next: ColumnType, version: number): ArraySchema {
  const { column } = next;
  const { type } = fieldsOf(schema)[column];
  const change: TypeChange = { version, column, type, isGuessed: isGuessed(schema, column) };
  return { ...withType(schema, next), typeChanges: [...(schema.typeChanges ?? []), change] };
}

/**
 * The schema by which to read a batch. One that is sent again is read as it was then, or it would not seem to be the
 * same.
 */
export function schemaForBatch(
  { schema, batches, sources }: ArrayEntry,
  id?: string,
  from?: SourcePosition,
): ArraySchema {
  const earlier = id === undefined ? undefined : batches.get(id)?.result;
  const checkpoint = from && sources.get(from.source)?.checkpoints.find(({ offset }) => offset > from.offset);
  const version = (earlier ?? checkpoint)?.version ?? Infinity;
  return (schema.typeChanges ?? []).filter((change) => change.version >= version).reduceRight(withType, schema);
}

/**
 * Whether rows that were converted by the `earlier` schema can go into the array now. Widening alone does not stop
 * them.
 */
export function takesRowsOf(now: ArraySchema, earlier: ArraySchema): boolean {
  const changes = now.typeChanges?.slice(earlier.typeChanges?.length ?? 0) ?? [];
  return changes.every(({ column }) => isGuessed(now, column));
}

/**
 * The array that was `array` at `version`. A change of type may have given it another id. If it was dropped, it is
 * `array`.
 */
export function latestOf(array: ArrayEntry, version: number, catalog: Catalog): ArrayEntry {
  const named = catalog.find(array.name ?? "");
  if (named?.kind !== "array") return array;
  const { id, schema } = named.array;
  return id === array.id || schema.typeChanges?.some((change) => change.version > version) ? named.array : array;
}

function withType(schema: ArraySchema, { column, type, isGuessed }: ColumnType): ArraySchema {
  const others = schema.guessed?.filter((each) => each !== column) ?? [];
  const rank = schema.dimensions.length;
  return {
    ...schema,
    dimensions: schema.dimensions.map((dimension, i) =>
      i === column
        ? { ...dimension, type: must(isDimensionType(type) ? type : undefined, "a dimension's type") }
        : dimension,
    ),
    attributes: schema.attributes.map((attribute, i) => (rank + i === column ? { ...attribute, type } : attribute)),
    guessed: isGuessed ? [...others, column] : others,
  };
}
