import type { AttributeTerm, CreateArray, DimensionTerm } from "../syntax.ts";
import type { Name, Tokens } from "../tokens.ts";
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
  const dimensions = tokens.list(() => dimension(tokens), ";");
  if (!tokens.accept("]")) tokens.unexpected("; before another dimension, or ]");
  return dimensions;
}

export function parseAttribute(tokens: Tokens, isInTable = false): AttributeTerm {
  const name = tokens.name("an attribute");
  tokens.accept(":");
  const type = parseType(tokens, isInTable);
  return { name, type, nullable: tokens.accept("NULL") || !tokens.accept("NOT", "NULL") };
}

/** `name[:type]=low,high[,chunk[,overlap]]`, or SciDB's `name=low:high[:overlap[:chunk]]`. An overlap has no effect. */
function dimension(tokens: Tokens): DimensionTerm {
  const name = tokens.name("a dimension");
  const type = tokens.accept(":") ? parseType(tokens) : "int64";
  if (!tokens.accept("=")) return { name, type };
  const low = bound(tokens);
  const separator = tokens.sees(":") ? ":" : ",";
  tokens.expect(separator);
  const high = bound(tokens);
  const [third, fourth] = [0, 1].map(() =>
    tokens.accept(separator) && !tokens.accept("*") ? parseQuantity(tokens) : undefined,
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
