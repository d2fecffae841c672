import { fail } from "../../../shared/base/errors.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { liveRowsOf } from "../../catalog/index.ts";
import { type Binding, dependentsOf, type StatementOf } from "../../sql/index.ts";
import type { WriteSet } from "../../storage/index.ts";

/** Returns what it did, in words. */
export function drop(
  { names, what, ifExists, ifEmpty, cascade }: StatementOf<"drop">,
  { catalog, sql }: Binding,
  writes: WriteSet,
): string {
  const named = new Set(names.map(({ text }) => foldName(text)));
  const dropped = new Map<string, string>();
  for (const name of names) {
    const isPlain = catalog.plainViews.has(foldName(name.text));
    if (ifExists && !isPlain && !catalog.find(name.text)) continue;
    if ((isPlain ? "view" : catalog.get(name.text).kind) !== what)
      sql.refuse(
        name,
        `${name.text} is ${what === "view" ? "an array; use DROP ARRAY" : "a view; use DROP ARRAY VIEW"}`,
      );
    if (ifEmpty && [...catalog.writable(name.text).chunks.values()].some(liveRowsOf))
      fail("conflict", `${name.text} has rows, so nothing was dropped`);
    const dependents = dependentsOf(name.text, catalog).names;
    const left = dependents.filter((each) => !named.has(foldName(each)));
    if (left.length > 0 && !cascade)
      fail("conflict", `${name.text} is read by ${left.join(", ")}; drop those first, or add CASCADE`);
    for (const each of [...dependents, name.text]) dropped.set(foldName(each), each);
  }
  if (dropped.size === 0) return `there is no ${names.map(({ text }) => text).join(" or ")} to drop`;
  for (const name of dropped.values()) {
    const relation = catalog.find(name);
    if (!relation) writes.record({ kind: "plainView", name, view: null });
    else if (relation.kind === "view") writes.dropView(relation.view);
    else writes.dropArray(relation.array);
  }
  writes.makeVersion();
  return `dropped ${[...dropped.values()].join(", ")}`;
}
