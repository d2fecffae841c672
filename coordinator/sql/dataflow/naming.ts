/** Which columns name a source's rows in a message: an array's identity, or an aggregation's keys. */
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { RIGHT } from "../../../shared/compute/plan/join-spec.ts";
import type { RowNaming } from "../../../shared/compute/plan/naming.ts";
import { inlined } from "../../../shared/compute/plan/steps.ts";
import { type ArraySchema, fieldsOf, identityColumns } from "../../../shared/data/schema.ts";
import type { Field } from "../../../shared/data/types.ts";
import { type Aggregation, anchorOf, type NodeSource, type Source } from "../stages.ts";
import { HASH_DIMENSION } from "./materialise.ts";

const MOST_COLUMNS = 8;

type SchemaOf = (array: number) => ArraySchema;

export function namingOf(source: NodeSource, schemaOf: SchemaOf): RowNaming | undefined {
  if (source.kind === "partitions") return undefined;
  if (source.kind === "array") return namingOfArray(schemaOf(source.array));
  if (source.kind === "pairs") {
    const lists = source.join.arrays.map((array, side) =>
      namingOfArray(schemaOf(array)).lists[0].map((column) => ({ ...column, index: column.index + side * RIGHT })),
    );
    return { noun: "rows", lists };
  }
  const keys = keysOf(source.aggregation, schemaOf);
  if (!keys) return namingOfArray(schemaOf(anchorOf(source.aggregation) ?? 0));
  return { noun: "group", lists: [keys.map((key, index) => ({ ...key, index })).slice(0, MOST_COLUMNS)] };
}

/** An array's rows are named by its identity or, if it has none, by its first columns. */
export function namingOfArray(schema: ArraySchema): RowNaming {
  const fields = fieldsOf(schema);
  const columns = identityColumns(schema).map((index) => ({ ...fields[index], index }));
  return {
    noun: "row",
    lists: [
      columns.filter(({ name }) => name !== HASH_DIMENSION && !(name === "" && schema.placedBy)).slice(0, MOST_COLUMNS),
    ],
  };
}

/**
 * The fields of an aggregation's keys. Only a key that is a plain column has a name. Undefined if the aggregation's
 * rows are pairs, and not groups.
 */
function keysOf(aggregation: Aggregation, schemaOf: SchemaOf): Field[] | undefined {
  const named = (key: Expression, source: Source, restated: Expression | undefined): Field => ({
    name: restated?.kind === "column" ? nameOfColumn(source, restated.index, schemaOf) : "",
    type: key.type,
  });
  if (aggregation.kind === "grouped") {
    const [{ source, steps }] = aggregation.feeds;
    return aggregation.spec.keys.map((key) => named(key, source, inlined(key, steps)));
  }
  const { side, join, grouping } = aggregation.spec;
  const anchor = { kind: "array", array: aggregation.arrays[side], runOrder: join.inputs[side].runOrder } as const;
  return grouping?.keys.map((key) => named(key, anchor, key));
}

function nameOfColumn(source: Source, index: number, schemaOf: SchemaOf): string {
  const ofArray = (array: number | undefined, column: number): Field | undefined =>
    array === undefined ? undefined : fieldsOf(schemaOf(array)).at(column);
  if (source.kind === "array") return ofArray(source.array, index)?.name ?? "";
  if (source.kind === "pairs") return ofArray(source.join.arrays[Number(index >= RIGHT)], index % RIGHT)?.name ?? "";
  if (source.kind !== "aggregation") return "";
  const keys = keysOf(source.aggregation, schemaOf);
  return (keys ? keys.at(index) : ofArray(anchorOf(source.aggregation), index))?.name ?? "";
}
