import { blaming } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { foldName, indexOfName } from "../../../shared/data/schema.ts";
import type { PlainView } from "../../catalog/index.ts";
import { describePlan } from "../describe.ts";
import { lackingSource } from "../lacking.ts";
import { parserOf } from "../parse/query.ts";
import { arrayPlanWith, ONE_ROW, outputsOf, type Plan, projected } from "../plan.ts";
import type { Chain, Query, Source, SourceOf } from "../syntax.ts";
import { SqlText } from "../text.ts";
import type { Name } from "../tokens.ts";
import { bindAsOf } from "./as-of.ts";
import { type Binding, sealed } from "./binding.ts";
import { bindJoin } from "./join.ts";
import { type Relation, Scope } from "./scope.ts";
import { bindSeries } from "./series.ts";
import { type Extras, TermBinder } from "./terms.ts";

/** Which grouping columns a select list gains if it lacks them: none, the keys, or also the positions that those fix. */
export type AddedColumns = "nothing" | "keys" | "positions";

/** How to bind the queries in a query. */
export interface SubqueryBinder extends Required<Pick<Extras, "onSubquery">> {
  bindQuery(query: Query, binding: Binding, added: AddedColumns): Plan;
}

/** The rows that a `SELECT` starts from, and the names of their columns. */
export interface From {
  /** One for each part that commas set apart. */
  readonly inputs: readonly Plan[];
  readonly scope: Scope;
  /** The parts of the joins' conditions that have a subquery or read the outer row, which are left to `WHERE`. */
  readonly conditions: readonly Expression[];
}

/** `first` takes the place of the first source. */
export function bindFrom(chains: readonly Chain[], binding: Binding, nested: SubqueryBinder, first?: Plan): From {
  const scope = new Scope(binding.sql, binding.outer);
  const sources = chains.flatMap((chain) => [chain.first, ...chain.joins]);
  if (sources.length > LIMITS.joins + 1)
    binding.sql.refuse(sources[LIMITS.joins + 1], `a chain is limited to ${LIMITS.joins} joins`, "limit");
  const binder = new FromBinder(binding, nested);
  const bound = chains.map((chain, i) =>
    i === 0 ? binder.bindChain(chain, scope, first) : binder.addChain(chain, scope),
  );
  return {
    inputs: bound.length > 0 ? bound.map(({ plan }) => plan) : [ONE_ROW],
    scope,
    conditions: bound.flatMap(({ late }) => late),
  };
}

/** `plan` with new names for its first columns. */
export function renamed(plan: Plan, names: readonly Name[] | undefined, { sql }: Binding): Plan {
  if (!names) return plan;
  const outputs = outputsOf(plan).filter(({ name }) => name !== "");
  if (names.length > outputs.length)
    sql.refuse(names[outputs.length], `there are only ${outputs.length} columns to name`);
  return projected(
    plan,
    outputs.map((output, i) => ({ ...output, name: names.at(i)?.text ?? output.name })),
  );
}

/** A plain view is bound anew wherever it is read. An array is seen without the columns that it has gained since. */
export function bindPlainView(view: PlainView, binding: Binding, nested: SubqueryBinder): Plan {
  const sql = new SqlText(view.sql);
  const resolve = (name: string): Plan | undefined => {
    const [plan, read] = [binding.resolve?.(name), view.reads[indexOfName(view.reads, name)]];
    return plan?.kind === "array" ? arrayPlanWith(plan.array, read?.attributes) : plan;
  };
  const { catalog, system, isView, dateMs, notices, onDoubt, repeats } = binding;
  const own = { sql, catalog, system, isView, dateMs, notices, onDoubt, repeats, resolve };
  repeats?.count(view, view.sql.length);
  try {
    const names = view.columns?.map((text) => ({ text, start: 0, end: 0 }));
    return renamed(nested.bindQuery(parserOf(sql).query(), own, "nothing"), names, own);
  } catch (error) {
    return blaming(`in the view ${view.name}`)(error);
  }
}

/** Some joined rows, and the conditions that they have yet to meet. */
interface Joined {
  readonly plan: Plan;
  readonly late: readonly Expression[];
}

class FromBinder {
  private count = 0;

  constructor(
    private readonly binding: Binding,
    private readonly nested: SubqueryBinder,
  ) {}

  /** `scope` must be empty. */
  bindChain({ first, joins }: Chain, scope: Scope, given?: Plan): Joined {
    const isNatural = joins.some(({ using }) => using === "natural");
    const start = this.addSource(first, scope, isNatural, given);
    let [plan, late] = [start.plan, [...start.late]];
    for (const join of joins) {
      const joined = this.addSource(join.source, scope, isNatural);
      const result = bindJoin(join, plan, joined.relation, new TermBinder(this.binding, scope, this.nested));
      const isPadded = join.type !== "INNER" && joined.late.length + result.late.length > 0;
      if (isPadded || ((join.type === "RIGHT" || join.type === "FULL") && late.length > 0))
        this.binding.sql.refuse(
          join,
          "an outer join cannot depend on a subquery in ON, or on the outer row; move that into a WITH, or into WHERE",
        );
      [plan, late] = [result.plan, [...late, ...joined.late, ...result.late]];
    }
    return { plan, late };
  }

  /** Its joins do not see what the scope has so far. */
  addChain(chain: Chain, scope: Scope): Joined {
    const own = new Scope(this.binding.sql, this.binding.outer);
    const { plan, late } = this.bindChain(chain, own);
    const moved = scope.adopt(own, chain.first);
    return { plan, late: late.map(moved) };
  }

  private addSource(
    source: Source,
    scope: Scope,
    isNatural: boolean,
    given?: Plan,
  ): Joined & { readonly relation: Relation } {
    const { start, end, alias } = source;
    if (source.kind === "chain") {
      if (alias) this.binding.sql.refuse(alias, "joins in parentheses take no name; write (SELECT * FROM …) AS name");
      const { length: offset } = scope.columns;
      const joined = this.addChain(source.chain, scope);
      return { ...joined, relation: { alias: "the joins in parentheses", plan: joined.plan, offset, sources: [] } };
    }
    const unnamed = source.kind === "series" ? "generate_series" : `subquery${this.count > 0 ? this.count + 1 : ""}`;
    const name = alias ?? ("name" in source ? source.name : { start, end, text: unnamed });
    this.count++;
    const plan = given ?? renamed(this.planOfSource(source, name, isNatural), source.columns, this.binding);
    return { plan, late: [], relation: scope.add(name, plan) };
  }

  private planOfSource(source: Exclude<Source, { kind: "chain" }>, name: Name, isNatural: boolean): Plan {
    const binding = sealed(this.binding);
    switch (source.kind) {
      case "subquery": {
        // An added column would take one of the new names, be joined on, or hide a column of the outer row.
        const isAsWritten = source.isImplied || source.columns || isNatural || binding.outer;
        return this.nested.bindQuery(source.query, binding, isAsWritten ? "nothing" : "keys");
      }
      case "series":
        return bindSeries(
          source,
          name.text,
          new TermBinder(binding, new Scope(binding.sql, binding.outer), this.nested),
        );
      case "function":
        return binding.sql.refuse(source, lackingSource(source.name));
      case "description":
        return describePlan(systemTable(source.schema, source.name, binding), false);
      case "named":
        return source.schema && !source.version ? systemTable(source.schema, source.name, binding) : this.named(source);
    }
  }

  private named({ schema, name, version }: SourceOf<"named">): Plan {
    const { binding } = this;
    const { sql, catalog } = binding;
    if (schema && version) sql.refuse(version, "a table under sys. has no earlier versions");
    const defined = binding.tables?.get(foldName(name.text));
    if (defined) return version ? sql.refuse(version, "AS OF belongs to the arrays and views inside a WITH") : defined;
    binding.onRead?.(name.text);
    const view = catalog.plainViews.get(foldName(name.text));
    const plan = view ? bindPlainView(view, binding, this.nested) : binding.resolve?.(name.text);
    if (!plan)
      return (
        binding.dialect?.table("pg_catalog", foldName(name.text)) ??
        sql.refuse(name, catalog.absenceOf(name.text), "not_found")
      );
    return version ? bindAsOf(plan, version, binding) : plan;
  }
}

function systemTable(schema: Name, name: Name, { sql, system = new Map(), isView, dialect }: Binding): Plan {
  const ofDialect = dialect?.table(foldName(schema.text), foldName(name.text));
  if (ofDialect) return ofDialect;
  const table = foldName(schema.text) === "sys" ? system.get(foldName(name.text)) : undefined;
  const known = [...system.keys()].map((each) => `sys.${each}`).join(", ");
  if (!table)
    return sql.refuse(schema, `there is no table ${schema.text}.${name.text}; there are ${known}`, "not_found");
  if (isView) sql.refuse(schema, "a table under sys. changes without batches, so no view can follow it");
  return table();
}
