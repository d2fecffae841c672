import type { AttributeTerm, CreateArray } from "../syntax.ts";
import type { Name } from "../tokens.ts";
import { parseColumnNames } from "./from.ts";
import type { Parser } from "./parser.ts";
import { parseType, seesType } from "./types.ts";

type Schema = Omit<CreateArray, "kind" | "name" | "ifNotExists">;

/** What follows the name: `(column type [NOT NULL] [PRIMARY KEY], …, [PRIMARY KEY (columns)]) [GUESSED (columns)]`. */
export function parseTableSchema(tokens: Parser): Schema {
  const attributes: AttributeTerm[] = [];
  let key: Name[] | undefined;
  const acceptKey = (columns: () => Name[]): boolean => {
    if (tokens.sees("CONSTRAINT") && tokens.seesName(2) && tokens.next()) tokens.name("a name");
    if (key && tokens.sees("PRIMARY", "KEY"))
      tokens.refuse("a table has one PRIMARY KEY; list its columns in PRIMARY KEY (a, b)");
    if (!tokens.accept("PRIMARY", "KEY")) return false;
    key = columns();
    return true;
  };
  tokens.tuple(() => {
    if (acceptKey(() => tokens.tuple(() => tokens.name("a column")))) return;
    if (tokens.sees("LIKE") && ["word", "quoted"].includes(tokens.peek(1).kind) && !seesType(tokens, 1))
      tokens.refuse("there is no CREATE TABLE … (LIKE …); write CREATE TABLE … AS SELECT * FROM … LIMIT 0");
    if (tokens.sees("UNIQUE", "(") || tokens.sees("CHECK", "(") || tokens.sees("FOREIGN", "KEY"))
      tokens.refuseLacking();
    const [name, type] = [tokens.name("a column"), parseType(tokens, true)];
    let nullable = true;
    for (let hasMore = true; hasMore; ) {
      if (tokens.accept("NOT", "NULL")) nullable = false;
      else hasMore = tokens.accept("NULL") || tokens.accept("DEFAULT", "NULL") || acceptKey(() => [name]);
    }
    attributes.push({ name, type, nullable });
  });
  const guessed = tokens.accept("GUESSED") ? parseColumnNames(tokens) : undefined;
  return { attributes, dimensions: [], key, duplicates: !key, guessed };
}
