/** The statements that only a connection has: transactions, its own settings, cursors and `COPY`. */
import {
  callOf,
  type Name,
  type Parsed,
  type Parser,
  parseColumnNames,
  parseRelationName,
  type Query,
  type SelectItem,
  type Statement,
  type StatementOf,
  selectAllFrom,
} from "../../../sql/index.ts";
import { type CopyFormat, parseCopyFormat } from "../copy/format.ts";
import type { Modes } from "./settings.ts";

export type Command = Readonly<
  | { kind: "begin" | "setTransaction" | "setDefaults"; modes: Modes }
  | { kind: "commit" | "rollback" }
  | { kind: "savepoint" | "release" | "rollbackTo"; point: string }
  /** With no `setting` it resets all, and with no `value` that one. */
  | { kind: "setOwn"; setting?: string; value?: string; isLocal?: boolean }
  | { kind: "copyIn"; array: Name; columns?: readonly Name[]; format: CopyFormat }
  | { kind: "copyOut"; query: Query; format: CopyFormat }
  /** It begins with a snapshot if `since` is 0, and with the next batch if that is absent. */
  | { kind: "subscribe"; name: Name; since?: number; format: CopyFormat }
  | { kind: "declare"; cursor: string; query: Query }
  | { kind: "fetch" | "move"; cursor: string; count: number }
  /** With no `target`, all. */
  | { kind: "close" | "deallocate"; target?: string }
  | { kind: "discard" }
  | { kind: "unlisten" }
>;

export type AnyStatement = Parsed<Statement | Command>;

export type CommandOf<Kind extends Command["kind"]> = Parsed<Command & { kind: Kind }>;

const OWN_LISTINGS = ["ARRAYS", "TABLES", "VIEWS", "INDEXES", "LAYOUTS"];
const LEVELS = ["READ COMMITTED", "READ UNCOMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
const BACKWARDS = ["BACKWARD", "PRIOR", "ABSOLUTE", "RELATIVE", "FIRST", "LAST", "-"];
const SPELT_OUT = new Map([
  ["TIME ZONE", "timezone"],
  ["TRANSACTION ISOLATION LEVEL", "transaction_isolation"],
  ["NAMES", "client_encoding"],
  ["SCHEMA", "search_path"],
]);

/** By a command's first word. Each parses what follows that. */
const PARSERS = new Map<string, (tokens: Parser) => Command | StatementOf<"select">>([
  ["BEGIN", begin],
  ["START", begin],
  ["COMMIT", (tokens) => ending(tokens, "commit")],
  ["END", (tokens) => ending(tokens, "commit")],
  ["ROLLBACK", (tokens) => ending(tokens, "rollback")],
  ["ABORT", (tokens) => ending(tokens, "rollback")],
  ["SAVEPOINT", (tokens) => ({ kind: "savepoint", point: identifier(tokens) })],
  ["RELEASE", (tokens) => ({ kind: "release", point: identifier(tokens, "SAVEPOINT") })],
  ["SET", set],
  ["RESET", (tokens) => ({ kind: "setOwn", setting: tokens.accept("ALL") ? undefined : settingName(tokens) })],
  ["SHOW", show],
  ["COPY", copy],
  ["SUBSCRIBE", (tokens) => tokens.sql.refuse(tokens.last, "write COPY (SUBSCRIBE view) TO STDOUT")],
  ["DECLARE", declare],
  ["FETCH", (tokens) => fetch(tokens, "fetch")],
  ["MOVE", (tokens) => fetch(tokens, "move")],
  ["CLOSE", (tokens) => ({ kind: "close", target: tokens.accept("ALL") ? undefined : identifier(tokens) })],
  ["DEALLOCATE", deallocate],
  ["DISCARD", discard],
  ["UNLISTEN", unlisten],
]);

/** Undefined for any statement that HTTP has too. That includes `SET` of a name with a point, which is the cluster's. */
export function parseCommand(tokens: Parser): Command | StatementOf<"select"> | undefined {
  const isForCluster = tokens.sees("SET") && tokens.peek(2).text === ".";
  if (isForCluster || OWN_LISTINGS.some((word) => tokens.sees("SHOW", word))) return undefined;
  for (const [word, parse] of PARSERS) if (tokens.accept(word)) return parse(tokens);
  return undefined;
}

/** It is folded unless it is in quotes, as it may have to equal a name in the protocol's messages. */
function identifier(tokens: Parser, noise?: string): string {
  if (noise && tokens.seesName(1)) tokens.accept(noise);
  const isQuoted = tokens.peek().kind === "quoted";
  const { text } = tokens.name("a name");
  return isQuoted ? text : text.toLowerCase();
}

function begin(tokens: Parser): Command {
  if (!tokens.accept("WORK")) tokens.accept("TRANSACTION");
  return { kind: "begin", modes: modes(tokens) };
}

function modes(tokens: Parser): Modes {
  const given: Modes = {};
  while (tokens.peek().kind === "word") {
    if (tokens.accept("READ", "ONLY")) given.transaction_read_only = "on";
    else if (tokens.accept("READ", "WRITE")) given.transaction_read_only = "off";
    else if (!tokens.accept("DEFERRABLE") && !tokens.accept("NOT", "DEFERRABLE"))
      given.transaction_isolation = level(tokens);
    tokens.accept(",");
  }
  return given;
}

function level(tokens: Parser): string {
  tokens.expect("ISOLATION", "LEVEL");
  return LEVELS.find((words) => tokens.accept(...words.split(" "))) ?? tokens.unexpected("an isolation level");
}

function ending(tokens: Parser, kind: "commit" | "rollback"): Command {
  if (!tokens.accept("WORK")) tokens.accept("TRANSACTION");
  tokens.accept("AND", "NO", "CHAIN");
  return kind === "rollback" && tokens.accept("TO")
    ? { kind: "rollbackTo", point: identifier(tokens, "SAVEPOINT") }
    : { kind };
}

function settingName(tokens: Parser): string {
  for (const [words, name] of SPELT_OUT) if (tokens.accept(...words.split(" "))) return name;
  return tokens.list(() => tokens.name("a setting").text.toLowerCase(), ".").join(".");
}

function set(tokens: Parser): Command {
  if (tokens.accept("TRANSACTION")) return { kind: "setTransaction", modes: modes(tokens) };
  const isLocal = !tokens.accept("SESSION") && tokens.accept("LOCAL");
  if (tokens.accept("CHARACTERISTICS", "AS", "TRANSACTION")) return { kind: "setDefaults", modes: modes(tokens) };
  const setting = settingName(tokens);
  if (!tokens.accept("TO")) tokens.accept("=");
  if (tokens.accept("DEFAULT") || tokens.accept("LOCAL")) return { kind: "setOwn", setting, isLocal };
  const part = (): string => {
    const sign = tokens.accept("-") ? "-" : "";
    if (["symbol", "end", "parameter"].includes(tokens.peek().kind)) tokens.unexpected("a value");
    return sign + tokens.next().text;
  };
  return { kind: "setOwn", setting, value: tokens.list(part).join(", "), isLocal };
}

function show(tokens: Parser): StatementOf<"select"> {
  const first = tokens.peek();
  if (tokens.accept("ALL")) {
    const name = { ...first, text: "pg_settings" };
    return { kind: "select", query: selectAllFrom({ kind: "named", name, ...tokens.since(first) }) };
  }
  const alias = { text: settingName(tokens), ...tokens.since(first) };
  const term = callOf("CURRENT_SETTING", [{ ...alias, kind: "string" }], alias);
  return {
    kind: "select",
    query: { kind: "select", items: [{ kind: "term", term, alias }], from: [], ...tokens.since(first) },
  };
}

function copy(tokens: Parser): Command {
  const formatAfter = (direction: string, stream: string): CopyFormat => {
    tokens.expect(direction);
    if (!tokens.accept(stream))
      tokens.refuse(`there is no COPY with a file of the server's; use ${stream}, or \\copy in psql`);
    return parseCopyFormat(tokens);
  };
  if (tokens.sees("(", "SUBSCRIBE"))
    return {
      kind: "subscribe",
      ...tokens.inParentheses(() => subscription(tokens)),
      format: formatAfter("TO", "STDOUT"),
    };
  if (tokens.sees("("))
    return { kind: "copyOut", query: tokens.inParentheses(() => tokens.query()), format: formatAfter("TO", "STDOUT") };
  const [array, columns] = [parseRelationName(tokens, "an array"), parseColumnNames(tokens)];
  if (tokens.sees("FROM")) return { kind: "copyIn", array, columns, format: formatAfter("FROM", "STDIN") };
  const source = { kind: "named", name: array, ...tokens.since(array) } as const;
  tokens.sources.push(source);
  const all = selectAllFrom(source);
  const items = columns?.map((name): SelectItem => ({ kind: "term", term: { ...name, kind: "column", name } }));
  return { kind: "copyOut", query: { ...all, items: items ?? all.items }, format: formatAfter("TO", "STDOUT") };
}

/** `SUBSCRIBE [TO] view [SINCE version | SINCE NOW]` */
function subscription(tokens: Parser): { name: Name; since?: number } {
  tokens.expect("SUBSCRIBE");
  if (tokens.seesName(1)) tokens.accept("TO");
  const name = parseRelationName(tokens, "a view");
  if (!tokens.accept("SINCE")) return { name, since: 0 };
  return { name, since: tokens.accept("NOW") ? undefined : wholeNumber(tokens, "a version, or NOW") };
}

function wholeNumber(tokens: Parser, what: string): number {
  const { kind, text } = tokens.peek();
  return kind === "number" && /^\d{1,15}$/.test(text) ? Number(tokens.next().text) : tokens.unexpected(what);
}

function declare(tokens: Parser): Command {
  const cursor = identifier(tokens);
  tokens.accept("NO", "SCROLL");
  if (tokens.seesAny(["SCROLL", "BINARY"]) || tokens.sees("CURSOR", "WITH"))
    tokens.refuse("there is no SCROLL, BINARY or WITH HOLD; a cursor reads forwards, within its transaction");
  tokens.expect("CURSOR");
  tokens.accept("WITHOUT", "HOLD");
  tokens.expect("FOR");
  return { kind: "declare", cursor, query: tokens.query() };
}

function fetch(tokens: Parser, kind: "fetch" | "move"): Command {
  if (tokens.seesAny(BACKWARDS)) tokens.refuse("there is no way back; a cursor reads forwards");
  if (!tokens.accept("NEXT")) tokens.accept("FORWARD");
  const count = tokens.accept("ALL") ? Infinity : tokens.peek().kind === "number" ? wholeNumber(tokens, "a count") : 1;
  if (!tokens.accept("FROM")) tokens.accept("IN");
  return { kind, count, cursor: identifier(tokens) };
}

function deallocate(tokens: Parser): Command {
  if (tokens.seesName(1)) tokens.accept("PREPARE");
  return { kind: "deallocate", target: tokens.accept("ALL") ? undefined : identifier(tokens) };
}

function discard(tokens: Parser): Command {
  tokens.expect("ALL");
  return { kind: "discard" };
}

/** Pools send this to clean a connection, although nothing can listen here. */
function unlisten(tokens: Parser): Command {
  tokens.expect("*");
  return { kind: "unlisten" };
}
