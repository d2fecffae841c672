import type { DataType, Field } from "./types.ts";

export interface Dimension extends Field {
  readonly type: "int64" | "double" | "timestamp";
  /** Inclusive bounds. Null leaves one open. */
  readonly low: number | null;
  readonly high: number | null;
  /** Null lets chunks adapt to the data along this dimension. */
  readonly chunkLength: number | null;
}

export interface Attribute extends Field {
  readonly nullable: boolean;
}

/** What tells one row from another. */
export type Identity =
  | { readonly kind: "position" }
  | { readonly kind: "key"; readonly columns: readonly number[] }
  | { readonly kind: "duplicates" };

export interface ArraySchema {
  readonly dimensions: readonly Dimension[];
  readonly attributes: readonly Attribute[];
  readonly identity: Identity;
  /** Set in a table: the columns from which its one dimension is computed. See `tables.ts`. */
  readonly placedBy?: readonly number[];
  /** The columns whose types were guessed from a file. The others' are declared. */
  readonly guessed?: readonly number[];
  /** Oldest first. */
  readonly typeChanges?: readonly TypeChange[];
}

/** What a column was until `version` changed it. */
export interface TypeChange {
  readonly version: number;
  readonly column: number;
  readonly type: DataType;
  readonly isGuessed: boolean;
}

export function isGuessed(schema: ArraySchema, column: number): boolean {
  return schema.guessed?.includes(column) ?? false;
}

export function isDimensionType(type: DataType): type is Dimension["type"] {
  return type === "int64" || type === "double" || type === "timestamp";
}

/** An array's columns are its dimensions, then its attributes. */
export function fieldsOf(schema: ArraySchema): Field[] {
  return [...schema.dimensions, ...schema.attributes].map(({ name, type }) => ({ name, type }));
}

/** The columns that users see, which are all but a table's slot. */
export function namedFieldsOf(schema: ArraySchema): Field[] {
  return fieldsOf(schema).slice(Number(schema.placedBy !== undefined));
}

/** The columns that a delete must give. Without an identity, that is all of them. */
export function identityColumns(schema: ArraySchema): readonly number[] {
  if (schema.identity.kind === "key") return schema.identity.columns;
  return (schema.identity.kind === "position" ? schema.dimensions : fieldsOf(schema)).map((_, index) => index);
}

export function isKeyColumn({ identity }: ArraySchema, column: number): boolean {
  return identity.kind === "key" && identity.columns.includes(column);
}

export function isNullable(schema: ArraySchema, column: number): boolean {
  if (isKeyColumn(schema, column)) return false;
  return schema.attributes[column - schema.dimensions.length]?.nullable ?? false;
}

/** Two dimensions that order a run: rows are cut into strips along the first, and sorted along the second. */
export type SortAxes = readonly [strip: number, sweep: number];

/** All that a node needs to know of an array: how many dimensions it has, and which order its runs. */
export interface RunOrder {
  readonly rank: number;
  readonly sortAxes: SortAxes;
}

/** Sorts by the last two dimensions that are not times, since joins are mostly in space. Part of the stored format. */
export function runOrderOf({ dimensions }: Pick<ArraySchema, "dimensions">): RunOrder {
  const indexes = dimensions.map((_, index) => index);
  const isTime = (index: number): boolean => dimensions[index].type === "timestamp";
  const [strip, sweep = strip] = [...indexes.filter(isTime), ...indexes.filter((index) => !isTime(index))].reverse();
  // Strips are zones of latitude, whichever way round the two were declared.
  const sortAxes: SortAxes = isLatitudeName(dimensions[sweep].name) ? [sweep, strip] : [strip, sweep];
  return { rank: dimensions.length, sortAxes };
}

/** Run order is stored, so this cannot follow the fuller list in `geometry/position-names.ts`. */
function isLatitudeName(name: string): boolean {
  return /^(lat|latitude|dec)$/i.test(name);
}

const BEYOND_ASCII = /[^ -~]/;

/** Names ignore letter case. */
export function foldName(name: string): string {
  return (BEYOND_ASCII.test(name) ? name.normalize() : name).toLowerCase();
}

export function indexOfName(named: readonly { readonly name: string }[], name: string): number {
  const folded = foldName(name);
  return named.findIndex((item) => foldName(item.name) === folded);
}
