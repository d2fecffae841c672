/** The functions by which clients ask about the server and its catalog. */
import { call, type Expression, literal } from "../../../../shared/compute/expressions/expression.ts";
import { partsOfName, quotedName } from "../../../../shared/compute/expressions/postgres.ts";
import { foldName } from "../../../../shared/data/schema.ts";
import type { DataType, Value } from "../../../../shared/data/types.ts";
import { noSuch } from "../../../catalog/index.ts";
import { type Binder, callOf, type Term, termsWithin } from "../../../sql/index.ts";
import { TYPES } from "../values/types.ts";
import { argumentsOf, type Call, computed, postgresTypeOf, typed } from "./calls.ts";
import { DATABASE, definitionOf, keyOf, OWNER, oidOfName, SCHEMAS, VERSION } from "./relations.ts";
import { type Facts, PG_CATALOG } from "./tables.ts";

/** What they know of the cluster, and of who asks. */
export interface Known extends Facts {
  readonly user: string;
  readonly number: number;
}

type CatalogFunction = (term: Call, binder: Binder, known: Known) => Expression | undefined;

type Pairs = readonly (readonly [oid: number, value: Value])[];

/** A function that ignores its arguments. Most ask about what arrayview has none of. */
function always(type: DataType, value: Value | ((known: Known) => Value)): CatalogFunction {
  return (_term, _binder, known) => literal(typeof value === "function" ? value(known) : value, type);
}

function each(names: string, own: CatalogFunction): Record<string, CatalogFunction> {
  return Object.fromEntries(names.split(" ").map((name) => [name, own]));
}

/** The value that is paired with `key`, and else NULL. */
function choice(key: Expression, pairs: readonly (readonly [Value, Value])[], type: DataType): Expression {
  if (key.kind === "literal" || pairs.length === 0)
    return literal(pairs.find(([own]) => key.kind === "literal" && own === key.value)?.[1] ?? null, type);
  const args = pairs.flatMap(([own, value]) => [
    call("=", [key, literal(own, key.type)], "bool"),
    literal(value, type),
  ]);
  return { kind: "case", args: [...args, literal(null, type)], type };
}

/** A function of an oid. A relation may also be given by its name. */
function byOid(type: DataType, pairsOf: (known: Known) => Pairs): CatalogFunction {
  return (term, binder, known) => {
    const [first, ...rest] = term.args;
    const args = first?.kind === "string" ? [callOf("::REGCLASS", [first], first), ...rest] : term.args;
    return choice(argumentsOf({ ...term, args }, binder, ["int64"], 2)[0], pairsOf(known), type);
  };
}

const indexesIn = ({ relations }: Known) => relations.flatMap(({ indexes }) => indexes);
const typeNames = (): Pairs => TYPES.map(({ oid, spelling }) => [oid, spelling]);
const typeSpellings = (): Pairs => [...typeNames(), ...TYPES.map(({ oid, name }) => [oid, name] as const)];
const schemaNames = (): Pairs => Object.entries(SCHEMAS).map(([name, oid]) => [oid, name]);
const classNames = (known: Known): Pairs => [
  ...[...known.relations, ...indexesIn(known)].map(({ oid, name }) => [oid, quotedName(name)] as const),
  ...[...PG_CATALOG.keys()].map((name) => [oidOfName(name), name] as const),
];

/** A cast between an oid and a name. Unless it `isLenient`, a constant name must be known. */
function named(noun: string, namesOf: (known: Known) => Pairs, isLenient = false): CatalogFunction {
  return (term, binder, known) => {
    if (term.args.length !== 1) binder.refuse(term, `${term.name} takes one argument`);
    const [given, pairs] = [binder.bind(term.args[0]), namesOf(known)];
    if (given.type !== "string") return choice(binder.cast(given, "int64", term), pairs, "string");
    if (given.kind !== "literal")
      return choice(
        given,
        pairs.map(([oid, name]) => [name, oid]),
        "int64",
      );
    if (given.value === null || /^\d+$/.test(String(given.value))) return binder.cast(given, "int64", term);
    const plain = (name: Value): string =>
      foldName(noun === "type" ? String(name) : (partsOfName(String(name)).at(-1) ?? ""));
    const [oid = null] = pairs.find(([, name]) => plain(name) === plain(given.value)) ?? [];
    if (oid === null && !isLenient) binder.binding.sql.refuse(term, `there is no ${noun} ${given.value}`, "not_found");
    return literal(oid, "int64");
  };
}

/** With a second argument above 0, it gives just that column of the index. */
function indexDefinition(term: Call, binder: Binder, known: Known): Expression {
  const [oid, place = literal(0, "int64")] = argumentsOf(
    term,
    binder,
    term.args.length > 1 ? ["int64", "int64"] : ["int64"],
    1,
  );
  const key = call(
    "CONCAT_WS",
    [literal(" ", "string"), oid, place].map((part) => binder.cast(part, "string", term)),
    "string",
  );
  const pairs = indexesIn(known).flatMap((index) =>
    [definitionOf(index), ...index.columns.map(({ name }) => quotedName(name))].map(
      (text, i) => [`${index.oid} ${i}`, text] as const,
    ),
  );
  return choice(key, pairs, "string");
}

function currentSetting(term: Call, binder: Binder, { settings }: Known): Expression {
  const [given] = argumentsOf(term, binder, ["string"], 1);
  const name = given.kind === "literal" && given.value !== null ? String(given.value).toLowerCase() : undefined;
  if (name !== undefined && !settings.has(name) && term.args.length === 1)
    binder.refuse(term, noSuch("setting", name, [...settings.keys()]));
  return choice(name === undefined ? given : literal(name, "string"), [...settings], "string");
}

/** Names here ignore letter case, so one in the catalog equals a constant in any case. That is how `\d Stars` finds its array. */
function ignoringCase(term: Call, binder: Binder): Expression | undefined {
  const isName = (arg: Term): boolean => arg.kind === "column" && postgresTypeOf(binder.bind(arg), binder) === "name";
  const isConstant = (arg: Term): boolean =>
    termsWithin(arg).every(({ kind }) => ["string", "parameter", "cast"].includes(kind));
  if (term.args.length !== 2 || !term.args.some(isConstant) || !term.args.some(isName)) return undefined;
  if (term.name.endsWith("~")) return binder.bind({ ...term, name: `${term.name}*` });
  return binder.bind({ ...term, args: term.args.map((arg) => callOf("LOWER", [arg], arg)) });
}

export const FUNCTIONS: Record<string, CatalogFunction> = {
  ...each("= <> LIKE ~ !~", ignoringCase),
  "::REGCLASS": named("relation", classNames),
  "::REGTYPE": named("type", typeSpellings),
  "::REGNAMESPACE": named("schema", schemaNames),
  TO_REGCLASS: named("relation", classNames, true),
  TO_REGTYPE: named("type", typeSpellings, true),
  FORMAT_TYPE: byOid("string", typeNames),
  PG_GET_VIEWDEF: byOid("string", ({ relations }) => relations.map(({ oid, sql = null }) => [oid, sql])),
  PG_GET_INDEXDEF: indexDefinition,
  PG_GET_CONSTRAINTDEF: byOid("string", (known) =>
    indexesIn(known).map((index) => [index.oid, `PRIMARY KEY ${keyOf(index)}`]),
  ),
  ...each(
    "PG_RELATION_SIZE PG_TABLE_SIZE PG_TOTAL_RELATION_SIZE",
    byOid("int64", ({ relations }) =>
      relations.flatMap(({ oid, kind, bytes }) => (kind === "r" ? [[oid, bytes] as const] : [])),
    ),
  ),
  PG_SIZE_PRETTY: computed("pretty size", ["int64"], "string"),
  QUOTE_IDENT: computed("quoted name", ["string"], "string"),
  JSON_BUILD_OBJECT: (term, binder) => {
    if (term.args.length === 0 || term.args.length % 2 > 0)
      binder.refuse(term, "JSON_BUILD_OBJECT takes names and values in turn");
    return typed(
      call(
        "json object",
        term.args.map((arg) => binder.bind(arg)),
        "string",
      ),
      "json",
    );
  },
  CURRENT_SETTING: currentSetting,
  VERSION: always("string", `PostgreSQL ${VERSION.text} (arrayview)`),
  CURRENT_DATABASE: always("string", DATABASE),
  CURRENT_SCHEMA: always("string", "public"),
  CURRENT_SCHEMAS: () => typed(literal("{public}", "string"), "_text"),
  CURRENT_USER: always("string", ({ user }) => user),
  PG_BACKEND_PID: always("int32", ({ number }) => number),
  PG_GET_USERBYID: always("string", OWNER.name),
  PG_ENCODING_TO_CHAR: always("string", "UTF8"),
  ...each(
    "PG_TABLE_IS_VISIBLE PG_TYPE_IS_VISIBLE PG_COLLATION_IS_VISIBLE PG_FUNCTION_IS_VISIBLE HAS_SCHEMA_PRIVILEGE HAS_TABLE_PRIVILEGE",
    always("bool", 1),
  ),
  PG_PARTITION_ANCESTORS: always("int64", null),
  ...each("PG_IS_IN_RECOVERY PG_RELATION_IS_PUBLISHABLE", always("bool", 0)),
  ...each(
    "PG_GET_EXPR PG_GET_FUNCTION_ARGUMENTS PG_GET_FUNCTION_RESULT PG_GET_SERIAL_SEQUENCE PG_GET_STATISTICSOBJDEF_COLUMNS OBJ_DESCRIPTION COL_DESCRIPTION SHOBJ_DESCRIPTION PG_ADVISORY_UNLOCK_ALL",
    always("string", null),
  ),
};
