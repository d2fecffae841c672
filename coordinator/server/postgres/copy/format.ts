import type { Parser } from "../../../sql/index.ts";

export interface CopyFormat {
  readonly kind: "text" | "csv" | "binary";
  readonly delimiter: string;
  readonly null: string;
  readonly hasHeader: boolean;
  /** These two are for CSV. */
  readonly quote: string;
  readonly escape: string;
}

/** The first bytes of a binary `COPY`: a signature, no flags, and no further header. */
export const BINARY_HEADER = "PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";

const KINDS = ["text", "csv", "binary"] as const;
const OPTIONS = ["FORMAT", "DELIMITER", "NULL", "HEADER", "QUOTE", "ESCAPE", "ENCODING", "FREEZE"];

/** `[WITH] (FORMAT csv, HEADER)`, or the older `[WITH] CSV HEADER`. */
export function parseCopyFormat(tokens: Parser): CopyFormat {
  const first = tokens.peek();
  const given = optionsIn(tokens);
  const refuse = (why: string): never => tokens.sql.refuse(first, why);
  const word = (option: string, otherwise: string): string => (given.get(option) ?? otherwise).toLowerCase();
  const kind = KINDS.find((each) => each === word("FORMAT", "text")) ?? refuse("the FORMAT is text, csv or binary");
  if (!/^utf-?8$/.test(word("ENCODING", "utf8")))
    refuse("there is no ENCODING but UTF8 in COPY; use arrayview load --encoding");
  const character = (option: string, otherwise: string): string => {
    const value = given.get(option) ?? otherwise;
    return /^[\0-\x7f]$/.test(value) && !/[\r\n]/.test(value)
      ? value
      : refuse(`the ${option} must be one ASCII character`);
  };
  const [delimiter, quote] = [character("DELIMITER", kind === "csv" ? "," : "\t"), character("QUOTE", '"')];
  if (kind === "csv" ? delimiter === quote : /[\\.a-z\d]/.test(delimiter))
    refuse(`the DELIMITER cannot be ${delimiter}`);
  if (kind !== "csv" && (given.has("QUOTE") || given.has("ESCAPE"))) refuse("only CSV has a QUOTE and an ESCAPE");
  const hasHeader = !["false", "off", "0"].includes(word("HEADER", "false"));
  const nullText = given.get("NULL") ?? (kind === "csv" ? "" : "\\N");
  if ([delimiter, "\r", "\n"].some((each) => nullText.includes(each)))
    refuse("the NULL cannot hold the DELIMITER or a line end");
  return { kind, delimiter, quote, escape: character("ESCAPE", quote), null: nullText, hasHeader };
}

function optionsIn(tokens: Parser): Map<string, string> {
  const option = (isListed: boolean): [string, string] => {
    if (!isListed && tokens.seesAny(["CSV", "BINARY"])) return ["FORMAT", tokens.next().text];
    const name =
      OPTIONS.find((each) => tokens.accept(each)) ?? tokens.unexpected(`one of ${OPTIONS.join(", ")}`, OPTIONS);
    tokens.accept("AS");
    const hasValue = isListed ? !tokens.seesAny([",", ")"]) : tokens.peek().kind === "string";
    return [name, hasValue ? tokens.next().text : "true"];
  };
  tokens.accept("WITH");
  if (tokens.sees("(")) return new Map(tokens.tuple(() => option(true)));
  const options = new Map<string, string>();
  while (tokens.peek().kind === "word") options.set(...option(false));
  return options;
}
