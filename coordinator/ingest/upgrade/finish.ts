/** The second half of the upgrade from format 4: does what the marks of `restate.ts` ask. */

import { groupBy } from "../../../shared/base/collections.ts";
import { ArrayViewError, fail } from "../../../shared/base/errors.ts";
import { LIMITS } from "../../../shared/base/limits.ts";
import { countsOf } from "../../../shared/compute/aggregates/aggregator.ts";
import { columnAt, type Expression } from "../../../shared/compute/expressions/expression.ts";
import { canFail } from "../../../shared/compute/expressions/registry.ts";
import { sqlName } from "../../../shared/data/sql-names.ts";
import type { Catalog, ViewDefinition } from "../../catalog/index.ts";
import { Execution } from "../../query/index.ts";
import {
  aggregated,
  type CompiledView,
  nameOfComputed,
  rebindView,
  SqlText,
  type Term,
  withoutViews,
} from "../../sql/index.ts";
import type { Database, Write } from "../../storage/index.ts";
import { buildHidden, declare, reveal, successorsOf } from "../../views/index.ts";
import { edited, insertion, selectsIn } from "./edits.ts";
import { isRoundedInteger } from "./restate.ts";

/** Upgrades each family of marked views in a commit of its own, so that one that cannot be built holds up no other. */
export function finishUpgrade(database: Database): Promise<void> {
  return database.definitions.run("all", async () => {
    const failures: ArrayViewError[] = [];
    for (const family of familiesOf(database.context.catalog))
      await upgradeFamily(family, database).catch((error) => {
        if (!(error instanceof ArrayViewError) || error.code === "unavailable") throw error;
        failures.push(error);
      });
    if (failures.length > 0) fail(failures[0].code, failures.map(({ message }) => message).join("; "));
  });
}

/** The ids of the marked views. Two are of one family if one reads the other, or if a third reads both. */
function familiesOf(catalog: Catalog): Set<number>[] {
  let families: Set<number>[] = [];
  for (const view of catalog.namedViews.filter(({ upgrade }) => upgrade)) {
    const ids = [view, ...catalog.viewsOn(view.id)].map(({ id }) => id);
    const related = families.filter((family) => ids.some((id) => family.has(id)));
    const merged = new Set([...related.flatMap((family) => [...family]), ...ids]);
    families = [...families.filter((family) => !related.includes(family)), merged];
  }
  return families;
}

/** Mends what fails on the stored rows, and replaces the views that must be built again. */
async function upgradeFamily(family: ReadonlySet<number>, database: Database): Promise<void> {
  const { catalog, log } = database.context;
  const marked = catalog.namedViews.filter(({ id, upgrade }) => upgrade && family.has(id));
  const mended = new Map<number, CompiledView>();
  for (const view of marked) mended.set(view.id, await new Mender(view, database, mended).mend());
  const sqlOf = ({ id, sql }: ViewDefinition): string => mended.get(id)?.definition.sql ?? sql;
  const outdated = marked.filter((view) => view.upgrade === "build" || sqlOf(view) !== view.sql);
  const affected = new Set(outdated.flatMap((view) => [view, ...catalog.viewsOn(view.id)]));
  const replaced = catalog.namedViews.filter((view) => affected.has(view));

  const write: Write = (work) => database.write(work);
  const hidden = await write(async (transaction) => {
    for (const view of marked)
      if (!affected.has(view)) transaction.writes.record({ kind: "view", view: { ...view, upgrade: undefined } });
    const restated = replaced.map((view) => ({ ...view, sql: sqlOf(view) }));
    return declare({ views: successorsOf(restated, new Map(), transaction), replaced }, transaction);
  });
  if (replaced.length === 0) return;
  log.info(`the upgrade is building these views again: ${replaced.map(({ name }) => name).join(", ")}`);
  const rewritten = marked.filter((view) => sqlOf(view) !== view.sql);
  const notices = new Set(
    rewritten.map((view) => `the view ${view.name} failed on its stored rows, so it is now ${sqlOf(view)}`),
  );
  await buildHidden(hidden, { database, write }, () =>
    write(async (transaction) => reveal(hidden, transaction, notices)),
  );
  for (const notice of notices) log.warn(notice);
}

/** Finds which of a view's calls fail on the stored rows, by running its query with some of them in `TRY`. */
class Mender {
  constructor(
    private readonly view: ViewDefinition,
    private readonly database: Database,
    /** The views that come before this one, as they will be once mended. */
    private readonly mended: ReadonlyMap<number, CompiledView>,
  ) {}

  async mend(sql = this.view.sql): Promise<CompiledView> {
    const fallible: Term[] = [];
    const onceDoubles: Term[] = [];
    const asItIs = this.compile(sql, (term, expression) => {
      if (failsItself(term, expression)) fallible.push(term);
      if (isRoundedInteger(term, expression)) onceDoubles.push(term);
    });
    if (fallible.length === 0 || (await this.runs(sql))) return asItIs;
    // Arithmetic on a double did not overflow, so the old type may keep an answer that `TRY` would make NULL.
    if (sql === this.view.sql && onceDoubles.length > 0)
      return this.mend(withWrapped(sql, onceDoubles, "CAST(", " AS double)"));

    // Calls that are written alike go together, or an item of the select list would no longer be its term of GROUP BY.
    const spelling = ({ start, end }: Term): string => sql.slice(start, end).replace(/\s/g, "").toLowerCase();
    let wrapped = [...groupBy(fallible, spelling).values()];
    for (const alike of wrapped) {
      const others = wrapped.filter((each) => each !== alike);
      if (await this.runs(withTry(sql, others.flat()))) wrapped = others;
    }
    return this.compile(withTry(sql, wrapped.flat()));
  }

  private compile(sql: string, onTerm?: (term: Term, expression: Expression) => void): CompiledView {
    const { catalog, nextId } = this.database.context;
    return rebindView(this.view, { ...this.view, sql }, catalog, nextId, this.mended, { onTerm });
  }

  private runs(sql: string): Promise<boolean> {
    return this.database
      .readAll(async (reader) => {
        const rows = withoutViews(this.compile(sql).plan);
        for await (const _ of new Execution(reader, "auto").rows(aggregated(rows, [], countsOf(rows.fields), [])));
        return true;
      })
      .catch((error) => {
        if (error instanceof ArrayViewError && (error.code === "bad_input" || error.code === "bad_sql")) return false;
        throw error;
      });
  }
}

/** Whether the term can fail although its arguments do not. */
function failsItself(term: Term, expression: Expression): boolean {
  const name = term.kind === "call" ? term.name : undefined;
  if (name === "SUM") return expression.type !== "double";
  if (expression.kind !== "call" || (name === undefined && term.kind !== "cast")) return false;
  const args = expression.args.map((arg) => (arg.kind === "literal" ? arg : columnAt(0, arg.type)));
  return canFail(name === "WITHIN_SPHERE" ? expression : { ...expression, args });
}

function withTry(text: string, terms: readonly Term[]): string {
  return withWrapped(text, terms, "TRY(", ")");
}

/** `text` with each of `terms` between `open` and `close`, and with every column named as before. */
function withWrapped(text: string, terms: readonly Term[], open: string, close: string): string {
  const spans = [...new Map(terms.map((term) => [`${term.start} ${term.end}`, term])).values()];
  const wraps = spans.flatMap(({ start, end }) => [
    insertion(start, /\w/.test(text[start - 1]) ? ` ${open}` : open),
    insertion(end, close),
  ]);
  const unnamed = selectsIn(text).flatMap(({ items }) =>
    items.flatMap((item) => (item.kind === "term" && !item.alias ? item.term : [])),
  );
  const aliases = unnamed.flatMap((item) => {
    const name = nameOfComputed(item, new SqlText(text));
    const isEdited = spans.some(({ start, end }) => start >= item.start && end <= item.end);
    return isEdited && name.length <= LIMITS.nameLength ? insertion(item.end, ` AS ${sqlName(name)}`) : [];
  });
  return edited(text, [...wraps, ...aliases]);
}
