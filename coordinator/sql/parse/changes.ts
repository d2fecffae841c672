/** The statements that change rows. Each parser takes what follows the statement's first word. */
import type { ColumnAssignment, Insert, OnConflict, Revision, Term } from "../syntax.ts";
import { parseAlias, parseColumnNames, parseFrom, parseRelationName } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parseTerm, parseTermAfter } from "./terms.ts";

/** It stops before the rows of `VALUES`, and before `ON CONFLICT`. */
export function parseInsert(tokens: Parser): Insert {
  const first = tokens.peek();
  const [replace, ignores] = [tokens.accept("OR", "REPLACE"), tokens.accept("OR", "IGNORE")];
  const onConflict = ignores ? tokens.since(first) : undefined;
  tokens.expect("INTO");
  const array = parseRelationName(tokens, "an array");
  const alias = tokens.accept("AS") ? tokens.name("a name") : undefined;
  const columns = tokens.seesQuery(1) || tokens.sees("(", "(") ? undefined : parseColumnNames(tokens);
  const insert = { kind: "insert", array, alias, replace, columns, onConflict } as const;
  if (tokens.accept("VALUES")) return { ...insert, rows: { valuesAt: tokens.last.end } };
  if (!tokens.seesQuery() && !tokens.seesAny(["(", "TABLE"]))
    tokens.unexpected("VALUES or SELECT", ["VALUES", "SELECT"]);
  return { ...insert, rows: { query: tokens.query() } };
}

export function parseOnConflict(tokens: Parser): OnConflict | undefined {
  const first = tokens.peek();
  if (!tokens.accept("ON", "CONFLICT")) return undefined;
  const columns = parseColumnNames(tokens);
  tokens.expect("DO");
  if (tokens.accept("NOTHING")) return { columns, ...tokens.since(first) };
  if (!tokens.accept("UPDATE")) tokens.unexpected("NOTHING or UPDATE", ["NOTHING", "UPDATE"]);
  return { columns, assignments: assignments(tokens), where: parseTermAfter(tokens, "WHERE"), ...tokens.since(first) };
}

export function parseUpdate(tokens: Parser): Revision {
  const array = parseRelationName(tokens, "an array");
  const alias = tokens.sees("SET") ? undefined : parseAlias(tokens);
  const own = assignments(tokens);
  const from = tokens.accept("FROM") ? parseFrom(tokens) : [];
  return { kind: "update", array, alias, assignments: own, from, where: parseTermAfter(tokens, "WHERE") };
}

export function parseDelete(tokens: Parser): Revision {
  tokens.expect("FROM");
  const array = parseRelationName(tokens, "an array");
  // A misspelt WHERE must not pass for an alias, and leave a statement that deletes all.
  const alias = tokens.sees("AS") || !tokens.seesEnd(1) || tokens.seesName(1) ? parseAlias(tokens) : undefined;
  const from = tokens.accept("USING") ? parseFrom(tokens) : [];
  return { kind: "delete", array, alias, assignments: [], from, where: parseTermAfter(tokens, "WHERE") };
}

export function parseTruncate(tokens: Parser): Revision {
  if (tokens.seesName(1)) tokens.accept("TABLE");
  const array = parseRelationName(tokens, "an array");
  if (tokens.sees(",")) tokens.refuse("a batch changes one array, so write a TRUNCATE for each");
  return { kind: "delete", array, assignments: [], from: [] };
}

/** `SET c = value, (c, d) = (value, value), …` */
function assignments(tokens: Parser): ColumnAssignment[] {
  tokens.expect("SET");
  const assignment = (): ColumnAssignment[] => {
    const columns = parseColumnNames(tokens) ?? [tokens.name("a column")];
    if (tokens.sees(".")) tokens.sql.refuse(columns[0], "SET takes a column's name alone, without that of its table");
    tokens.expect("=");
    const value: Term =
      tokens.sees("DEFAULT") && tokens.seesEnd(1) ? { ...tokens.next(), kind: "null" } : parseTerm(tokens);
    const values = columns.length > 1 && value.kind === "row" ? value.args : [value];
    if (values.length !== columns.length)
      tokens.sql.refuse(
        value,
        `expected ${columns.length} values in parentheses; give each column a subquery of its own`,
      );
    return columns.map((column, i) => ({ column, value: values[i] }));
  };
  return tokens.list(assignment).flat();
}
