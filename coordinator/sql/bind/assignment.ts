/**
 * An assignment `column=expression`, as `--set` gives it: a column of an array that is computed from those of a file.
 *
 * A text file declares no types, so each mention of a text column takes the type that suits its place. In
 * `LOWER(band) || id`, both are text. In `id % 10 + mag`, both are values, and each is what it spells in that row: a
 * long id is an exact integer, and 17.5 a double. The binder alone knows what suits, so types are found by trying them
 * on it.
 */
import { ArrayViewError, fail } from "../../../shared/base/errors.ts";
import { withoutPlace } from "../../../shared/base/placed.ts";
import { columnAt, type Expression, literal } from "../../../shared/compute/expressions/expression.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { type DataType, isInteger } from "../../../shared/data/types.ts";
import { parseTimestamp } from "../../../shared/data/values/timestamps.ts";
import { type AssignmentOutline, FILE_COLUMN } from "../../../shared/wire/protocol/batches.ts";
import type { Catalog } from "../../catalog/index.ts";
import { parserOf } from "../parse/query.ts";
import { parseTerm } from "../parse/terms.ts";
import { subtermsOf, type Term, termsWithin } from "../syntax.ts";
import { type Span, SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import { refuseReserved } from "./array-schema.ts";
import { Scope } from "./scope.ts";
import { TermBinder } from "./terms.ts";

/** A type for each mention of a column, and the expression over those, in which column i is mention i. */
export interface Typing {
  readonly types: readonly DataType[];
  readonly expression: Expression;
}

/** Finding types takes time with the square of this. */
const MOST_MENTIONS = 100;
const AS_VALUE: readonly DataType[] = ["double", "int64", "timestamp", "bool", "string"];
const AS_TEXT: readonly DataType[] = ["string", ...AS_VALUE.slice(0, -1)];
const ROUNDINGS = new Set(["FLOOR", "CEIL", "CEILING", "ROUND", "TRUNC"]);
const PICKINGS = new Set(["COALESCE", "NULLIF", "GREATEST", "LEAST"]);

/** The type of the array's column of that name, if there is one. */
type TargetOf = (name: string) => DataType | undefined;

export class Assignment {
  readonly name: string;
  readonly mentions: readonly Name[];
  private readonly term: Term;

  constructor(
    readonly text: string,
    private readonly catalog: Catalog,
  ) {
    const sql = new SqlText(text);
    const tokens = parserOf(sql);
    const name = tokens.name("column=expression");
    if (!tokens.accept("=")) tokens.unexpected('= after the name of a column, which may need "double quotes"');
    refuseReserved(name, sql);
    this.name = name.text;
    this.term = parseTerm(tokens);
    if (tokens.peek().kind !== "end") tokens.unexpected('the end; a name such as "i:ra" needs double quotes');
    const terms = termsWithin(this.term);
    for (const term of terms) {
      if (term.kind === "column" && term.table) sql.refuse(term, 'a name with a point needs "double quotes"');
      if (term.kind === "call" && term.name === "NOW")
        sql.refuse(term, "with NOW() a batch that is sent again would differ; write the time out");
    }
    this.mentions = terms.flatMap((term) => (term.kind === "column" ? term.name : []));
    if (this.mentions.length > MOST_MENTIONS)
      sql.refuse(this.term, `an expression may mention columns ${MOST_MENTIONS} times`, "limit");
  }

  get isRename(): boolean {
    return this.term.kind === "column" && foldName(this.term.name.text) !== FILE_COLUMN;
  }

  /** Whether it gives whole numbers, though SQL calls them doubles. */
  get isRounding(): boolean {
    return this.term.kind === "call" && ROUNDINGS.has(this.term.name) && this.term.args.length === 1;
  }

  /**
   * For each mention, whether its value is handed on as it is to a cast to an integer, or to a `target` that is one.
   */
  integerMentions(target: DataType | undefined): boolean[] {
    const found = markedMentions(this.term, target !== undefined && isInteger(target), (term, part, isWanted) => {
      if (term.kind === "cast") return isInteger(term.type);
      return isWanted && (isResultOfCase(part, term) || (term.kind === "call" && PICKINGS.has(term.name)));
    });
    return this.mentions.map((name) => found.has(name));
  }

  outline(targetOf: TargetOf): AssignmentOutline {
    const names = this.mentions.map(({ text }) => text);
    const asInTextFile = names.map((): DataType => "string");
    const { types } = this.usualTyping(asInTextFile, targetOf);
    const parses = this.isRename ? [] : names.filter((_, i) => types[i] !== "string");
    const { name, term, isRename } = this;
    const cast = term.kind === "cast" && term.type !== "interval" ? term.type : undefined;
    return { name, reads: [...new Set(names)], parses: [...new Set(parses)], isRename, cast };
  }

  /**
   * The typing that holds before any value is seen, given the file's types. What it takes as text is text in every row.
   */
  usualTyping(given: readonly DataType[], targetOf: TargetOf): Typing {
    const texts = textMentions(this.term, (targetOf(this.name) ?? "string") === "string", targetOf);
    const choices = this.mentions.map((name, i) =>
      given[i] !== "string" ? [given[i]] : texts.has(name) ? AS_TEXT : AS_VALUE,
    );
    const typing = this.search(choices, [...choices.keys()]);
    if (typing) return typing;
    // An error that no choice of types would cure is the more useful one, so binding without types gets to fail first.
    this.bind(choices.map((types) => (types.length === 1 ? types[0] : undefined)));
    const types = choices.map(([first]) => first);
    return { types, expression: this.bind(types) };
  }

  /** Gives each mention, in `order`, the first of its choices that suits those before it. */
  search(choices: readonly (readonly DataType[])[], order: readonly number[]): Typing | undefined {
    const firsts = choices.map(([first]) => first);
    const ideal = this.attempt(firsts);
    if (ideal) return { types: firsts, expression: ideal };
    const types = choices.map((each) => (each.length === 1 ? each[0] : undefined));
    // What suits one mention may show only once a later one has its type.
    for (const i of [...order, ...order])
      types[i] ??= choices[i].find((type) => this.attempt(types.with(i, type)) !== undefined);
    const found = types.filter((type) => type !== undefined);
    return found.length === types.length ? { types: found, expression: this.bind(found) } : undefined;
  }

  refuse(at: Span, message: string): never {
    return new SqlText(this.text).refuse(at, message, "bad_input");
  }

  private attempt(types: readonly (DataType | undefined)[]): Expression | undefined {
    try {
      return this.bind(types);
    } catch (error) {
      if (error instanceof ArrayViewError && error.code === "bad_sql") return undefined;
      throw error;
    }
  }

  /** A mention with no type stands as NULL, which suits any place. */
  private bind(types: readonly (DataType | undefined)[]): Expression {
    const sql = new SqlText(this.text);
    const scope = new MentionScope(sql, (name) => {
      const index = this.mentions.indexOf(name);
      const type = types[index];
      return type ? columnAt(index, type) : literal(null, "string");
    });
    return new TermBinder({ sql, catalog: this.catalog, notices: new Set() }, scope).bind(this.term);
  }
}

/**
 * Runs `work`, and has an error in an assignment's text say that it is one, as its line would seem to be the file's.
 */
export function aboutAssignment<T>(work: () => T, file?: string): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof ArrayViewError)) throw error;
    return fail(error.code, `${file ? `${file}: ` : ""}--set: ${withoutPlace(error.message)}`);
  }
}

class MentionScope extends Scope {
  constructor(
    sql: SqlText,
    private readonly meaningOf: (name: Name) => Expression,
  ) {
    super(sql);
  }

  override resolve(_: Name | undefined, name: Name): Expression {
    return this.meaningOf(name);
  }
}

/** The mentions that stay text where both text and a value would do, so that `007` keeps its zeros. */
function textMentions(root: Term, wantsText: boolean, targetOf: TargetOf): Set<Name> {
  const isTime = (term: Term): boolean => term.kind === "string" && parseTimestamp(term.text) !== undefined;
  return markedMentions(root, wantsText, (term, part, isText) => {
    if (term.kind === "cast") return term.type === "string" || term.type === "interval";
    const form = term.kind === "call" ? term.name : term.kind;
    if (form === "COALESCE" || form === "NULLIF" || isResultOfCase(part, term)) return isText;
    if (form === "=" || form === "<>" || form === "in") return !subtermsOf(term).some(isTime);
    if (form === "IS NULL") return part.kind === "column" && targetOf(part.name.text) === "string";
    return form === "||";
  });
}

/** Hands a mark down from `root`, and returns the mentions that get it. `marks` says whether a part of a term does. */
function markedMentions(
  root: Term,
  isRootMarked: boolean,
  marks: (term: Term, part: Term, isTermMarked: boolean) => boolean,
): Set<Name> {
  const marked = new Map([[root, isRootMarked]]);
  for (const [term, isMarked] of marked)
    for (const part of subtermsOf(term)) if (!marked.has(part)) marked.set(part, marks(term, part, isMarked));
  return new Set([...marked].flatMap(([term, isMarked]) => (term.kind === "column" && isMarked ? term.name : [])));
}

function isResultOfCase(part: Term, term: Term): boolean {
  return term.kind === "case" && !term.branches.some(([when]) => when === part);
}
