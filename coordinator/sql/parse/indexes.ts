import type { CreateIndex, DropIndex } from "../syntax.ts";
import type { Tokens } from "../tokens.ts";

/** What follows `CREATE INDEX`. */
export function parseCreateIndex(tokens: Tokens): CreateIndex {
  const ifNotExists = tokens.accept("IF", "NOT", "EXISTS");
  const name = tokens.sees("ON") && !tokens.sees("ON", "ON") ? undefined : tokens.name("a name, or ON");
  tokens.expect("ON");
  const relation = tokens.name("an array or a view");
  const [column, second] = tokens.inParentheses(() => tokens.list(() => tokens.name("a column")));
  if (second) tokens.sql.refuse(second, "an index is on one column; make one for each, and a query takes the better");
  return { kind: "createIndex", name, ifNotExists, relation, column };
}

/** What follows `DROP INDEX`. */
export function parseDropIndex(tokens: Tokens): DropIndex {
  const ifExists = tokens.accept("IF", "EXISTS");
  return { kind: "dropIndex", ifExists, name: tokens.name("an index") };
}
