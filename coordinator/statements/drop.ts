import { fail } from "../../shared/base/errors.ts";
import { headingOf } from "../catalog/catalog.ts";
import { dropArray, dropView } from "../catalog/drop.ts";
import type { Binding } from "../sql/bind/scope.ts";
import type { Drop } from "../sql/syntax.ts";
import type { Transaction } from "../transaction.ts";

/** Returns what it did, in words. */
export function drop(
  { name, what, ifExists, cascade }: Drop,
  { catalog, sql }: Binding,
  transaction: Transaction,
): string {
  if (ifExists && !catalog.find(name.text)) return `there is no ${name.text} to drop`;
  const relation = catalog.get(name.text);
  if (relation.kind !== what)
    sql.refuse(name, `${name.text} is ${what === "view" ? "an array; use DROP ARRAY" : "a view; use DROP ARRAY VIEW"}`);
  const dependents = catalog.viewsOn(headingOf(relation).id);
  const names = dependents.map((view) => view.name);
  if (dependents.length > 0 && !cascade)
    fail("conflict", `${name.text} is read by ${names.join(", ")}; drop those first, or add CASCADE`);
  for (const view of dependents) dropView(view, transaction);
  if (relation.kind === "view") dropView(relation.view, transaction);
  else dropArray(relation.array, transaction);
  transaction.isVisible = true;
  return `dropped ${[...names, name.text].join(", ")}`;
}
