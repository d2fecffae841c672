/**
 * Restates the functions that give rows. A list's items are those at the places of a series, as far as the list reaches:
 *
 *     SELECT UNNEST(l) FROM t     ─▶     SELECT UNNEST(l, n) FROM t, GENERATE_SERIES(1, 100) n WHERE n <= length of l
 */
import { entryOf } from "../../../../shared/base/collections.ts";
import { LIMITS } from "../../../../shared/base/limits.ts";
import { foldName } from "../../../../shared/data/schema.ts";
import {
  callOf,
  type Name,
  type Select,
  type SourceTerm,
  type SqlText,
  type Term,
  type TermOf,
  termsWithin,
} from "../../../sql/index.ts";

const GIVING_ROWS = ["UNNEST", "GENERATE_SUBSCRIPTS", "_PG_EXPANDARRAY"];

/** What the restating adds to a `SELECT`. */
interface Additions {
  readonly conditions: Term[];
  /** Each gives the term that takes the place of a call or a column, if one does. */
  readonly changes: ((term: TermOf<"call"> | TermOf<"column">) => Term | undefined)[];
}

export function withoutRowFunctions(select: Select, sql: SqlText): Select {
  const terms = select.items.flatMap((item) => (item.kind === "term" ? termsWithin(item.term) : []));
  const calls = terms.filter(
    (term): term is TermOf<"call"> => term.kind === "call" && GIVING_ROWS.includes(term.name) && term.args.length > 0,
  );
  const sources = select.from.flatMap(({ first, joins }) => [first, ...joins.map(({ source }) => source)]);
  if (calls.length === 0 && sources.every(({ kind }) => kind !== "function")) return select;

  const additions: Additions = { conditions: [], changes: [] };
  const from = select.from.map(({ first, joins }) => ({
    first: restated(first, additions),
    joins: joins.map((join) => ({ ...join, source: restated(join.source) })),
  }));
  if (calls.length > 0) {
    const name = { text: "the place in a list", start: calls[0].start, end: calls[0].end };
    from.push({
      first: seriesFor(
        name,
        calls.map(({ args }) => args[0]),
        additions,
      ),
      joins: [],
    });
    additions.changes.push((term) =>
      term.kind === "call" && calls.includes(term) ? { ...term, args: [...term.args, columnOf(name)] } : undefined,
    );
  }
  const { conditions, changes } = additions;
  if (
    conditions.length > 0 &&
    (select.items.some(({ kind }) => kind === "star") || terms.some((term) => term.kind === "call" && term.over))
  )
    sql.refuse(conditions[0], "there is no * and no window beside UNNEST; put that in a subquery");
  const changed = changes.reduce<Select>(withTerms, { ...select, from: [] });
  const args = [...(changed.where ? [changed.where] : []), ...conditions];
  return { ...changed, from, where: args.length > 1 ? { ...args[0], kind: "and", args } : args.at(0) };
}

/** A function of constants is a subquery. `UNNEST` of a column needs `additions`, which a join's source cannot have. */
function restated(source: SourceTerm, additions?: Additions): SourceTerm {
  if (source.kind !== "function") return source;
  const { name, args, alias = name, columns, start, end } = source;
  const [called, column] = [name.text.toUpperCase(), columns?.[0] ?? alias];
  if (
    additions &&
    called === "UNNEST" &&
    args.length === 1 &&
    termsWithin(args[0]).some(({ kind }) => kind === "column")
  ) {
    additions.changes.push((term) =>
      term.kind === "column" &&
      foldName(term.name.text) === foldName(column.text) &&
      foldName((term.table ?? alias).text) === foldName(alias.text)
        ? { ...callOf(called, [args[0], term], source), start: term.start, end: term.end }
        : undefined,
    );
    return { ...seriesFor(column, args, additions), alias, columns };
  }
  const items = [{ kind: "term", term: callOf(called, args, source), alias: column }] as const;
  return {
    kind: "subquery",
    query: { kind: "select", items, from: [], start, end },
    alias,
    isImplied: true,
    start,
    end,
  };
}

function seriesFor(name: Name, lists: readonly Term[], { conditions }: Additions): SourceTerm {
  const { start, end } = name;
  const longest = callOf(
    "GREATEST",
    lists.map((list) => callOf("list length to unnest", [list], list)),
    name,
  );
  conditions.push(callOf("<=", [columnOf(name), longest], name));
  const args = [1, LIMITS.unnestedItems].map((bound): Term => ({ kind: "number", text: String(bound), start, end }));
  return { kind: "series", args, alias: name, start, end };
}

function columnOf(name: Name): Term {
  return { kind: "column", name, start: name.start, end: name.end };
}

/** A copy of a syntax tree, with some terms changed. One that the tree has several times is copied once. */
function withTerms(select: Select, change: Additions["changes"][number]): Select {
  const copies = new Map<unknown, unknown>();
  const copy = (part: unknown): unknown => {
    if (typeof part !== "object" || part === null) return part;
    return entryOf(copies, part, () => {
      if (Array.isArray(part)) return part.map(copy);
      return (
        (isChangeable(part) && change(part)) ||
        Object.fromEntries(Object.entries(part).map(([key, own]) => [key, copy(own)]))
      );
    });
  };
  return Object.assign({ ...select }, copy(select));
}

function isChangeable(part: object): part is TermOf<"call"> | TermOf<"column"> {
  return "kind" in part && (part.kind === "call" || part.kind === "column");
}
