import type { CreateRule, PolicyStatement } from "../syntax.ts";
import type { Name, Tokens } from "../tokens.ts";
import type { Parser } from "./parser.ts";
import { parseTerm } from "./terms.ts";

const SOURCES = ["findings", "requests"] as const;
const PLAIN_ACTIONS = ["log", "throttle", "cancel"] as const;

/** What follows `CREATE [OR REPLACE] RULE`. */
export function parseCreateRule(tokens: Parser, orReplace: boolean): CreateRule {
  const name = tokens.name("a name");
  const source = tokens.accept("ON") ? sourceOf(tokens) : "findings";
  tokens.expect("WHEN");
  const first = tokens.peek();
  const condition = parseTerm(tokens);
  const conditionAt = tokens.since(first);
  tokens.expect("THEN");
  return { kind: "createRule", name, orReplace, source, condition, conditionAt, action: actionOf(tokens) };
}

/** What follows `DROP RULE`. */
export function parseDropRule(tokens: Tokens): PolicyStatement {
  const ifExists = tokens.accept("IF", "EXISTS");
  return { kind: "dropRule", ifExists, name: tokens.name("a rule") };
}

/** What follows `ALTER ARRAY VIEW name SET FRESHNESS`. */
export function parseFreshness(name: Name, tokens: Tokens): PolicyStatement {
  if (!tokens.accept("TO")) tokens.accept("=");
  if (tokens.accept("NONE")) return { kind: "setFreshness", name };
  tokens.accept("INTERVAL");
  return { kind: "setFreshness", name, target: stringOf(tokens, "a length of time like '5 seconds', or NONE") };
}

function sourceOf(tokens: Tokens): CreateRule["source"] {
  tokens.accept("SYS", ".");
  const source = SOURCES.find((each) => tokens.accept(each.toUpperCase()));
  return source ?? tokens.unexpected("findings or requests", ["FINDINGS", "REQUESTS"]);
}

function actionOf(tokens: Tokens): CreateRule["action"] {
  if (tokens.accept("POST")) return { kind: "post", url: stringOf(tokens, "a URL in single quotes") };
  const kind = PLAIN_ACTIONS.find((each) => tokens.accept(each.toUpperCase()));
  return { kind: kind ?? tokens.unexpected("LOG, POST, THROTTLE or CANCEL", ["LOG", "POST", "THROTTLE", "CANCEL"]) };
}

function stringOf(tokens: Tokens, what: string): Name {
  return tokens.peek().kind === "string" ? tokens.next() : tokens.unexpected(what);
}
