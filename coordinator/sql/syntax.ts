/** Statements as they were written. Nothing here is checked against the catalog yet. */
import type { Layout } from "../../shared/compute/layouts/layout.ts";
import type { Quantity, ShapeArgument } from "../../shared/compute/shapes/shape.ts";
import type { FrameSpec } from "../../shared/compute/windows/frames.ts";
import type { DataType } from "../../shared/data/types.ts";
import type { Span } from "./text.ts";
import type { Name } from "./tokens.ts";

export type Term = Span &
  (
    | { readonly kind: "number" | "string"; readonly text: string }
    | { readonly kind: "bool"; readonly value: boolean }
    | { readonly kind: "null" }
    | { readonly kind: "parameter"; readonly number: number }
    | { readonly kind: "column"; readonly table?: Name; readonly name: Name }
    /** A function or an operator. `COUNT(*)` has no arguments. */
    | {
        readonly kind: "call";
        readonly name: string;
        readonly args: readonly Term[];
        /** Only an aggregate takes `distinct`, `orderBy` and `filter`. */
        readonly distinct?: boolean;
        readonly orderBy?: readonly OrderItem[];
        readonly filter?: Term;
        readonly over?: WindowTerm;
      }
    /** `(a, b)`, which only a comparison can take. */
    | { readonly kind: "row"; readonly args: readonly Term[] }
    | { readonly kind: "value of"; readonly query: Query }
    | { readonly kind: "exists"; readonly query: Query }
    /** `args operator ANY (query)`. `IN` and `ALL` are written in terms of this. */
    | { readonly kind: "any"; readonly args: readonly Term[]; readonly operator: string; readonly query: Query }
    | { readonly kind: "and" | "or"; readonly args: readonly Term[] }
    | {
        readonly kind: "case";
        readonly branches: readonly (readonly [when: Term, then: Term])[];
        readonly otherwise?: Term;
      }
    | { readonly kind: "in"; readonly operand: Term; readonly list: readonly Term[] }
    | { readonly kind: "cast"; readonly operand: Term; readonly type: DataType }
  );

export type TermOf<Kind extends Term["kind"]> = Term & { readonly kind: Kind };

export function subtermsOf(term: Term): readonly Term[] {
  if (term.kind === "case") return [...term.branches.flat(), ...(term.otherwise ? [term.otherwise] : [])];
  if (term.kind === "in") return [term.operand, ...term.list];
  if (term.kind === "cast") return [term.operand];
  return "args" in term ? term.args : [];
}

/** `root` and all the terms in it, in the order of the text. One that `BETWEEN` or `CASE` repeats comes only once. */
export function termsWithin(root: Term): Term[] {
  const found = new Set<Term>();
  const open = [root];
  for (let term = open.pop(); term; term = open.pop()) {
    if (!found.has(term)) for (const subterm of subtermsOf(term).toReversed()) open.push(subterm);
    found.add(term);
  }
  return [...found];
}

/** A term, or an open end, and the unit after it. */
export interface QuantityTerm {
  readonly value: Term | number;
  readonly unit?: string;
}

export interface ShapeTerm extends Span {
  readonly name: Name;
  readonly args: readonly { readonly form: ShapeArgument["form"]; readonly quantities: readonly QuantityTerm[] }[];
  readonly over?: readonly Name[];
}

/** One end of a window's frame: the current row, or so far before it (−1) or after it (1). */
export interface FrameEdge extends Span {
  readonly sign: -1 | 0 | 1;
  /** Absent for `UNBOUNDED`. */
  readonly offset?: Term;
}

export interface WindowTerm extends Span {
  /** The named window that it adds to. */
  readonly base?: Name;
  readonly partitionBy?: readonly Term[];
  readonly orderBy?: readonly OrderItem[];
  readonly frame?: { readonly unit: FrameSpec["unit"]; readonly start: FrameEdge; readonly end: FrameEdge };
}

export type Source = Span & {
  readonly alias?: Name;
  /** New names for its first columns. */
  readonly columns?: readonly Name[];
} & (
    | { readonly kind: "named"; readonly schema?: Name; readonly name: Name; readonly version?: Term }
    /** One that `isImplied` was not written in a `FROM`, and so gains no grouping columns. */
    | { readonly kind: "subquery"; readonly query: Query; readonly isImplied?: boolean }
    | { readonly kind: "series"; readonly args: readonly Term[] }
    /** Only a `Dialect` knows what to make of one. */
    | { readonly kind: "function"; readonly name: Name; readonly args: readonly Term[] }
    /** Joins in parentheses. */
    | { readonly kind: "chain"; readonly chain: Chain }
    /** What `DESCRIBE` says of a table under `sys.`. */
    | { readonly kind: "description"; readonly schema: Name; readonly name: Name }
  );

export type SourceOf<Kind extends Source["kind"]> = Source & { readonly kind: Kind };

/** A source, and those that are joined to it. */
export interface Chain {
  readonly first: Source;
  readonly joins: readonly Join[];
}

export interface Join extends Span {
  readonly type: "INNER" | "LEFT" | "RIGHT" | "FULL";
  readonly source: Source;
  /** `TRUE` if none was written. */
  readonly on: Term;
  readonly using?: readonly Name[] | "natural";
  /** Absent in a plain join. */
  readonly shapes?: readonly ShapeTerm[];
  readonly nearest?: { readonly count: Term; readonly by?: Term };
}

export type SelectItem =
  | (Span & { readonly kind: "star"; readonly table?: Name })
  | { readonly kind: "term"; readonly term: Term; readonly alias?: Name };

export interface OrderItem {
  readonly term: Term;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Ordering {
  readonly orderBy?: readonly OrderItem[];
  readonly limit?: Term;
  readonly offset?: Term;
}

export interface Select extends Span, Ordering {
  readonly kind: "select";
  readonly distinct?: boolean;
  readonly distinctOn?: readonly Term[];
  readonly items: readonly SelectItem[];
  /** What commas part. */
  readonly from: readonly Chain[];
  readonly where?: Term;
  readonly groupBy?: readonly Term[];
  readonly having?: Term;
  readonly windows?: readonly { readonly name: Name; readonly window: WindowTerm }[];
  readonly qualify?: Term;
}

export interface SetOperation extends Span {
  readonly kind: "UNION" | "INTERSECT" | "EXCEPT";
  readonly all: boolean;
  /** Two, or any number in a `UNION`. */
  readonly operands: readonly Query[];
}

export interface ValueList extends Span {
  readonly kind: "values";
  readonly rows: readonly (readonly Term[])[];
}

export interface With extends Span {
  readonly kind: "with";
  readonly tables: readonly { readonly name: Name; readonly columns?: readonly Name[]; readonly query: Query }[];
  readonly body: Query;
}

export type Query = Select | SetOperation | ValueList | With;

export function selectAllFrom(source: Source): Select {
  const { start, end } = source;
  return { kind: "select", items: [{ kind: "star", start, end }], from: [{ first: source, joins: [] }], start, end };
}

export function callOf(name: string, args: readonly Term[], { start, end }: Span): Term {
  return { kind: "call", name, args, start, end };
}

export interface AttributeTerm {
  readonly name: Name;
  readonly type: DataType;
  readonly nullable: boolean;
}

export interface DimensionTerm {
  readonly name: Name;
  readonly type: DataType;
  /** Absent where `*` was written. */
  readonly low?: Name;
  readonly high?: Name;
  readonly chunkLength?: Quantity;
}

export interface CreateArray {
  readonly kind: "createArray";
  readonly name: Name;
  readonly ifNotExists: boolean;
  readonly attributes: readonly AttributeTerm[];
  /** None in a table. */
  readonly dimensions: readonly DimensionTerm[];
  readonly key?: readonly Name[];
  readonly duplicates: boolean;
  readonly guessed?: readonly Name[];
}

/** There may be millions of `VALUES`, so only their place in the text is kept. `valueRows` reads them from there. */
export interface Values {
  readonly valuesAt: number;
}

export interface ColumnAssignment {
  readonly column: Name;
  readonly value: Term;
}

/** The array whose rows a statement changes. */
export interface Changing {
  readonly array: Name;
  readonly alias?: Name;
}

export interface OnConflict extends Span {
  readonly columns?: readonly Name[];
  /** Absent for `DO NOTHING`. */
  readonly assignments?: readonly ColumnAssignment[];
  readonly where?: Term;
}

export interface Insert<Rows = Values | { readonly query: Query }> extends Changing {
  readonly kind: "insert";
  readonly replace: boolean;
  readonly columns?: readonly Name[];
  readonly rows: Rows;
  readonly onConflict?: OnConflict;
  readonly tables?: With["tables"];
}

/** An `UPDATE`, or a `DELETE`, which has no assignments. */
export interface Revision extends Changing {
  readonly kind: "update" | "delete";
  readonly assignments: readonly ColumnAssignment[];
  readonly from: readonly Chain[];
  readonly where?: Term;
  readonly tables?: With["tables"];
}

/** What makes something of a query, under a new name. */
interface CreateFromQuery {
  readonly name: Name;
  readonly ifNotExists: boolean;
  readonly orReplace: boolean;
  readonly columns?: readonly Name[];
  readonly query: Query;
}

export interface CreateView extends CreateFromQuery {
  readonly kind: "createView";
  readonly dimensions?: readonly DimensionTerm[];
}

export interface CreatePlainView extends CreateFromQuery {
  readonly kind: "createPlainView";
}

export interface CreateTableAs extends CreateFromQuery {
  readonly kind: "createTableAs";
}

/** What the statement calls that which it alters or drops. */
export type Noun = "array" | "view";

export interface AlterColumn {
  readonly kind: "alterColumn";
  readonly name: Name;
  readonly column: Name;
  readonly type: DataType;
}

export interface Rechunk {
  readonly kind: "rechunk";
  readonly name: Name;
  /** Absent for `AUTO`. A length is absent where `*` was written. */
  readonly lengths?: readonly (Span & { readonly dimension?: Name; readonly length?: Quantity })[];
}

export interface SetLayout {
  readonly kind: "setLayout";
  readonly name: Name;
  readonly layout: Span & { readonly kind: Layout["kind"] | "auto"; readonly columns: readonly Name[] };
}

export interface CreateIndex {
  readonly kind: "createIndex";
  readonly name?: Name;
  readonly ifNotExists: boolean;
  readonly relation: Name;
  readonly column: Name;
}

export interface DropIndex {
  readonly kind: "dropIndex";
  readonly name: Name;
  readonly ifExists: boolean;
}

export interface CreateRule {
  readonly kind: "createRule";
  readonly name: Name;
  readonly orReplace: boolean;
  readonly source: "findings" | "requests";
  readonly condition: Term;
  /** Where the condition was written, with any parentheses around it. */
  readonly conditionAt: Span;
  readonly action: { readonly kind: "log" | "throttle" | "cancel" } | { readonly kind: "post"; readonly url: Name };
}

export type PolicyStatement =
  | CreateRule
  | { readonly kind: "dropRule"; readonly name: Name; readonly ifExists: boolean }
  /** `target` is absent for `NONE`. */
  | { readonly kind: "setFreshness"; readonly name: Name; readonly target?: Name };

export type Statement = Readonly<
  | { kind: "select"; query: Query }
  | Insert
  | Revision
  | CreateArray
  | CreateTableAs
  | CreateView
  | CreatePlainView
  | { kind: "drop"; what: Noun; names: readonly Name[]; ifExists: boolean; ifEmpty: boolean; cascade: boolean }
  | { kind: "rename"; name: Name; to: Name }
  | { kind: "renameColumn"; name: Name; column: Name; to: Name }
  | { kind: "dropColumn"; name: Name; column: Name; ifExists: boolean }
  | { kind: "addColumn"; name: Name; ifNotExists: boolean; attribute: AttributeTerm }
  | AlterColumn
  | Rechunk
  | SetLayout
  | CreateIndex
  | DropIndex
  | PolicyStatement
  | { kind: "set"; name: Name; value: Term }
  | { kind: "show"; what: "arrays" | "views" }
  | { kind: "describe"; name: Name }
  | { kind: "explain"; analyze: boolean; statement: StatementOf<"select" | "createView"> }
  | { kind: "explainMaintenance"; version?: Term }
>;

export type StatementOf<Kind extends Statement["kind"]> = Extract<Statement, { kind: Kind }>;

/** A statement with its place, and all the sources that it names, at any depth. */
export type Parsed<Kind> = Kind & Span & { readonly sources: readonly SourceOf<"named" | "description">[] };

export type ParsedStatement = Parsed<Statement>;

export function isSystemTable({ schema }: Pick<SourceOf<"named">, "schema">): boolean {
  return schema?.text.toLowerCase() === "sys";
}

export function readsSystemTable({ sources }: ParsedStatement): boolean {
  return sources.some(isSystemTable);
}

/** The names of all that a statement reads, makes, changes or drops. */
export function namesIn(statement: ParsedStatement): string[] {
  const own = [
    "name" in statement && statement.name,
    "array" in statement && statement.array,
    "relation" in statement && statement.relation,
    statement.kind === "rename" && statement.to,
    ...(statement.kind === "drop" ? statement.names : []),
  ];
  const read = statement.sources.map(({ schema, name }) => !schema && name);
  return [...own, ...read].flatMap((name) => (name ? name.text : []));
}
