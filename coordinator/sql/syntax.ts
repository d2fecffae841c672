/** Statements as they were written. Nothing here is checked against the catalog yet. */
import type { Layout } from "../../shared/compute/layouts/layout.ts";
import type { Quantity, ShapeArgument } from "../../shared/compute/shapes/shape.ts";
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
        /** Only an aggregate takes `distinct` and `filter`. */
        readonly distinct?: boolean;
        readonly filter?: Term;
      }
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

export type Source = { readonly alias?: Name } & (
  | { readonly kind: "named"; readonly schema?: Name; readonly name: Name; readonly version?: Term }
  | { readonly kind: "subquery"; readonly select: Select }
  /** What `DESCRIBE` says of a table under `sys.`. */
  | { readonly kind: "description"; readonly schema: Name; readonly name: Name }
);

export interface Join extends Span {
  readonly source: Source;
  readonly on: Term;
  readonly outer: boolean;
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

export interface Select extends Span {
  readonly distinct?: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: Source;
  readonly joins?: readonly Join[];
  readonly where?: Term;
  readonly groupBy?: readonly Term[];
  readonly having?: Term;
  readonly orderBy?: readonly OrderItem[];
  readonly limit?: Term;
  readonly offset?: Term;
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
  readonly dimensions: readonly DimensionTerm[];
  readonly key?: readonly Name[];
  readonly duplicates: boolean;
  readonly guessed?: readonly Name[];
}

/** There may be millions of `VALUES`, so only their place in the text is kept. `valueRows` reads them from there. */
export interface Values {
  readonly valuesAt: number;
}

export interface Insert<Rows = Values | { readonly select: Select }> {
  readonly kind: "insert";
  readonly array: Name;
  readonly replace: boolean;
  readonly columns?: readonly Name[];
  readonly rows: Rows;
}

export interface CreateView {
  readonly kind: "createView";
  readonly name: Name;
  readonly ifNotExists: boolean;
  readonly orReplace: boolean;
  readonly dimensions?: readonly DimensionTerm[];
  readonly select: Select;
}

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
  | { kind: "select"; select: Select }
  | Insert
  | { kind: "update"; array: Name; assignments: readonly { column: Name; value: Term }[]; where?: Term }
  | { kind: "delete"; array: Name; where?: Term }
  | CreateArray
  | CreateView
  | { kind: "drop"; what: "array" | "view"; name: Name; ifExists: boolean; cascade: boolean }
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

/** A `SELECT`, and those of all its subqueries. */
export function selectsWithin(select: Select): Select[] {
  const subqueries = sourcesOf(select).flatMap((source) => (source.kind === "subquery" ? source.select : []));
  return [select, ...subqueries.flatMap(selectsWithin)];
}

export function readsSystemTable(statement: Statement): boolean {
  return sourcesWithin(statement).some((source) => source.kind !== "subquery" && source.schema !== undefined);
}

/** The names of all that a statement reads, makes, changes or drops. */
export function namesIn(statement: Statement): string[] {
  const own = [
    "name" in statement && statement.name,
    "array" in statement && statement.array,
    "relation" in statement && statement.relation,
  ];
  const read = sourcesWithin(statement).map((source) => source.kind === "named" && !source.schema && source.name);
  return [...own, ...read].flatMap((name) => (name ? name.text : []));
}

function sourcesWithin(statement: Statement): Source[] {
  if (statement.kind === "explain") return sourcesWithin(statement.statement);
  const holder = statement.kind === "insert" ? statement.rows : statement;
  return "select" in holder ? selectsWithin(holder.select).flatMap(sourcesOf) : [];
}

function sourcesOf({ from, joins = [] }: Select): Source[] {
  return [...(from ? [from] : []), ...joins.map(({ source }) => source)];
}
