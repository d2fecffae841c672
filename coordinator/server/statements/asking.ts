import type { Statement } from "../../sql/index.ts";
import type { Asking } from "../../storage/index.ts";

/** What a statement asks for, as far as its text tells. */
export function askingOf(statement: Statement, text: string): Asking {
  switch (statement.kind) {
    case "insert":
    case "update":
    case "delete":
      return { kind: "batch", text, subject: statement.array.text };
    case "createView":
      return { kind: "build", text, subject: statement.name.text };
    case "select":
    case "explain":
      return { kind: "query", text };
    default:
      return { kind: "statement", text };
  }
}
