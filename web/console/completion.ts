import { type Completion, type CompletionSource, ifNotIn } from "@codemirror/autocomplete";
import { keywordCompletionSource, schemaCompletionSource } from "@codemirror/lang-sql";
import { quoteName, sqlName } from "../../shared/data/sql-names.ts";
import { DIALECT } from "./dialect.ts";
import type { Relations } from "./relations.ts";

/** The columns are known of so many of the arrays and views that the text names. */
const MOST_NAMED = 20;
const AFTER_POINT = /\."?[\p{L}\p{N}_]*/u;

/** Offers keywords and functions, arrays and views, and the columns of those that the text names. */
export function completionsFor(relations: Relations): CompletionSource[] {
  const optionOf = (label: string, detail: string): Completion => ({ label, detail, apply: sqlName(label), boost: 1 });
  const names: CompletionSource = async (context) => {
    const text = context.state.doc.toString().toLowerCase();
    const words = new Set(text.match(/"[^"]*"|[\p{L}\p{N}_]+/gu)?.map((word) => word.replaceAll('"', "")));
    const named = relations.all.filter(({ name }) => words.has(name.toLowerCase())).slice(0, MOST_NAMED);
    const described = await Promise.all(
      named.map(async ({ name }) => {
        const columns = await relations.columnsOf(name).catch(() => []);
        return [name, columns.map((column) => optionOf(column.name, column.type))] as const;
      }),
    );
    // The library knows which array an alias stands for.
    if (context.matchBefore(AFTER_POINT))
      return schemaCompletionSource({ dialect: DIALECT, schema: Object.fromEntries(described) })(context);
    const options = [
      ...relations.all.map(({ name, kind }) => optionOf(name, kind)),
      ...described.flatMap(([, own]) => own),
    ];
    const quoted = context.tokenBefore(["QuotedIdentifier"]);
    if (quoted && !/."$/.test(quoted.text))
      return {
        from: quoted.from + 1,
        options: options.map((own) => ({ ...own, apply: quoteName(own.label).slice(1) })),
      };
    const word = context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*/u);
    if (!word && !context.explicit) return null;
    return { from: word?.from ?? context.pos, options, validFor: /^[\p{L}\p{N}_]+$/u };
  };
  const keywords = keywordCompletionSource(DIALECT, true);
  return [
    ifNotIn(["String", "LineComment", "BlockComment"], names),
    (context) => (context.matchBefore(AFTER_POINT) ? null : keywords(context)),
  ];
}
