/** The types of PostgreSQL that clients may send, and that we send. */
import { must } from "../../../../shared/base/errors.ts";
import type { DataType, Field } from "../../../../shared/data/types.ts";

export interface PostgresType {
  readonly oid: number;
  readonly name: string;
  /** As `format_type` gives it. */
  readonly spelling: string;
  /** −1 if its values differ in size. */
  readonly bytes: number;
  readonly category: string;
  /** What its values are here. */
  readonly holds: DataType;
  /** A list has its `item`, and any other type the oid of its lists. */
  readonly item?: PostgresType;
  readonly listOid?: number;
}

/** Of those that hold the same, results have the first. All times are instants. */
const SCALARS: readonly (readonly [string, number, number, string, number, string, DataType])[] = [
  // name, oid, its list's oid, spelling, bytes, category, holds
  ["bool", 16, 1000, "boolean", 1, "B", "bool"],
  ["int8", 20, 1016, "bigint", 8, "N", "int64"],
  ["int4", 23, 1007, "integer", 4, "N", "int32"],
  ["int2", 21, 1005, "smallint", 2, "N", "int32"],
  ["oid", 26, 1028, "oid", 4, "N", "int64"],
  ["float4", 700, 1021, "real", 4, "N", "float"],
  ["float8", 701, 1022, "double precision", 8, "N", "double"],
  ["numeric", 1700, 1231, "numeric", -1, "N", "double"],
  ["text", 25, 1009, "text", -1, "S", "string"],
  ["varchar", 1043, 1015, "character varying", -1, "S", "string"],
  ["bpchar", 1042, 1014, "character", -1, "S", "string"],
  ["name", 19, 1003, "name", 64, "S", "string"],
  ["json", 114, 199, "json", -1, "U", "string"],
  ["uuid", 2950, 2951, "uuid", 16, "U", "string"],
  ["date", 1082, 1182, "date", 4, "D", "date"],
  ["timestamptz", 1184, 1185, "timestamp with time zone", 8, "D", "timestamp"],
  ["timestamp", 1114, 1115, "timestamp without time zone", 8, "D", "timestamp"],
  ["interval", 1186, 1187, "interval", 16, "T", "interval"],
];

export const TYPES = SCALARS.flatMap(([name, oid, listOid, spelling, bytes, category, holds]): PostgresType[] => {
  const item = { oid, name, spelling, bytes, category, holds, listOid };
  return [
    item,
    { oid: listOid, name: `_${name}`, spelling: `${spelling}[]`, bytes: -1, category: "A", holds: "string", item },
  ];
});

const BY_OID = new Map(TYPES.map((type) => [type.oid, type]));

export function typeWithOid(oid: number): PostgresType | undefined {
  return BY_OID.get(oid);
}

export function typeOf({ type, postgresType }: Omit<Field, "name">): PostgresType {
  const named = postgresType && TYPES.find(({ name }) => name === postgresType);
  return must(named || TYPES.find(({ holds, item }) => holds === type && !item), `PostgreSQL's type for ${type}`);
}

export function listTypeOf(item: DataType): PostgresType {
  return must(typeWithOid(typeOf({ type: item }).listOid ?? 0), "a type's list");
}
