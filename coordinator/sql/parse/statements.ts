import { checkLimit } from "../../../shared/base/limits.ts";
import type { Source, Statement, Term } from "../syntax.ts";
import type { Span, SqlText } from "../text.ts";
import { Tokens } from "../tokens.ts";
import { parseAlter } from "./alter.ts";
import { parseArraySchema, parseDimensions } from "./create-array.ts";
import { parseCreateIndex, parseDropIndex } from "./indexes.ts";
import { parseCreateRule, parseDropRule } from "./policies.ts";
import { parseSelect } from "./select.ts";
import { parseTerm } from "./terms.ts";

/** By first word, which each parser still has before it. */
const PARSERS = new Map<string, (tokens: Tokens) => Statement>([
  ["SELECT", (tokens) => ({ kind: "select", select: parseSelect(tokens) })],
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

/** Parses the whole text before anything runs, so that a typo late in a script changes nothing. */
export function parseStatements(sql: SqlText): (Statement & Span)[] {
  checkLimit(
    Buffer.byteLength(sql.text),
    "statementBytes",
    "the size of a statement in bytes",
    "; send large data as a batch",
  );
  const tokens = new Tokens(sql);
  const statements: (Statement & Span)[] = [];
  while (tokens.peek().kind !== "end" || statements.length === 0) {
    if (tokens.accept(";")) continue;
    if (tokens.sees("WITH"))
      sql.refuse(tokens.peek(), "there is no WITH; write the subquery in FROM, or make it a view");
    const words = [...PARSERS.keys()];
    const parse = PARSERS.get(words.find((word) => tokens.sees(word)) ?? "") ?? tokens.unexpected("a statement", words);
    const first = tokens.peek();
    statements.push({ ...parse(tokens), ...tokens.since(first) });
    if (tokens.peek().kind !== "end" && !tokens.sees(";")) tokens.unexpected("the end of the statement", CLAUSES);
  }
  return statements;
}

/** Whether `VIEW` follows as a keyword, and not as the name of an array. */
function acceptView(tokens: Tokens): boolean {
  return ["word", "quoted"].includes(tokens.peek(1).kind) && tokens.accept("VIEW");
}

function create(tokens: Tokens): Statement {
  tokens.expect("CREATE");
  if (tokens.accept("INDEX")) return parseCreateIndex(tokens);
  if (tokens.sees("UNIQUE", "INDEX"))
    tokens.sql.refuse(tokens.peek(), "an index allows equal values; to forbid them, give the array a KEY");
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
  tokens.expect("EXPLAIN");
  if (tokens.accept("MAINTENANCE"))
    return {
      kind: "explainMaintenance",
      version: tokens.accept("VERSION") || tokens.peek().kind === "number" ? parseTerm(tokens) : undefined,
    };
  const analyze = tokens.accept("ANALYZE") || tokens.accept("ANALYSE") || tokens.accept("(", "ANALYZE", ")");
  if (tokens.sees("SELECT"))
    return { kind: "explain", analyze, statement: { kind: "select", select: parseSelect(tokens) } };
  const first = tokens.peek();
  const statement = tokens.sees("CREATE") && !analyze ? create(tokens) : undefined;
  if (statement?.kind === "createView") return { kind: "explain", analyze, statement };
  return tokens.sql.refuse(first, "EXPLAIN takes MAINTENANCE, a SELECT or, without ANALYZE, a CREATE ARRAY VIEW");
}

function drop(tokens: Tokens): Statement {
  tokens.expect("DROP");
  if (tokens.accept("INDEX")) return parseDropIndex(tokens);
  if (tokens.accept("RULE")) return parseDropRule(tokens);
  if (!tokens.accept("ARRAY")) tokens.unexpected("ARRAY, INDEX or RULE", ["ARRAY", "INDEX", "RULE"]);
  const what = acceptView(tokens) ? "view" : "array";
  const ifExists = tokens.accept("IF", "EXISTS");
  return { kind: "drop", what, ifExists, name: tokens.name("a name"), cascade: tokens.accept("CASCADE") };
}

function insert(tokens: Tokens): Statement {
  tokens.expect("INSERT");
  const replace = tokens.accept("OR", "REPLACE");
  tokens.expect("INTO");
  const array = tokens.name("an array");
  const columns = tokens.sees("(") ? tokens.inParentheses(() => tokens.list(() => tokens.name("a column"))) : undefined;
  if (tokens.sees("SELECT")) return { kind: "insert", array, replace, columns, rows: { select: parseSelect(tokens) } };
  tokens.expect("VALUES");
  const values = tokens.list(() => tokens.inParentheses(() => tokens.list(() => parseTerm(tokens))));
  return { kind: "insert", array, replace, columns, rows: { values } };
}

function update(tokens: Tokens): Statement {
  tokens.expect("UPDATE");
  const array = tokens.name("an array");
  tokens.expect("SET");
  const assignments = tokens.list(() => {
    const column = tokens.name("a column");
    tokens.expect("=");
    return { column, value: parseTerm(tokens) };
  });
  return { kind: "update", array, assignments, where: where(tokens) };
}

function remove(tokens: Tokens): Statement {
  tokens.expect("DELETE", "FROM");
  return { kind: "delete", array: tokens.name("an array"), where: where(tokens) };
}

function where(tokens: Tokens): Term | undefined {
  return tokens.accept("WHERE") ? parseTerm(tokens) : undefined;
}

function set(tokens: Tokens): Statement {
  tokens.expect("SET");
  const parts = tokens.list(() => tokens.name("a setting"), ".");
  const name = { text: parts.map((part) => part.text.toLowerCase()).join("."), ...tokens.since(parts[0]) };
  if (!tokens.accept("TO")) tokens.expect("=");
  return { kind: "set", name, value: parseTerm(tokens) };
}

function show(tokens: Tokens): Statement {
  tokens.expect("SHOW");
  if (tokens.accept("ARRAYS")) return { kind: "show", what: "arrays" };
  if (tokens.accept("VIEWS")) return { kind: "show", what: "views" };
  if (!tokens.sees("INDEXES") && !tokens.sees("LAYOUTS"))
    tokens.unexpected("ARRAYS, VIEWS, INDEXES or LAYOUTS", ["ARRAYS", "VIEWS", "INDEXES", "LAYOUTS"]);
  const name = tokens.next();
  return allOf({ kind: "named", schema: { ...name, text: "sys" }, name }, name);
}

function describe(tokens: Tokens): Statement {
  tokens.expect("DESCRIBE");
  const name = tokens.name("an array or a view");
  if (!tokens.accept(".")) return { kind: "describe", name };
  // The catalog does not know the tables under sys., but a query's FROM does.
  return allOf({ kind: "description", schema: name, name: tokens.name("a table") }, tokens.since(name));
}

function allOf(from: Source, { start, end }: Span): Statement {
  return {
    kind: "select",
    select: { distinct: false, items: [{ kind: "star", start, end }], from, joins: [], start, end },
  };
}
