import { fail } from "../../../shared/base/errors.ts";
import { foldName } from "../../../shared/data/schema.ts";
import { headingOf } from "../../catalog/index.ts";
import { type Binding, dependentsOf, type StatementOf } from "../../sql/index.ts";
import type { WriteSet } from "../../storage/index.ts";
import { isTaken } from "./definitions.ts";

/** A view is stored as its SQL, so nothing that one names can be renamed. */
export function rename({ name, to }: StatementOf<"rename">, { catalog }: Binding, writes: WriteSet): string {
  const plain = catalog.plainViews.get(foldName(name.text));
  const id = plain ? undefined : headingOf(catalog.get(name.text)).id;
  const { names } = dependentsOf(name.text, catalog);
  if (names.length > 0)
    fail(
      "conflict",
      `${name.text} is read by ${names.join(", ")}; drop those first, and create them again for the new name`,
    );
  if (foldName(to.text) !== foldName(name.text)) isTaken({ name: to, ifNotExists: false }, catalog);
  if (id !== undefined) writes.record({ kind: "rename", id, name: to.text });
  if (plain) {
    writes.record({ kind: "plainView", name: name.text, view: null });
    writes.record({ kind: "plainView", name: to.text, view: { ...plain, name: to.text } });
  }
  writes.makeVersion();
  return `renamed ${name.text} to ${to.text}`;
}
