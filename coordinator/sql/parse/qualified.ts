/** The long forms in which PostgreSQL's clients write terms, so that no user's schema can come in their way. */
import { spells } from "../tokens.ts";
import type { Parser } from "./parser.ts";

/** All of these order texts by their code points. */
const COLLATIONS = ["default", "c", "posix", "ucs_basic"];

/** The schema before a function's name, or before a table's and its column's. */
export function acceptSchemaOfTerm(tokens: Parser): boolean {
  const isLong = spells(tokens.peek(1), ".") && [".", "("].some((symbol) => spells(tokens.peek(3), symbol));
  return isLong && tokens.acceptSchema("pg_catalog", "information_schema", "public");
}

/** The symbol of `OPERATOR(pg_catalog.~)`, if that comes next. */
export function namedOperator(tokens: Parser): string | undefined {
  if (!tokens.accept("OPERATOR", "(", "PG_CATALOG", ".")) return undefined;
  const { text } = tokens.peek().kind === "symbol" ? tokens.next() : tokens.unexpected("an operator");
  tokens.expect(")");
  return text;
}

export function acceptCollation(tokens: Parser): boolean {
  if (!tokens.sees("COLLATE")) return false;
  const place = spells(tokens.peek(2), ".") ? 3 : 1;
  if (!COLLATIONS.includes(tokens.peek(place).text.toLowerCase())) return false;
  for (let taken = 0; taken <= place; taken++) tokens.next();
  return true;
}
