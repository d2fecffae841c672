/**
 * The first half of the upgrade from data folder 4, PostgreSQL catalog 1 and backup 1, which needs no node.
 *
 * A view is stored as its SQL, and some SQL now has another meaning, or is refused. So each view is restated:
 *
 *   - A `DATE` literal becomes the `TIMESTAMP` that it was.
 *   - A join whose axes are in doubt gets an `OVER` of those that it had.
 *   - A view whose answer may have changed, and each view on it, is marked to be built again.
 *   - A view that might have a row which cannot be read is marked to be checked.
 *
 * `finish.ts` does what the marks ask. They are in the catalog, so an upgrade that is cut short goes on at the next
 * start.
 */
import { ArrayViewError, fail } from "../../../shared/base/errors.ts";
import type { Expression } from "../../../shared/compute/expressions/expression.ts";
import { indexOfName } from "../../../shared/data/schema.ts";
import { quoteName } from "../../../shared/data/sql-names.ts";
import { isInteger } from "../../../shared/data/types.ts";
import type { Catalog, Change, ViewDefinition } from "../../catalog/index.ts";
import { viewsUnder } from "../../query/index.ts";
import {
  type CompiledView,
  type Doubt,
  nameOfComputed,
  rebindView,
  SqlText,
  subtermsOf,
  type Term,
  type Token,
  Tokens,
} from "../../sql/index.ts";
import { declarationOf } from "../../views/index.ts";
import { type Edit, edited, insertion, selectsIn } from "./edits.ts";

const ALL_DIGITS = new Intl.NumberFormat("en", { useGrouping: false, maximumFractionDigits: 20 });

/** The changes that bring a catalog to the current format. */
export function upgradeOf(catalog: Catalog, nextId: () => number): Change[] {
  if (catalog.format !== undefined) return [];
  return restatedViews(catalog, nextId).flatMap(({ definition, stages, plan }): Change[] => {
    const old = catalog.views.get(definition.id)?.stages ?? [];
    if (definition.upgrade !== "build") return [{ kind: "view", view: { ...definition, stages: old } }];
    const orphans = catalog.indexes.filter(
      ({ relation, column }) => relation === definition.id && indexOfName(plan.fields, column) < 0,
    );
    // The nodes free the old stages when they are next reset, as the catalog no longer lists them.
    const drops = [...old, ...orphans.map(({ id }) => id)].map((id): Change => ({ kind: "drop", id }));
    return [...drops, ...stages.map(declarationOf), { kind: "view", view: definition }];
  });
}

/** For a catalog that is only read. */
export function upgradeInMemory(catalog: Catalog): void {
  let { idFloor } = catalog;
  const changes = upgradeOf(catalog, () => idFloor++);
  catalog.apply({ version: catalog.version, idFloor, changes });
}

/** All the catalog's views, each with its marks and with new stages. */
export function restatedViews(catalog: Catalog, nextId: () => number): CompiledView[] {
  const mustKeepColumns = new Set<number>();
  const restated = new Map<number, CompiledView>();
  for (const views = [...catalog.views.values()]; restated.size < views.length; ) {
    const view = withoutDates(views[restated.size]);
    try {
      const sql = mustKeepColumns.has(view.id) ? asItWasRead(view.sql) : view.sql;
      restated.set(view.id, restate(view, sql, catalog, nextId, restated));
    } catch (error) {
      if (!(error instanceof ArrayViewError)) throw error;
      const causes = viewsUnder(view, catalog).filter(({ id }) => !mustKeepColumns.has(id));
      if (causes.length === 0)
        fail(
          "conflict",
          `the view ${view.name} cannot be upgraded, so drop it with the earlier release: ${error.message}`,
        );
      for (const { id } of causes) mustKeepColumns.add(id);
      restated.clear();
    }
  }
  return [...restated.values()];
}

function restate(
  stored: ViewDefinition,
  sql: string,
  catalog: Catalog,
  nextId: () => number,
  earlier: ReadonlyMap<number, CompiledView>,
): CompiledView {
  const view = { ...stored, sql };
  const overs = new Map<number, Edit>();
  let hasChanged =
    sql !== stored.sql ||
    selectsIn(sql).some(({ distinct, groupBy }) => distinct && groupBy) ||
    view.reads.some(({ id }) => earlier.get(id)?.definition.upgrade === "build");
  const onDoubt = (doubt: Doubt): void => {
    if (doubt.kind === "axis or equality") overs.set(doubt.shape.end, insertion(doubt.shape.end, ` ${doubt.over}`));
  };
  const onTerm = (term: Term, expression: Expression): void => {
    hasChanged ||= mayHaveChanged(term, expression);
  };
  const { stages } = rebindView(view, view, catalog, nextId, earlier, { onDoubt, onTerm });
  const isChecked = stages.some(({ checked }) => checked);
  // A half-built view needs no mark, as the next writer drops it.
  const upgrade = view.building ? undefined : hasChanged ? "build" : isChecked ? "check" : undefined;
  return rebindView({ ...view, upgrade }, { ...view, sql: edited(sql, [...overs.values()]) }, catalog, nextId, earlier);
}

/** `ROUND(x, digits)` of an integer, which was a double in format 4. */
export function isRoundedInteger(term: Term, { type }: Expression): boolean {
  return term.kind === "call" && term.name === "ROUND" && subtermsOf(term).length === 2 && isInteger(type);
}

/** Whether format 4 may have given the term another type or value. */
function mayHaveChanged(term: Term, expression: Expression): boolean {
  const { type } = expression;
  const args = "args" in expression ? expression.args : [];
  if (term.kind === "cast") return isInteger(type) && args[0]?.type === "string";
  if (term.kind !== "call" && term.kind !== "case") return false;
  const name = term.kind === "call" ? term.name : "CASE";
  if (isRoundedInteger(term, expression)) return true;
  const hasLiteral = args.some((arg) => arg.kind === "literal" && arg.value !== null);
  if (type === "float" && (name === "ABS" || hasLiteral || expression.kind === "literal")) return true;
  // A long number in quotes was rounded where it stood in for a float or a double.
  const isLong = (each: Term): boolean => each.kind === "string" && /^[-+.\d]{8,}$/.test(each.text);
  return type !== "bool" && type !== "string" && type !== "timestamp" && subtermsOf(term).some(isLong);
}

/**
 * Rewrites the SQL of a view that no longer binds, or that such a view reads, so that it keeps its format 4 meaning.
 * It removes `DISTINCT` beside `GROUP BY`, so the grouping columns stay, and spells out integers such as '1.23457E+11'.
 */
function asItWasRead(sql: string): string {
  const all = tokensOf(sql);
  const distincts = selectsIn(sql)
    .filter(({ distinct, groupBy }) => distinct && groupBy)
    .map(({ start }) => all.findIndex((token) => token.start > start))
    .map((at) => ({ start: all[at].start, end: all[at + 1].start, text: "" }));
  const numbers = all
    .filter(({ kind, text }) => kind === "string" && /^-?[\d.]{5,}e\+?\d+$/i.test(text))
    .map(({ start, end, text }) => ({ start, end, text: `'${ALL_DIGITS.format(text as `${number}`)}'` }));
  return edited(sql, [...distincts, ...numbers]);
}

/** A column that is named by its text keeps its name. */
function withoutDates(view: ViewDefinition): ViewDefinition {
  const dates = tokensOf(view.sql)
    .filter(({ kind, text }, i, all) => kind === "word" && /^date$/i.test(text) && all[i + 1]?.kind === "string")
    .map(({ start, end }) => ({ start, end, text: "TIMESTAMP" }));
  const names = selectsIn(view.sql)
    .flatMap(({ items }) => items.flatMap((item) => (item.kind === "term" && !item.alias ? item.term : [])))
    .filter((term) => dates.some(({ start }) => term.start <= start && start < term.end))
    .map((term) => insertion(term.end, ` AS ${quoteName(nameOfComputed(term, new SqlText(view.sql)))}`));
  return { ...view, sql: edited(view.sql, [...dates, ...names]) };
}

function tokensOf(sql: string): Token[] {
  const tokens = new Tokens(new SqlText(sql));
  const all: Token[] = [];
  while (tokens.peek().kind !== "end") all.push(tokens.next());
  return all;
}
