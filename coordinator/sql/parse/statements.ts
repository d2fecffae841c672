import { checkLimit } from "../../../shared/base/limits.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import { type Parsed, type ParsedStatement, type Statement, selectAllFrom } from "../syntax.ts";
import type { SqlText } from "../text.ts";
import { parseAlter } from "./alter.ts";
import { parseDelete, parseInsert, parseOnConflict, parseTruncate, parseUpdate } from "./changes.ts";
import { parseCreate, parseDrop } from "./definitions.ts";
import { parseRelationName } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parserOf, parseTables, valueRows } from "./query.ts";
import { parseTerm } from "./terms.ts";

/** The parser of each statement but a query, by the statement's first word. It parses what follows that word. */
const PARSERS = new Map<string, (tokens: Parser) => Statement>([
  ["CREATE", parseCreate],
  ["ALTER", parseAlter],
  ["DROP", parseDrop],
  ["INSERT", parseInsert],
  ["UPDATE", parseUpdate],
  ["DELETE", parseDelete],
  ["TRUNCATE", parseTruncate],
  ["WITH", afterWith],
  ["SET", set],
  ["SHOW", show],
  ["DESCRIBE", describe],
  ["EXPLAIN", explain],
]);

const QUERY_WORDS = ["SELECT", "VALUES", "TABLE", "("];
const CLAUSES = ["FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "NEAREST", "KEY", "DUPLICATES", "CASCADE"];

/**
 * Parses the whole text before anything runs, so that a typo late in a script changes nothing. `onKept` hears how many
 * tokens the result holds so far. `parseOther` takes the statements that only its caller knows, and then there may be none.
 */
export function* parseStatements<Other = never>(
  sql: SqlText,
  onKept?: (count: number) => void,
  parseOther?: (tokens: Parser) => Other | undefined,
): Stepwise<Parsed<Statement | Other>[]> {
  const bytes = Buffer.byteLength(sql.text);
  checkLimit(bytes, "statementBytes", "the size of a statement in bytes", "; send large data as a batch");
  const tokens = parserOf(sql, 0, onKept);
  const statements: Parsed<Statement | Other>[] = [];
  while (tokens.peek().kind !== "end" || (statements.length === 0 && !parseOther)) {
    if (tokens.accept(";")) continue;
    if (statements.length > 0) yield;
    const first = tokens.peek();
    const parsed = parseOther?.(tokens) ?? (yield* wholeStatement(tokens));
    statements.push({ ...parsed, ...tokens.since(first), sources: tokens.sources.splice(0) });
    if (tokens.peek().kind !== "end" && !tokens.sees(";")) tokens.unexpected("the end of the statement", CLAUSES);
  }
  return statements;
}

function* wholeStatement(tokens: Parser): Stepwise<Statement> {
  const parsed = statement(tokens);
  if (parsed.kind !== "insert") return parsed;
  if ("valuesAt" in parsed.rows) yield* checkValues(tokens);
  return parsed.replace ? parsed : { ...parsed, onConflict: parsed.onConflict ?? parseOnConflict(tokens) };
}

function* checkValues(tokens: Parser): Stepwise<void> {
  const { kept } = tokens;
  for (const _ of valueRows(tokens)) {
    // The row is dropped again.
    tokens.kept = kept;
    yield;
  }
}

function statement(tokens: Parser): Statement {
  if (tokens.seesAny(QUERY_WORDS)) return { kind: "select", query: tokens.query() };
  if (tokens.sees("SET", "TRANSACTION") || tokens.sees("SET", "TIME", "ZONE")) tokens.refuseLacking();
  for (const [word, parse] of PARSERS) if (tokens.accept(word)) return parse(tokens);
  return tokens.unexpected("a statement", ["SELECT", ...PARSERS.keys()]);
}

function afterWith(tokens: Parser): Statement {
  const first = tokens.last;
  const tables = parseTables(tokens);
  if (tokens.accept("INSERT")) return { ...parseInsert(tokens), tables };
  if (tokens.accept("UPDATE")) return { ...parseUpdate(tokens), tables };
  if (tokens.accept("DELETE")) return { ...parseDelete(tokens), tables };
  return { kind: "select", query: { kind: "with", tables, body: tokens.query(), ...tokens.since(first) } };
}

function explain(tokens: Parser): Statement {
  if (tokens.accept("MAINTENANCE")) {
    const hasVersion = tokens.accept("VERSION") || tokens.peek().kind === "number";
    return { kind: "explainMaintenance", version: hasVersion ? parseTerm(tokens) : undefined };
  }
  const analyze = tokens.accept("ANALYZE") || tokens.accept("ANALYSE") || tokens.accept("(", "ANALYZE", ")");
  const first = tokens.peek();
  const explained =
    tokens.seesAny([...QUERY_WORDS, "WITH"]) || (tokens.sees("CREATE") && !analyze) ? statement(tokens) : undefined;
  if (explained?.kind === "select" || explained?.kind === "createView")
    return { kind: "explain", analyze, statement: explained };
  return tokens.sql.refuse(
    first,
    "EXPLAIN takes MAINTENANCE, a SELECT or, without ANALYZE, a CREATE MATERIALIZED VIEW",
  );
}

function set(tokens: Parser): Statement {
  const parts = tokens.list(() => tokens.name("a setting"), ".");
  const name = { text: parts.map((part) => part.text.toLowerCase()).join("."), ...tokens.since(parts[0]) };
  if (!tokens.accept("TO")) tokens.expect("=");
  return { kind: "set", name, value: parseTerm(tokens) };
}

function show(tokens: Parser): Statement {
  if (tokens.accept("ARRAYS") || tokens.accept("TABLES")) return { kind: "show", what: "arrays" };
  if (tokens.accept("VIEWS")) return { kind: "show", what: "views" };
  if (!tokens.seesAny(["INDEXES", "LAYOUTS"]))
    tokens.unexpected("ARRAYS, VIEWS, INDEXES or LAYOUTS", ["ARRAYS", "VIEWS", "INDEXES", "LAYOUTS"]);
  const name = tokens.next();
  return systemQuery(tokens, { kind: "named", schema: { ...name, text: "sys" }, name, ...tokens.since(name) });
}

function describe(tokens: Parser): Statement {
  const name = parseRelationName(tokens, "an array or a view");
  if (!tokens.accept(".")) return { kind: "describe", name };
  // The catalog does not know the tables under sys., but a query's FROM does.
  return systemQuery(tokens, {
    kind: "description",
    schema: name,
    name: tokens.name("a table"),
    ...tokens.since(name),
  });
}

function systemQuery(tokens: Parser, source: ParsedStatement["sources"][number]): Statement {
  tokens.sources.push(source);
  return { kind: "select", query: selectAllFrom(source) };
}
