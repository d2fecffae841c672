/** The tables of `pg_catalog` and `information_schema`, with the columns that clients read. */
import { withRows } from "../../../../shared/data/columns/table.ts";
import type { Field, Value } from "../../../../shared/data/types.ts";
import { listOf } from "../../../../shared/data/values/lists.ts";
import type { Plan } from "../../../sql/index.ts";
import { TYPES } from "../values/types.ts";
import { type Column, DATABASE, definitionOf, type Index, OWNER, type Relation, SCHEMAS } from "./relations.ts";

export interface Facts {
  readonly relations: readonly Relation[];
  readonly settings: ReadonlyMap<string, string>;
  readonly cursors: readonly string[];
}

type Row = Record<string, Value | boolean | undefined>;

/** Its columns, as `name:type`, and its rows. A value that a row lacks is 0, false, or NULL for a text. */
type Table = readonly [columns: string, rows?: (facts: Facts) => Row[]];

const [HEAP, BTREE] = [2, 403];
const BITS = new Map(Object.entries({ int4: 32, int8: 64, float4: 24, float8: 53 }));

const indexesIn = ({ relations }: Facts): Index[] => relations.flatMap(({ indexes }) => indexes);
const keysIn = (facts: Facts): Index[] => indexesIn(facts).filter(({ isPrimary }) => isPrimary);
const columnsIn = ({ relations }: Facts): (Column & { relation: Relation })[] =>
  relations.flatMap((relation) => relation.columns.map((column) => ({ ...column, relation })));
const ofKind = ({ relations }: Facts, kinds: string): Relation[] =>
  relations.filter(({ kind }) => kinds.includes(kind));
const tableNamed = ({ name }: Relation): Row => ({ table_catalog: DATABASE, table_schema: "public", table_name: name });
const constraintNamed = ({ name, relation }: Index): Row => ({
  constraint_catalog: DATABASE,
  constraint_schema: "public",
  constraint_name: name,
  ...tableNamed(relation),
});

const TABLE_NAME = "table_catalog table_schema table_name:name";
const CONSTRAINT_NAME = `constraint_catalog constraint_schema constraint_name:name ${TABLE_NAME}`;

export const PG_CATALOG = new Map<string, Table>(
  Object.entries({
    pg_namespace: [
      "oid:int nspname:name nspowner:int nspacl:_text",
      () => Object.entries(SCHEMAS).map(([nspname, oid]) => ({ oid, nspname, nspowner: OWNER.oid })),
    ],
    pg_class: [
      `oid:int relname:name relnamespace:int reltype:int reloftype:int relowner:int relam:int reltablespace:int relpages:int
     reltuples:int reltoastrelid:int relhasindex:bool relisshared:bool relpersistence relkind relnatts:int relchecks:int
     relhasrules:bool relhastriggers:bool relhassubclass:bool relrowsecurity:bool relforcerowsecurity:bool
     relispopulated:bool relreplident relispartition:bool relacl:_text reloptions:_text relpartbound`,
      (facts) => {
        const common = {
          relnamespace: SCHEMAS.public,
          relowner: OWNER.oid,
          relpersistence: "p",
          relreplident: "d",
          relispopulated: true,
        };
        return [
          ...facts.relations.map(({ oid, name, kind, columns, indexes, rows }) => ({
            ...common,
            oid,
            relname: name,
            relkind: kind,
            relam: kind === "v" ? 0 : HEAP,
            relnatts: columns.length,
            relhasindex: indexes.length > 0,
            reltuples: rows,
          })),
          ...indexesIn(facts).map(({ oid, name, columns }) => ({
            ...common,
            oid,
            relname: name,
            relkind: "i",
            relam: BTREE,
            relnatts: columns.length,
          })),
        ];
      },
    ],
    pg_attribute: [
      `attrelid:int attname:name atttypid:int attstattarget:int attlen:int attnum:int attndims:int atttypmod:int attstorage
     attcompression attnotnull:bool atthasdef:bool attidentity attgenerated attisdropped:bool attislocal:bool
     attcollation:int attacl:_text attoptions:_text`,
      (facts) =>
        [...facts.relations, ...indexesIn(facts)].flatMap(({ oid, columns }) =>
          columns.map(({ name, type, isNullable }, i) => ({
            attrelid: oid,
            attname: name,
            atttypid: type.oid,
            attstattarget: -1,
            attlen: type.bytes,
            attnum: i + 1,
            atttypmod: -1,
            attstorage: "p",
            attcompression: "",
            attnotnull: !isNullable,
            attidentity: "",
            attgenerated: "",
            attislocal: true,
          })),
        ),
    ],
    pg_type: [
      `oid:int typname:name typnamespace:int typowner:int typlen:int typtype typcategory typisdefined:bool typdelim typrelid:int
     typelem:int typarray:int typinput typnotnull:bool typbasetype:int typtypmod:int typndims:int typcollation:int typdefault`,
      () =>
        TYPES.map(({ oid, name, bytes, category, item, listOid }) => ({
          oid,
          typname: name,
          typnamespace: SCHEMAS.pg_catalog,
          typowner: OWNER.oid,
          typlen: bytes,
          typtype: "b",
          typcategory: category,
          typisdefined: true,
          typdelim: ",",
          typelem: item?.oid,
          typarray: listOid,
          typinput: item ? "array_in" : `${name}in`,
          typtypmod: -1,
        })),
    ],
    pg_index: [
      `indexrelid:int indrelid:int indnatts:int indnkeyatts:int indisunique:bool indisprimary:bool indisexclusion:bool
     indimmediate:bool indisclustered:bool indisvalid:bool indisready:bool indislive:bool indisreplident:bool indkey:int2vector
     indcollation:int2vector indclass:int2vector indoption:int2vector indexprs indpred`,
      (facts) =>
        indexesIn(facts).map(({ oid, relation, columns, isPrimary }) => {
          const zeros = columns.map(() => 0).join(" ");
          return {
            indexrelid: oid,
            indrelid: relation.oid,
            indnatts: columns.length,
            indnkeyatts: columns.length,
            indisunique: isPrimary,
            indisprimary: isPrimary,
            indimmediate: true,
            indisvalid: true,
            indisready: true,
            indislive: true,
            indkey: columns.map(({ number }) => number).join(" "),
            indcollation: zeros,
            indclass: zeros,
            indoption: zeros,
          };
        }),
    ],
    pg_constraint: [
      `oid:int conname:name connamespace:int contype condeferrable:bool condeferred:bool convalidated:bool conrelid:int
     connoinherit:bool conislocal:bool coninhcount:int
     contypid:int conindid:int conparentid:int confrelid:int confupdtype confdeltype confmatchtype conkey:_int8 confkey:_int8 conbin`,
      (facts) =>
        keysIn(facts).map(({ oid, name, relation, columns }) => ({
          oid,
          conname: name,
          connamespace: SCHEMAS.public,
          contype: "p",
          convalidated: true,
          conrelid: relation.oid,
          conindid: oid,
          conkey: listOf(columns.map(({ number }) => String(number))),
        })),
    ],
    pg_am: [
      "oid:int amname:name amtype",
      () => [
        { oid: HEAP, amname: "heap", amtype: "t" },
        { oid: BTREE, amname: "btree", amtype: "i" },
      ],
    ],
    pg_database: [
      "oid:int datname:name datdba:int encoding:int datcollate datctype datistemplate:bool datallowconn:bool datconnlimit:int dattablespace:int datacl:_text",
      () => [
        {
          oid: 1,
          datname: DATABASE,
          datdba: OWNER.oid,
          encoding: 6,
          datcollate: "C",
          datctype: "C",
          datallowconn: true,
          datconnlimit: -1,
        },
      ],
    ],
    pg_roles: [
      `oid:int rolname:name rolsuper:bool rolinherit:bool rolcreaterole:bool rolcreatedb:bool rolcanlogin:bool
     rolreplication:bool rolconnlimit:int rolvaliduntil rolbypassrls:bool`,
      () => [{ oid: OWNER.oid, rolname: OWNER.name, rolinherit: true, rolconnlimit: -1 }],
    ],
    pg_settings: ["name:name setting", ({ settings }) => [...settings].map(([name, setting]) => ({ name, setting }))],
    pg_cursors: ["name", ({ cursors }) => cursors.map((name) => ({ name }))],
    pg_tables: [
      "schemaname tablename:name tableowner hasindexes:bool",
      (facts) =>
        ofKind(facts, "r").map(({ name, indexes }) => ({
          schemaname: "public",
          tablename: name,
          tableowner: OWNER.name,
          hasindexes: indexes.length > 0,
        })),
    ],
    pg_views: [
      "schemaname viewname:name viewowner definition",
      (facts) =>
        ofKind(facts, "v").map(({ name, sql }) => ({
          schemaname: "public",
          viewname: name,
          viewowner: OWNER.name,
          definition: sql,
        })),
    ],
    pg_matviews: [
      "schemaname matviewname:name matviewowner definition",
      (facts) =>
        ofKind(facts, "m").map(({ name, sql }) => ({
          schemaname: "public",
          matviewname: name,
          matviewowner: OWNER.name,
          definition: sql,
        })),
    ],
    pg_indexes: [
      "schemaname tablename:name indexname:name indexdef",
      (facts) =>
        indexesIn(facts).map((index) => ({
          schemaname: "public",
          tablename: index.relation.name,
          indexname: index.name,
          indexdef: definitionOf(index),
        })),
    ],
    // Clients also ask for what arrayview has none of.
    pg_attrdef: ["oid:int adrelid:int adnum:int adbin"],
    pg_auth_members: ["roleid:int member:int"],
    pg_collation: ["oid:int collname collnamespace:int"],
    pg_description: ["objoid:int classoid:int objsubid:int description"],
    pg_enum: ["oid:int enumtypid:int enumsortorder:int enumlabel"],
    pg_extension: ["oid:int extname extnamespace:int extversion"],
    pg_inherits: ["inhrelid:int inhparent:int inhseqno:int inhdetachpending:bool"],
    pg_opclass: ["oid:int opcname opcdefault:bool"],
    pg_policy: ["oid:int polname polrelid:int polcmd polpermissive:bool polroles:_int8 polqual polwithcheck"],
    pg_proc: ["oid:int proname pronamespace:int prokind prorettype:int"],
    pg_publication: ["oid:int pubname puballtables:bool"],
    pg_publication_rel: ["oid:int prpubid:int prrelid:int"],
    pg_sequence: ["seqrelid:int seqstart:int seqincrement:int seqmax:int seqmin:int seqcache:int seqcycle:bool"],
    pg_statistic_ext: ["oid:int stxrelid:int stxname stxnamespace:int stxstattarget:int stxkind:_text"],
    pg_tablespace: ["oid:int spcname"],
  } satisfies Record<string, Table>),
);

/** Unlike PostgreSQL's, it lists materialized views too, or Grafana would not offer them. */
export const INFORMATION_SCHEMA = new Map<string, Table>(
  Object.entries({
    schemata: [
      "catalog_name schema_name:name schema_owner",
      () =>
        Object.keys(SCHEMAS).map((name) => ({ catalog_name: DATABASE, schema_name: name, schema_owner: OWNER.name })),
    ],
    tables: [
      `${TABLE_NAME} table_type is_insertable_into`,
      ({ relations }) =>
        relations.map((relation) => ({
          ...tableNamed(relation),
          table_type: relation.kind === "r" ? "BASE TABLE" : "VIEW",
          is_insertable_into: relation.kind === "r" ? "YES" : "NO",
        })),
    ],
    views: [
      `${TABLE_NAME} view_definition`,
      (facts) => ofKind(facts, "mv").map((view) => ({ ...tableNamed(view), view_definition: view.sql })),
    ],
    columns: [
      `${TABLE_NAME} column_name:name ordinal_position:int column_default is_nullable data_type character_maximum_length:int
     numeric_precision:int numeric_scale:int datetime_precision:int udt_schema udt_name is_identity is_generated`,
      (facts) =>
        columnsIn(facts).map(({ relation, name, number, isNullable, type }) => ({
          ...tableNamed(relation),
          column_name: name,
          ordinal_position: number,
          is_nullable: isNullable ? "YES" : "NO",
          data_type: type.spelling,
          character_maximum_length: null,
          numeric_precision: BITS.get(type.name) ?? null,
          numeric_scale: /^int\d/.test(type.name) ? 0 : null,
          datetime_precision: type.holds === "timestamp" ? 6 : null,
          udt_schema: "pg_catalog",
          udt_name: type.name,
          is_identity: "NO",
          is_generated: "NEVER",
        })),
    ],
    table_constraints: [
      `${CONSTRAINT_NAME} constraint_type`,
      (facts) => keysIn(facts).map((key) => ({ ...constraintNamed(key), constraint_type: "PRIMARY KEY" })),
    ],
    key_column_usage: [
      `${CONSTRAINT_NAME} column_name:name ordinal_position:int`,
      (facts) =>
        keysIn(facts).flatMap((key) =>
          key.columns.map(({ name }, i) => ({ ...constraintNamed(key), column_name: name, ordinal_position: i + 1 })),
        ),
    ],
  } satisfies Record<string, Table>),
);

export function planOfTable([columns, rowsOf]: Table, facts: Facts): Plan {
  const fields = columns.split(/\s+/).map((column): Field => {
    const [name, own] = column.split(":");
    if (own === "int" || own === "bool") return { name, type: own === "int" ? "int64" : own };
    return { name, type: "string", ...(own && { postgresType: own }) };
  });
  const valueIn = (row: Row, { name, type }: Field): Value => {
    const { [name]: value = type === "string" ? null : 0 } = row;
    return typeof value === "boolean" ? Number(value) : value;
  };
  const rows = (rowsOf?.(facts) ?? []).map((row) => fields.map((field) => valueIn(row, field)));
  return { kind: "table", ...withRows(fields, rows) };
}
