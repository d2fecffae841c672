import { checkLimit } from "../../../shared/base/limits.ts";
import type { Stepwise } from "../../../shared/base/runtime/stepwise.ts";
import type { Source, Statement, Term } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { Tokens } from "../tokens.ts";
import { parseAlter } from "./alter.ts";
import { parseArraySchema, parseDimensions } from "./create-array.ts";
import { parseCreateIndex, parseDropIndex } from "./indexes.ts";
import { parseCreateRule, parseDropRule } from "./policies.ts";
import { parseSelect } from "./select.ts";
import { parseTerm, parseTermAfter } from "./terms.ts";

/** The parser of each statement but `SELECT`, by the statement's first word. It parses what follows that word. */
const PARSERS = new Map<string, (tokens: Tokens) => Statement>([
  ["CREATE", create],
  ["ALTER", parseAlter],
  ["DROP", drop],
  ["INSERT", insert],
  ["UPDATE", update],
  ["DELETE", remove],
  ["SET", set],
  ["SHOW", show],
  ["DESCRIBE", describe],
  ["EXPLAIN", explain],
]);

const CLAUSES = ["FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "NEAREST", "KEY", "DUPLICATES", "CASCADE"];

/**
 * Parses the whole text before anything runs, so that a typo late in a script changes nothing. `onKept` hears how many
 * tokens the result holds so far.
 */
export function* parseStatements(sql: SqlText, onKept?: (count: number) => void): Stepwise<(Statement & Span)[]> {
  const bytes = Buffer.byteLength(sql.text);
  checkLimit(bytes, "statementBytes", "the size of a statement in bytes", "; send large data as a batch");
  const tokens = new Tokens(sql, 0, onKept);
  const statements: (Statement & Span)[] = [];
  while (tokens.peek().kind !== "end" || statements.length === 0) {
    if (tokens.accept(";")) continue;
    if (statements.length > 0) yield;
    const first = tokens.peek();
    const parsed = statement(tokens);
    if (parsed.kind === "insert" && "valuesAt" in parsed.rows) yield* checkValues(tokens);
    statements.push({ ...parsed, ...tokens.since(first) });
    if (tokens.peek().kind !== "end" && !tokens.sees(";")) tokens.unexpected("the end of the statement", CLAUSES);
  }
  return statements;
}

/** `(term, …), (term, …), …` */
export function* valueRows(tokens: Tokens): Generator<Term[]> {
  do yield tokens.tuple(() => parseTerm(tokens));
  while (tokens.accept(","));
}

function* checkValues(tokens: Tokens): Stepwise<void> {
  const { kept } = tokens;
  for (const _ of valueRows(tokens)) {
    // The row is dropped again.
    tokens.kept = kept;
    yield;
  }
}

function statement(tokens: Tokens): Statement {
  if (tokens.sees("WITH")) tokens.refuse("there is no WITH; write the subquery in FROM, or make it a view");
  if (tokens.sees("SELECT")) return { kind: "select", select: parseSelect(tokens) };
  for (const [word, parse] of PARSERS) if (tokens.accept(word)) return parse(tokens);
  return tokens.unexpected("a statement", ["SELECT", ...PARSERS.keys()]);
}

/** Whether `VIEW` follows as a keyword, and not as the name of an array. */
function acceptView(tokens: Tokens): boolean {
  return ["word", "quoted"].includes(tokens.peek(1).kind) && tokens.accept("VIEW");
}

function create(tokens: Tokens): Statement {
  if (tokens.accept("INDEX")) return parseCreateIndex(tokens);
  if (tokens.sees("UNIQUE", "INDEX"))
    tokens.refuse("an index allows equal values; to forbid them, give the array a KEY");
  const replacing = tokens.peek();
  const orReplace = tokens.accept("OR", "REPLACE");
  if (tokens.accept("RULE")) return parseCreateRule(tokens, orReplace);
  if (!tokens.accept("ARRAY"))
    tokens.unexpected(orReplace ? "ARRAY or RULE" : "ARRAY, INDEX or RULE", ["ARRAY", "INDEX", "RULE"]);
  const isView = acceptView(tokens);
  const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
  if (orReplace && !isView)
    tokens.sql.refuse(replacing, "only a view can be replaced, as an array would lose its rows");
  if (orReplace && ifNotExists) tokens.sql.refuse(replacing, "write OR REPLACE or IF NOT EXISTS, not both");
  const name = tokens.name("a name");
  if (!isView) return { kind: "createArray", name, ifNotExists, ...parseArraySchema(tokens) };
  const dimensions = tokens.sees("[") ? parseDimensions(tokens) : undefined;
  tokens.expect("AS");
  const select = tokens.sees("(") ? tokens.inParentheses(() => parseSelect(tokens)) : parseSelect(tokens);
  return { kind: "createView", name, ifNotExists, orReplace, dimensions, select };
}

function explain(tokens: Tokens): Statement {
  if (tokens.accept("MAINTENANCE")) {
    const hasVersion = tokens.accept("VERSION") || tokens.peek().kind === "number";
    return { kind: "explainMaintenance", version: hasVersion ? parseTerm(tokens) : undefined };
  }
  const analyze = tokens.accept("ANALYZE") || tokens.accept("ANALYSE") || tokens.accept("(", "ANALYZE", ")");
  const first = tokens.peek();
  const explained = tokens.sees("SELECT") || (tokens.sees("CREATE") && !analyze) ? statement(tokens) : undefined;
  if (explained?.kind === "select" || explained?.kind === "createView")
    return { kind: "explain", analyze, statement: explained };
  return tokens.sql.refuse(first, "EXPLAIN takes MAINTENANCE, a SELECT or, without ANALYZE, a CREATE ARRAY VIEW");
}

function drop(tokens: Tokens): Statement {
  if (tokens.accept("INDEX")) return parseDropIndex(tokens);
  if (tokens.accept("RULE")) return parseDropRule(tokens);
  if (!tokens.accept("ARRAY")) tokens.unexpected("ARRAY, INDEX or RULE", ["ARRAY", "INDEX", "RULE"]);
  const what = acceptView(tokens) ? "view" : "array";
  const ifExists = tokens.accept("IF", "EXISTS");
  return { kind: "drop", what, ifExists, name: tokens.name("a name"), cascade: tokens.accept("CASCADE") };
}

function insert(tokens: Tokens): Statement {
  const replace = tokens.accept("OR", "REPLACE");
  tokens.expect("INTO");
  const array = tokens.name("an array");
  const columns = tokens.sees("(") ? tokens.tuple(() => tokens.name("a column")) : undefined;
  if (tokens.sees("SELECT")) return { kind: "insert", array, replace, columns, rows: { select: parseSelect(tokens) } };
  tokens.expect("VALUES");
  return { kind: "insert", array, replace, columns, rows: { valuesAt: tokens.last.end } };
}

function update(tokens: Tokens): Statement {
  const array = tokens.name("an array");
  tokens.expect("SET");
  const assignments = tokens.list(() => {
    const column = tokens.name("a column");
    tokens.expect("=");
    return { column, value: parseTerm(tokens) };
  });
  return { kind: "update", array, assignments, where: parseTermAfter(tokens, "WHERE") };
}

function remove(tokens: Tokens): Statement {
  tokens.expect("FROM");
  return { kind: "delete", array: tokens.name("an array"), where: parseTermAfter(tokens, "WHERE") };
}

function set(tokens: Tokens): Statement {
  const parts = tokens.list(() => tokens.name("a setting"), ".");
  const name = { text: parts.map((part) => part.text.toLowerCase()).join("."), ...tokens.since(parts[0]) };
  if (!tokens.accept("TO")) tokens.expect("=");
  return { kind: "set", name, value: parseTerm(tokens) };
}

function show(tokens: Tokens): Statement {
  if (tokens.accept("ARRAYS")) return { kind: "show", what: "arrays" };
  if (tokens.accept("VIEWS")) return { kind: "show", what: "views" };
  if (!tokens.seesAny(["INDEXES", "LAYOUTS"]))
    tokens.unexpected("ARRAYS, VIEWS, INDEXES or LAYOUTS", ["ARRAYS", "VIEWS", "INDEXES", "LAYOUTS"]);
  const name = tokens.next();
  return selectAllFrom({ kind: "named", schema: { ...name, text: "sys" }, name }, name);
}

function describe(tokens: Tokens): Statement {
  const name = tokens.name("an array or a view");
  if (!tokens.accept(".")) return { kind: "describe", name };
  // The catalog does not know the tables under sys., but a query's FROM does.
  return selectAllFrom({ kind: "description", schema: name, name: tokens.name("a table") }, tokens.since(name));
}

function selectAllFrom(from: Source, { start, end }: Span): Statement {
  return { kind: "select", select: { items: [{ kind: "star", start, end }], from, start, end } };
}
