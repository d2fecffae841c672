/** Our arrays and views as PostgreSQL's catalog sees them: all in one schema, and each with a number, its *oid*. */
import { crc32 } from "@node-rs/crc32";
import { byName, sumOf } from "../../../../shared/base/collections.ts";
import { quotedName } from "../../../../shared/compute/expressions/postgres.ts";
import { foldName, identityColumns, indexOfName } from "../../../../shared/data/schema.ts";
import { bytesOfChunk, type Chunk, liveRowsOf } from "../../../catalog/index.ts";
import { arrayPlan, type Binding, compileView, type Plan, planOfPlainView, traitsOf } from "../../../sql/index.ts";
import { type PostgresType, typeOf } from "../values/types.ts";

/** The oldest version that current tools all accept. From later ones, psql expects more of the catalog. */
export const VERSION = { text: "14.0", number: "140000" };
export const DATABASE = "arrayview";
/** The oids that PostgreSQL gives these. */
export const SCHEMAS = { pg_catalog: 11, public: 2200, information_schema: 13_000 };
export const OWNER = { oid: 10, name: "arrayview" };

const FIRST_OID = 16_384;

export interface Column {
  readonly name: string;
  readonly type: PostgresType;
  readonly isNullable: boolean;
  /** From 1. */
  readonly number: number;
}

export interface Index {
  readonly oid: number;
  readonly name: string;
  readonly isPrimary: boolean;
  readonly columns: readonly Column[];
  readonly relation: Relation;
}

export interface Relation {
  readonly oid: number;
  readonly name: string;
  /** An array is a table, and a view is materialized or plain. */
  readonly kind: "r" | "m" | "v";
  readonly columns: readonly Column[];
  readonly indexes: Index[];
  readonly sql?: string;
  readonly rows: number;
  readonly bytes: number;
}

/** An oid follows from a name, so that it is the same in each of a client's queries. */
export function oidOfName(name: string): number {
  return FIRST_OID + (crc32(foldName(name)) % 2 ** 30);
}

export function relationsOf(binding: Binding): Relation[] {
  const { catalog } = binding;
  const taken = new Set<number>();
  const oidOf = (name: string): number => {
    let oid = oidOfName(name);
    while (taken.has(oid)) oid++;
    taken.add(oid);
    return oid;
  };
  const listed = [
    ...[...catalog.arrays.values()].flatMap((array) =>
      array.name === undefined ? [] : { ...array, name: array.name, kind: "r" as const, plan: arrayPlan(array) },
    ),
    ...catalog.namedViews.map((view) => ({ ...view, kind: "m" as const, plan: compileView(view, catalog).plan })),
    ...[...catalog.plainViews.values()].map((view) => ({
      ...view,
      id: undefined,
      kind: "v" as const,
      plan: planOfPlainView(view, binding),
    })),
  ];
  return listed
    .sort((a, b) => byName(a.name, b.name))
    .map((entry) => {
      const { id, name, kind, plan } = entry;
      const chunks: Chunk[] = "chunks" in entry ? [...entry.chunks.values()] : [];
      const [rows, bytes] = [kind === "r" ? sumOf(chunks, liveRowsOf) : -1, sumOf(chunks, bytesOfChunk)];
      const columns = columnsOf(plan);
      const relation: Relation = {
        oid: oidOf(name),
        name,
        kind,
        columns,
        indexes: [],
        sql: "sql" in entry ? entry.sql : undefined,
        rows,
        bytes,
      };
      const addIndex = (own: string, names: readonly string[], isPrimary: boolean): unknown =>
        relation.indexes.push({
          oid: oidOf(own),
          name: own,
          isPrimary,
          relation,
          columns: names.map((each) => columns[indexOfName(columns, each)]),
        });
      if ("schema" in entry && entry.schema.identity.kind !== "duplicates")
        addIndex(
          `${name}_pkey`,
          identityColumns(entry.schema).map((column) => plan.fields[column].name),
          true,
        );
      for (const index of catalog.indexes) if (index.relation === id) addIndex(index.name, [index.column], false);
      return relation;
    });
}

function columnsOf(plan: Plan): Column[] {
  const { nullable } = traitsOf(plan);
  return plan.fields
    .flatMap((field, i) =>
      field.name === "" ? [] : { name: field.name, type: typeOf(field), isNullable: nullable[i] },
    )
    .map((column, i) => ({ ...column, number: i + 1 }));
}

/** Such as `(ra, dec)`. */
export function keyOf({ columns }: Index): string {
  return `(${columns.map(({ name }) => quotedName(name)).join(", ")})`;
}

export function definitionOf(index: Index): string {
  const { name, isPrimary, relation } = index;
  return `CREATE ${isPrimary ? "UNIQUE " : ""}INDEX ${quotedName(name)} ON public.${quotedName(relation.name)} USING btree ${keyOf(index)}`;
}
