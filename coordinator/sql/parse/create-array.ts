import type { AttributeTerm, CreateArray, DimensionTerm } from "../syntax.ts";
import { type Name, spells, type Tokens } from "../tokens.ts";
import { parseQuantity } from "./shapes.ts";
import { parseType } from "./types.ts";

/** What follows the name: `<attributes> [dimensions] [KEY (columns) | DUPLICATES] [GUESSED (columns)]`. */
export function parseArraySchema(tokens: Tokens): Omit<CreateArray, "kind" | "name" | "ifNotExists"> {
  let attributes: AttributeTerm[] = [];
  if (!tokens.accept("<>") && !tokens.accept("<", ">")) {
    if (!tokens.accept("<"))
      tokens.unexpected("the attributes, as in <mag:double> or <>; columns in parentheses need CREATE TABLE");
    attributes = tokens.list(() => parseAttribute(tokens));
    tokens.expect(">");
  }
  const dimensions = parseDimensions(tokens);
  const columnsAfter = (word: string): Name[] | undefined =>
    tokens.accept(word) ? tokens.tuple(() => tokens.name("a column")) : undefined;
  const key = columnsAfter("KEY");
  const duplicates = !key && tokens.accept("DUPLICATES");
  return { attributes, dimensions, key, duplicates, guessed: columnsAfter("GUESSED") };
}

export function parseDimensions(tokens: Tokens): DimensionTerm[] {
  if (!tokens.accept("[")) tokens.unexpected("the dimensions, as in [x=0,99; y=0,99]");
  const dimensions = tokens.list(() => tokens.list(() => dimension(tokens)), ";");
  if (tokens.sql.isPostgres) refuseEarlyEnd(tokens);
  if (!tokens.accept("]")) tokens.unexpected("; or , before another dimension, or ]");
  return dimensions.flat();
}

function refuseEarlyEnd(tokens: Tokens): void {
  if (tokens.peek().kind === "end")
    tokens.refuse(
      "the statement ends among its dimensions; psql and JDBC end one at any semicolon, so part them with commas",
    );
}

/** Whether the next comma parts two dimensions, and not two numbers of one. */
function seesNextDimension(tokens: Tokens): boolean {
  return (
    tokens.sees(",") && tokens.seesName(1) && [":", "=", ",", ";", "]"].some((text) => spells(tokens.peek(2), text))
  );
}

export function parseAttribute(tokens: Tokens, isInTable = false): AttributeTerm {
  const name = tokens.name("an attribute");
  tokens.accept(":");
  const type = parseType(tokens, isInTable);
  return { name, type, nullable: tokens.accept("NULL") || !tokens.accept("NOT", "NULL") };
}

/** `name[:type]=low,high[,chunk[,overlap]]`, or SciDB's `name=low:high[:overlap[:chunk]]`. An overlap has no effect. */
function dimension(tokens: Tokens): DimensionTerm {
  if (tokens.sql.isPostgres) refuseEarlyEnd(tokens);
  const name = tokens.name("a dimension");
  const type = tokens.accept(":") ? parseType(tokens) : "int64";
  if (!tokens.accept("=")) return { name, type };
  const low = bound(tokens);
  const separator = tokens.sees(":") ? ":" : ",";
  tokens.expect(separator);
  const high = bound(tokens);
  const [third, fourth] = [0, 1].map(() =>
    !seesNextDimension(tokens) && tokens.accept(separator) && !tokens.accept("*") ? parseQuantity(tokens) : undefined,
  );
  return { name, type, low, high, chunkLength: separator === ":" ? fourth : third };
}

function bound(tokens: Tokens): Name | undefined {
  const first = tokens.peek();
  if (tokens.accept("*")) return undefined;
  tokens.accept("TIMESTAMP");
  const sign = tokens.accept("-") ? "-" : "";
  if (!["number", "string"].includes(tokens.peek().kind)) tokens.unexpected("a bound, or * for none");
  return { text: sign + tokens.next().text, ...tokens.since(first) };
}
