/** Turns a view of a similarity join back into a query of the rows that the join matched. */
import { SHAPES } from "../../shared/compute/shapes/registry.ts";
import { foldName, indexOfName } from "../../shared/data/schema.ts";
import { sqlName } from "../../shared/data/sql-names.ts";
import type { Neighbours } from "../../shared/wire/protocol/api.ts";
import { nameOfComputed } from "./bind/select.ts";
import { parserOf } from "./parse/query.ts";
import type { CompiledView, Plan } from "./plan.ts";
import type { Select, Source, Term } from "./syntax.ts";
import { SqlText } from "./text.ts";
import { type Name, spells, Tokens } from "./tokens.ts";
import { traitsOf } from "./traits.ts";

interface Key {
  readonly column: string;
  readonly term: string;
  /** The side of which it is a plain column, if it is one. */
  readonly side?: Name;
}

/** Undefined unless the view's own `FROM` begins with a similarity join, and its rows say whose matches they are of. */
export function neighboursOf({ definition, plan }: CompiledView): Neighbours | undefined {
  const sql = new SqlText(definition.sql);
  const query = parserOf(sql).query();
  const select = query.kind === "with" ? query.body : query;
  if (select.kind !== "select") return undefined;
  const [{ first, joins }, ...otherChains] = select.from;
  const [join, ...laterJoins] = joins;
  const [a, b] = [nameOf(first), join && nameOf(join.source)];
  // Without a grouping or an identity, one row may stand for several of `a`'s.
  if (!join?.shapes || !a || !b || !(select.groupBy || traitsOf(plan).identity)) return undefined;
  const keys = keysOf(select, a, plan, sql);
  if (keys.length === 0) return undefined;
  const matched = keys.every(({ side }) => isNamed(side, b)) ? a : b;

  const measured = join.shapes.find(({ name }) => SHAPES.get(name.text.toUpperCase())?.metric);
  const name = ["distance", measured?.args[0]?.quantities[0]?.unit].filter(Boolean).join("_");
  const distance = measured ? `DISTANCE(${sql.of(a)}, ${sql.of(b)}) AS ${name}, ` : "";
  const end = Math.max(...select.from.flatMap((chain) => [chain.first, ...chain.joins].map((each) => each.end)));
  const rest = sql.of({ start: join.start, end });
  return {
    select: [
      sql.of({ start: query.start, end: select.start }).replace(/[(\s]+$/, "\n"),
      `SELECT ${laterJoins.length + otherChains.length > 0 ? "DISTINCT " : ""}${distance}${sql.of(matched)}.*\n`,
      // A row with no match has no neighbours, and not one of NULLs.
      `FROM ${sql.of(first)} ${rest.replace(/^LEFT\b\s*(OUTER\b\s*)?/i, "")}`,
    ].join(""),
    where: select.where ? textOf(select.where, sql) : null,
    keys: keys.map(({ column, term }) => ({ column, term })),
    hasDistance: measured !== undefined,
  };
}

function nameOf(source: Source): Name | undefined {
  return source.alias ?? (source.kind === "named" ? source.name : undefined);
}

function isNamed(name: Name | undefined, side: Name): boolean {
  return foldName(name?.text ?? "") === foldName(side.text);
}

/** A term's span leaves out the parentheses at its ends, as in `a + b) * c`. This has them. */
function textOf(term: Term, sql: SqlText): string {
  const tokens = new Tokens(sql, term.start);
  let [depth, least] = [0, 0];
  while (tokens.last.end < term.end) {
    const token = tokens.next();
    depth += Number(spells(token, "(")) - Number(spells(token, ")"));
    least = Math.min(least, depth);
  }
  return "(".repeat(-least) + sql.of(term) + ")".repeat(depth - least);
}

/**
 * The view's grouping columns, or else the columns of the side `a` that it lists or that identify its rows. There are
 * none if a grouping column cannot be told.
 */
function keysOf({ items, groupBy }: Select, a: Name, plan: Plan, sql: SqlText): Key[] {
  const selected = items.flatMap((item) => (item.kind === "term" ? item : []));
  const listed = selected.map(({ term, alias }) => keyOf(term, alias, plan, sql));
  const stars = items.flatMap((item) => (item.kind === "star" ? item : []));
  const isRestOfA = stars.length === 1 && isNamed(stars[0].table, a) && !listed.includes(undefined);
  const identity = identityKeys(plan, listed, isRestOfA ? a : undefined, sql);
  if (!groupBy)
    return (stars.length > 0 ? identity : listed).flatMap((key) => (key && isNamed(key.side, a) ? key : []));

  const keys = groupBy.flatMap((term) => {
    const text = foldName(term.kind === "column" && !term.table ? term.name.text : sql.of(term));
    const item =
      term.kind === "number"
        ? items[Number(term.text) - 1]
        : selected.find((own) => [sql.of(own.term), own.alias?.text ?? ""].map(foldName).includes(text));
    if (item?.kind === "term") return keyOf(item.term, item.alias, plan, sql);
    return keyOf(term, undefined, plan, sql) ?? (text === "all" ? identity : undefined);
  });
  return keys.every((key) => key !== undefined) ? keys : [];
}

/** Undefined if the view has no column for the term. */
function keyOf(term: Term, alias: Name | undefined, { fields }: Plan, sql: SqlText): Key | undefined {
  const isColumn = term.kind === "column";
  const field = fields[indexOfName(fields, alias?.text ?? (isColumn ? term.name.text : nameOfComputed(term, sql)))];
  if (!field) return undefined;
  return isColumn
    ? { column: field.name, term: sql.of(term), side: term.table }
    : { column: field.name, term: `(${textOf(term, sql)})` };
}

/** The columns that tell the view's rows apart. Those that are not `listed` come from the star of the side `starred`. */
function identityKeys(
  plan: Plan,
  listed: readonly (Key | undefined)[],
  starred: Name | undefined,
  sql: SqlText,
): (Key | undefined)[] {
  return (traitsOf(plan).identity ?? []).map((place) => {
    const column = plan.fields[place].name;
    const ofStar = starred && { column, term: `${sql.of(starred)}.${sqlName(column)}`, side: starred };
    return listed.find((key) => key?.column === column) ?? ofStar;
  });
}
