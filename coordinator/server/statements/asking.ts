import { namesIn, type Statement } from "../../sql/index.ts";
import type { Asking } from "../../storage/index.ts";

/** What a statement asks for, as far as its text tells. */
export function askingOf(statement: Statement, text: string): Asking {
  // No batch may be acknowledged with fewer copies than a statement before it has asked for.
  const concernsAll = statement.kind === "set" && statement.name.text === "cluster.replicas";
  return { text, names: concernsAll ? "all" : namesIn(statement), ...kindOf(statement) };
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
