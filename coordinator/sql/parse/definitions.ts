/** `CREATE` and `DROP`. Each parser takes what follows that word. */
import type { Noun, Statement } from "../syntax.ts";
import { spells } from "../tokens.ts";
import { parseArraySchema, parseDimensions } from "./create-array.ts";
import { parseTableSchema } from "./create-table.ts";
import { parseColumnNames, parseRelationName } from "./from.ts";
import { parseCreateIndex, parseDropIndex } from "./indexes.ts";
import type { Parser } from "./parser.ts";
import { parseCreateRule, parseDropRule } from "./policies.ts";

const NOUNS = ["ARRAY", "TABLE", "MATERIALIZED VIEW", "VIEW"] as const;

/** What a statement makes, alters or drops. `ARRAY VIEW` is a `MATERIALIZED VIEW`. `others` are what else it could take. */
export function parseNoun(tokens: Parser, others: readonly string[] = []): (typeof NOUNS)[number] {
  // An array may be named VIEW.
  if (tokens.seesName(2) && tokens.accept("ARRAY", "VIEW")) return "MATERIALIZED VIEW";
  const all = [...NOUNS, ...others];
  return (
    NOUNS.find((noun) => tokens.accept(...noun.split(" "))) ??
    tokens.unexpected(`${all.slice(0, -1).join(", ")} or ${all.at(-1)}`, all)
  );
}

export function parseCreate(tokens: Parser): Statement {
  if (tokens.accept("INDEX")) return parseCreateIndex(tokens);
  if (tokens.sees("UNIQUE", "INDEX"))
    tokens.refuse("an index allows equal values; to forbid them, give the array a KEY");
  const replacing = tokens.peek();
  const orReplace = tokens.accept("OR", "REPLACE");
  if (tokens.accept("RULE")) return parseCreateRule(tokens, orReplace);
  const noun = parseNoun(tokens, orReplace ? ["RULE"] : ["INDEX", "RULE"]);
  const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
  if (orReplace && !noun.endsWith("VIEW"))
    tokens.sql.refuse(replacing, "only a view can be replaced, as an array would lose its rows");
  if (orReplace && ifNotExists) tokens.sql.refuse(replacing, "write OR REPLACE or IF NOT EXISTS, not both");
  const name = parseRelationName(tokens, "a name");
  if (noun === "ARRAY") return { kind: "createArray", name, ifNotExists, ...parseArraySchema(tokens) };
  const hasTypes = tokens.sees("(") && ![",", ")"].some((symbol) => spells(tokens.peek(2), symbol));
  if (noun === "TABLE" && hasTypes) return { kind: "createArray", name, ifNotExists, ...parseTableSchema(tokens) };

  const dimensions = noun === "MATERIALIZED VIEW" && tokens.sees("[") ? parseDimensions(tokens) : undefined;
  const columns = parseColumnNames(tokens);
  if (!tokens.accept("AS"))
    tokens.unexpected(noun === "TABLE" ? "the columns with their types, or AS and a query" : "AS", ["AS"]);
  const definition = { name, ifNotExists, orReplace, columns, query: tokens.query() };
  if (tokens.sees("WITH", "NO", "DATA")) tokens.refuse("there is no WITH NO DATA; for an empty table, add WHERE FALSE");
  tokens.accept("WITH", "DATA");
  if (noun === "MATERIALIZED VIEW") return { kind: "createView", ...definition, dimensions };
  return { kind: noun === "VIEW" ? "createPlainView" : "createTableAs", ...definition };
}

export function parseDrop(tokens: Parser): Statement {
  if (tokens.accept("INDEX")) return parseDropIndex(tokens);
  if (tokens.accept("RULE")) return parseDropRule(tokens);
  const what: Noun = parseNoun(tokens, ["INDEX", "RULE"]).endsWith("VIEW") ? "view" : "array";
  const ifExists = tokens.accept("IF", "EXISTS");
  const names = tokens.list(() => parseRelationName(tokens, "a name"));
  const ifEmpty = what === "array" && tokens.accept("IF", "EMPTY");
  return {
    kind: "drop",
    what,
    ifExists,
    ifEmpty,
    names,
    cascade: !tokens.accept("RESTRICT") && tokens.accept("CASCADE"),
  };
}
