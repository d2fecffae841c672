import { SQLDialect } from "@codemirror/lang-sql";
import { KEYWORDS } from "../../shared/data/sql-names.ts";

/** The names of all functions and shapes, in lower case. The build takes them from their registries. */
declare const SQL_FUNCTIONS: string;

export const DIALECT = SQLDialect.define({
  keywords: KEYWORDS.join(" "),
  types: "bigint bool boolean date double float int int32 int64 string text timestamp",
  builtin: SQL_FUNCTIONS,
  doubleDollarQuotedStrings: true,
  caseInsensitiveIdentifiers: true,
});
