import type { Rechunk, SetLayout, Statement } from "../syntax.ts";
import { type Name, spells, type Tokens } from "../tokens.ts";
import { parseAttribute } from "./create-array.ts";
import { parseNoun } from "./definitions.ts";
import { parseRelationName } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parseFreshness } from "./policies.ts";
import { parseQuantity } from "./shapes.ts";
import { parseType } from "./types.ts";

const ACTIONS = ["ADD", "ALTER", "MODIFY", "DROP", "RENAME"] as const;

const LAYOUTS: readonly (readonly [words: readonly string[], kind: SetLayout["layout"]["kind"]])[] = [
  [["AUTO"], "auto"],
  [["POSITION"], "position"],
  [["DEFAULT"], "position"],
  [["SORTED"], "sorted"],
  [["SORT"], "sorted"],
  [["ZORDER"], "zorder"],
  [["Z", "-", "ORDER"], "zorder"],
  [["QDTREE"], "qdtree"],
  [["QD", "-", "TREE"], "qdtree"],
];

/** What follows `ALTER`. */
export function parseAlter(tokens: Parser): Statement {
  const isNamedView = tokens.sees("ARRAY", "VIEW") && !["SET", "RENAME"].some((word) => spells(tokens.peek(3), word));
  const isTable = !(isNamedView && tokens.accept("ARRAY")) && parseNoun(tokens) === "TABLE";
  if (tokens.sees("IF", "EXISTS")) tokens.refuse("there is no ALTER … IF EXISTS; leave those two words out");
  const name = parseRelationName(tokens, "an array");
  if (tokens.accept("SET", "FRESHNESS")) return parseFreshness(name, tokens);
  if (tokens.accept("RECHUNK")) return rechunk(name, tokens);
  if (tokens.accept("SET")) return setLayout(name, tokens);
  if (tokens.accept("RENAME", "TO")) return { kind: "rename", name, to: tokens.name("a name") };
  if (["CONSTRAINT", "PRIMARY"].some((word) => tokens.sees("ADD", word) || tokens.sees("DROP", word)))
    tokens.refuseLacking();
  const action =
    ACTIONS.find((word) => tokens.accept(word)) ??
    tokens.unexpected("ADD COLUMN, ALTER COLUMN, DROP COLUMN, RENAME, RECHUNK or SET LAYOUT", [
      ...ACTIONS,
      "RECHUNK",
      "SET",
    ]);
  tokens.accept("COLUMN");
  const statement = columnAction(tokens, action, name, isTable);
  if (tokens.sees(",")) tokens.refuse("an ALTER makes one change; write a statement for each");
  return statement;
}

function columnAction(tokens: Parser, action: (typeof ACTIONS)[number], name: Name, isTable: boolean): Statement {
  if (action === "ADD") {
    const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
    return { kind: "addColumn", name, ifNotExists, attribute: parseAttribute(tokens, isTable) };
  }
  const ifExists = action === "DROP" && tokens.accept("IF", "EXISTS");
  const column = tokens.name("a column");
  if (action === "DROP") return { kind: "dropColumn", name, column, ifExists };
  if (action === "RENAME") {
    tokens.expect("TO");
    return { kind: "renameColumn", name, column, to: tokens.name("a name") };
  }
  // `[SET DATA] TYPE t`, or the type alone, as MySQL and SQL Server have it.
  if (!tokens.accept("SET", "DATA") && !tokens.accept("SET", "TYPE") && tokens.seesAny(["SET", "DROP"]))
    tokens.refuseLacking();
  if (!tokens.accept("TYPE")) tokens.accept(":");
  const type = parseType(tokens, isTable);
  if (tokens.sees("USING"))
    tokens.refuse("a change of type keeps every value, so it takes no USING; UPDATE the values first");
  return { kind: "alterColumn", name, column, type };
}

function rechunk(name: Name, tokens: Tokens): Rechunk {
  if (tokens.accept("AUTO")) return { kind: "rechunk", name };
  if (!tokens.sees("(")) tokens.unexpected("AUTO, or the lengths, as in (x = 100, y = *)", ["AUTO"]);
  const length = (): NonNullable<Rechunk["lengths"]>[number] => {
    const first = tokens.peek();
    const dimension = tokens.seesName() ? tokens.name("a dimension") : undefined;
    if (dimension) tokens.expect("=");
    return { dimension, length: tokens.accept("*") ? undefined : parseQuantity(tokens), ...tokens.since(first) };
  };
  return { kind: "rechunk", name, lengths: tokens.tuple(length) };
}

function setLayout(name: Name, tokens: Tokens): SetLayout {
  if (!tokens.accept("LAYOUT")) tokens.unexpected("LAYOUT or FRESHNESS", ["LAYOUT", "FRESHNESS"]);
  tokens.accept("=");
  tokens.accept("BY");
  const first = tokens.peek();
  const firstWords = LAYOUTS.map(([[word]]) => word);
  const [, kind] =
    LAYOUTS.find(([words]) => tokens.accept(...words)) ??
    tokens.unexpected("POSITION, SORTED BY (column), ZORDER (columns), QDTREE or AUTO", firstWords);
  const names = (): Name[] => tokens.list(() => tokens.name("a column"));
  const hasColumns = kind === "sorted" || kind === "zorder";
  if (hasColumns) tokens.accept("BY");
  const columns = !hasColumns ? [] : tokens.sees("(") ? tokens.inParentheses(names) : names();
  return { kind: "setLayout", name, layout: { kind, columns, ...tokens.since(first) } };
}
