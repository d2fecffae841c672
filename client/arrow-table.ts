/**
 * An Arrow table as an IPC stream, whichever copy of `apache-arrow` made it: another version, or the one that `require`
 * loads. Arrow's writer knows only its own classes, so the table's buffers are wrapped in those. None is copied.
 */
import * as arrow from "apache-arrow";
import { ArrowWriter } from "../formats/arrow/to-arrow.ts";
import { entryOf } from "../shared/base/collections.ts";

/** What the tables of every copy have in common. TypeScript too takes two copies' classes for different types. */
export interface ArrowTable {
  readonly schema: { readonly fields: readonly unknown[] };
  readonly batches: readonly unknown[];
}

export function isArrowTable(value: unknown): value is arrow.Table {
  return (
    typeof value === "object" &&
    value !== null &&
    "schema" in value &&
    "batches" in value &&
    Array.isArray(value.batches)
  );
}

export function streamOfTable(table: arrow.Table): Uint8Array {
  const schema = new arrow.Schema(table.schema.fields.map(ownField), new Map(table.schema.metadata));
  const struct = new arrow.Struct(schema.fields);
  // Batches that share a dictionary must go on sharing it, or it would be written for each.
  const dictionaries = new Map<arrow.Vector, arrow.Vector>();

  function ownData<T extends arrow.DataType>(data: arrow.Data, type: T): arrow.Data<T> {
    const { offset, length, nullCount, buffers, dictionary, variadicBuffers, stride } = data;
    const children = data.children.map((child, i) => ownData(child, type.children[i].type));
    const values =
      dictionary && arrow.DataType.isDictionary(type)
        ? entryOf(
            dictionaries,
            dictionary,
            () => new arrow.Vector(dictionary.data.map((part) => ownData(part, type.dictionary))),
          )
        : undefined;
    // Older versions hold a 64-bit value as two of 32 bits, which the stride says.
    return Object.assign(new arrow.Data(type, offset, length, nullCount, buffers, children, values, variadicBuffers), {
      stride,
    });
  }

  const batches = table.batches.map(({ data }) => new arrow.RecordBatch(schema, ownData(data, struct)));
  return new ArrowWriter(schema).write(batches).finish();
}

function ownField({ name, type, nullable, metadata }: arrow.Field): arrow.Field {
  return new arrow.Field(name, ownType(type), nullable, new Map(metadata));
}

/** The writer tells types apart by `typeId` and their plain properties, so all can have the one base class. */
function ownType(type: arrow.DataType): arrow.DataType {
  const inner = arrow.DataType.isDictionary(type) && {
    dictionary: ownType(type.dictionary),
    indices: ownType(type.indices),
  };
  const properties = { ...type, ...inner, typeId: type.typeId, children: type.children?.map(ownField) };
  return Object.setPrototypeOf(properties, arrow.DataType.prototype);
}
