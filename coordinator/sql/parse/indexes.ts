import type { CreateIndex, DropIndex } from "../syntax.ts";
import type { Name, Tokens } from "../tokens.ts";

/** What follows `CREATE INDEX`. */
export function parseCreateIndex(tokens: Tokens): CreateIndex {
  const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
  const name = tokens.sees("ON") && !tokens.sees("ON", "ON") ? undefined : tokens.name("a name, or ON");
  tokens.expect("ON");
  const relation = tokens.name("an array or a view");
  if (tokens.sees("USING")) tokens.refuse("there is one kind of index, for keys and ranges alike; leave out USING");
  const [column, second] = tokens.tuple(() => plainColumn(tokens));
  if (second) tokens.sql.refuse(second, "an index is on one column; make one for each, and a query takes the better");
  return { kind: "createIndex", name, ifNotExists, relation, column };
}

/** What follows `DROP INDEX`. */
export function parseDropIndex(tokens: Tokens): DropIndex {
  const ifExists = tokens.accept("IF", "EXISTS");
  return { kind: "dropIndex", ifExists, name: tokens.name("an index") };
}

/** An index is read from either end, so a direction means nothing. */
function plainColumn(tokens: Tokens): Name {
  const column = tokens.name("a column");
  if (!tokens.accept("ASC")) tokens.accept("DESC");
  if (!tokens.seesAny([",", ")"]) && tokens.peek().kind !== "end")
    tokens.sql.refuse(column, "an index is on a column as it is; to index an expression, make it a column of a view");
  return column;
}
