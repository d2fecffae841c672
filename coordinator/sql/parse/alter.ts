import type { AlterColumn, Rechunk, SetLayout, Statement } from "../syntax.ts";
import type { Name, Tokens } from "../tokens.ts";
import { parseAttribute } from "./create-array.ts";
import { parseFreshness } from "./policies.ts";
import { parseQuantity } from "./shapes.ts";
import { parseType } from "./terms.ts";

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
export function parseAlter(tokens: Tokens): Statement {
  tokens.expect("ARRAY");
  if (tokens.sees("VIEW") && tokens.peek(2).text.toUpperCase() === "SET") tokens.next();
  const name = tokens.name("an array");
  if (tokens.accept("SET", "FRESHNESS")) return parseFreshness(name, tokens);
  if (tokens.accept("RECHUNK")) return rechunk(name, tokens);
  if (tokens.accept("SET")) return setLayout(name, tokens);
  if (tokens.accept("ALTER") || tokens.accept("MODIFY")) return alterColumn(name, tokens);
  if (!tokens.accept("ADD"))
    tokens.unexpected("ADD COLUMN, ALTER COLUMN, RECHUNK or SET LAYOUT", ["ADD", "ALTER", "RECHUNK", "SET"]);
  tokens.expect("COLUMN");
  const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
  return { kind: "addColumn", name, ifNotExists, attribute: parseAttribute(tokens) };
}

/** `[COLUMN] c [SET DATA] TYPE t`, or with the type alone, as MySQL and SQL Server have it. */
function alterColumn(name: Name, tokens: Tokens): AlterColumn {
  tokens.accept("COLUMN");
  const column = tokens.name("a column");
  if (tokens.accept("SET")) tokens.accept("DATA");
  if (!tokens.accept("TYPE")) tokens.accept(":");
  const type = parseType(tokens);
  if (tokens.sees("USING"))
    tokens.refuse("a change of type keeps every value, so it takes no USING; UPDATE the values first");
  return { kind: "alterColumn", name, column, type };
}

function rechunk(name: Name, tokens: Tokens): Rechunk {
  if (tokens.accept("AUTO")) return { kind: "rechunk", name };
  if (!tokens.sees("(")) tokens.unexpected("AUTO, or the lengths, as in (x = 100, y = *)", ["AUTO"]);
  const length = (): NonNullable<Rechunk["lengths"]>[number] => {
    const first = tokens.peek();
    const dimension = ["word", "quoted"].includes(first.kind) ? tokens.name("a dimension") : undefined;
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
