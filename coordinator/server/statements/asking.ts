import { fail } from "../../../shared/base/errors.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import type { Catalog } from "../../catalog/index.ts";
import { namesIn, type ParsedStatement, type Statement } from "../../sql/index.ts";
import type { Asking } from "../../storage/index.ts";

const READING_STATEMENTS: readonly Statement["kind"][] = [
  "select",
  "show",
  "describe",
  "explain",
  "explainMaintenance",
];

export function onlyReads({ kind }: { readonly kind: string }): boolean {
  return READING_STATEMENTS.some((own) => own === kind);
}

export function checkOnlyRead(statements: readonly Statement[], what: string): void {
  const index = statements.findIndex((statement) => !onlyReads(statement));
  if (index >= 0) fail("unauthorized", `the ${what} is read-only, and statement ${index + 1} writes; none was run`);
}

/** What a statement asks for. */
export function askingOf(statement: ParsedStatement, text: string, catalog: Catalog): Asking {
  // Once the statement has been answered, no batch that is still running may commit with fewer copies.
  const concernsAll = statement.kind === "set" && statement.name.text === "cluster.replicas";
  return {
    text,
    names: concernsAll ? "all" : [...namesIn(statement), ...indexedBy(statement, catalog)],
    ...kindOf(statement),
  };
}

/** The array or view whose index the statement drops. */
function indexedBy(statement: Statement, { indexes, arrays, views }: Catalog): string[] {
  const index = statement.kind === "dropIndex" ? indexes[indexOfName(indexes, statement.name.text)] : undefined;
  const name = index && (arrays.get(index.relation) ?? views.get(index.relation))?.name;
  return name === undefined ? [] : [name];
}

function kindOf(statement: Statement): Pick<Asking, "kind" | "subject"> {
  switch (statement.kind) {
    case "insert":
    case "update":
    case "delete":
      return { kind: "batch", subject: statement.array.text };
    case "createView":
      return { kind: "build", subject: statement.name.text };
    case "select":
    case "explain":
      return { kind: "query" };
    default:
      return { kind: "statement" };
  }
}
