import { must } from "../../shared/errors.ts";
import { foldName } from "../../shared/schema.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { ViewEntry } from "../catalog/model.ts";
import { bindSelect } from "./bind/select.ts";
import { asJoinAggregate, type JoinAggregate } from "./join-aggregate.ts";
import { parseSelect } from "./parse/select.ts";
import { type Plan, peelSteps, withBase } from "./plan.ts";
import type { Select } from "./syntax.ts";
import { SqlText } from "./text.ts";
import { Tokens } from "./tokens.ts";

export interface CompiledView extends JoinAggregate {
  /** Computes the view from its arrays. */
  readonly plan: Plan;
}

/** Checks that `select` can be maintained, and says how. */
export function bindView(select: Select, sql: SqlText, catalog: Catalog): CompiledView {
  const ordering = select.orderBy?.[0].term ?? select.limit ?? select.offset;
  if (ordering)
    sql.refuse(ordering, "a view has no order, so ORDER BY, LIMIT and OFFSET belong in the query that reads it");
  const plan = bindSelect(select, { sql, catalog, isView: true });
  const names = plan.fields.map((field) => foldName(field.name));
  const repeated = plan.fields.find((_, i) => names.indexOf(names[i]) !== i);
  if (repeated) sql.refuse(select, `the view would have two columns named ${repeated.name}; rename one with AS`);
  const maintained = asJoinAggregate(peelSteps(plan).base);
  return {
    plan,
    ...(maintained ?? sql.refuse(select, "a view must be one aggregate or GROUP BY over one SIMILARITY JOIN")),
  };
}

const compiled = new WeakMap<ViewEntry, CompiledView>();

/** The catalog holds a view as its SQL, which every release can read. */
export function compileView(view: ViewEntry, catalog: Catalog): CompiledView {
  if (!compiled.has(view)) {
    const sql = new SqlText(view.sql);
    compiled.set(view, bindView(parseSelect(new Tokens(sql)), sql, catalog));
  }
  return must(compiled.get(view), "a compiled view");
}

/** Reads the view from its stored groups. */
export function readView(view: ViewEntry, catalog: Catalog): Plan {
  const { plan, spec } = compileView(view, catalog);
  return withBase(plan, { kind: "view", view, spec, fields: peelSteps(plan).base.fields });
}
