import { fail } from "../../../shared/base/errors.ts";
import { headingOf } from "../../catalog/index.ts";
import type { Binding, StatementOf } from "../../sql/index.ts";
import type { WriteSet } from "../../storage/index.ts";

/** Returns what it did, in words. */
export function drop(statement: StatementOf<"drop">, { catalog, sql }: Binding, writes: WriteSet): string {
  const { name, what, ifExists, cascade } = statement;
  if (ifExists && !catalog.find(name.text)) return `there is no ${name.text} to drop`;
  const relation = catalog.get(name.text);
  if (relation.kind !== what)
    sql.refuse(name, `${name.text} is ${what === "view" ? "an array; use DROP ARRAY" : "a view; use DROP ARRAY VIEW"}`);
  const dependents = catalog.viewsOn(headingOf(relation).id);
  const names = dependents.map((view) => view.name);
  if (dependents.length > 0 && !cascade)
    fail("conflict", `${name.text} is read by ${names.join(", ")}; drop those first, or add CASCADE`);
  for (const view of dependents) writes.dropView(view);
  if (relation.kind === "view") writes.dropView(relation.view);
  else writes.dropArray(relation.array);
  writes.makeVersion();
  return `dropped ${[...names, name.text].join(", ")}`;
}
