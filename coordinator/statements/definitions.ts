import { fail } from "../../shared/errors.ts";
import { directorySchema } from "../batch/key-directory.ts";
import type { ArrayEntry, ViewEntry } from "../catalog/model.ts";
import { SETTINGS } from "../catalog/settings.ts";
import { bindArraySchema } from "../sql/bind/array-schema.ts";
import { type Binding, Scope } from "../sql/bind/scope.ts";
import { TermBinder } from "../sql/bind/terms.ts";
import { bindView } from "../sql/compile-view.ts";
import { suggestion } from "../sql/suggest.ts";
import type { CreateArray, CreateView, Drop, SetSetting } from "../sql/syntax.ts";
import type { Transaction } from "../transaction.ts";
import { computeView } from "../views/compute.ts";

// Each of these returns what it did, in words.

export function createArray(statement: CreateArray, { sql, catalog }: Binding, transaction: Transaction): string {
  const name = statement.name.text;
  const schema = bindArraySchema(statement, sql);
  if (isTaken(statement, catalog)) return `${name} exists already`;
  const { nextId } = transaction.job;
  const directory = schema.identity.kind === "key" ? nextId() : undefined;
  if (directory !== undefined)
    transaction.record({ kind: "array", array: { id: directory, schema: directorySchema(schema) } });
  transaction.record({ kind: "array", array: { id: nextId(), name, schema, directory } });
  transaction.isVisible = true;
  return `created the array ${name}`;
}

export async function createView(
  statement: CreateView,
  { sql, catalog }: Binding,
  transaction: Transaction,
): Promise<string> {
  const name = statement.name.text;
  const { arrays } = bindView(statement.select, sql, catalog);
  if (isTaken(statement, catalog)) return `${name} exists already`;
  const view = {
    id: transaction.job.nextId(),
    name,
    sql: sql.of(statement.select),
    arrays: [arrays[0].id, arrays[1].id],
  } as const;
  transaction.record({ kind: "view", view });
  await computeView(transaction.view({ ...view, chunks: new Map() }), transaction);
  transaction.isVisible = true;
  return `created the view ${name}`;
}

function isTaken({ name, ifNotExists }: CreateArray | CreateView, catalog: Binding["catalog"]): boolean {
  const existing = catalog.find(name.text);
  if (existing && !ifNotExists)
    fail("conflict", `there is already ${existing.kind === "array" ? "an array" : "a view"} named ${name.text}`);
  return existing !== undefined;
}

export function drop(
  { name, what, ifExists, cascade }: Drop,
  { catalog, sql }: Binding,
  transaction: Transaction,
): string {
  if (ifExists && !catalog.find(name.text)) return `there is no ${name.text} to drop`;
  const relation = catalog.get(name.text);
  if (relation.kind !== what)
    sql.refuse(name, `${name.text} is ${what === "view" ? "an array; use DROP ARRAY" : "a view; use DROP ARRAY VIEW"}`);
  const views = relation.kind === "view" ? [relation.view] : catalog.viewsOn(relation.array.id);
  if (relation.kind === "array" && views.length > 0 && !cascade) {
    fail(
      "conflict",
      `${name.text} is read by ${views.map((view) => view.name).join(", ")}; drop those first, or add CASCADE`,
    );
  }
  for (const view of views) dropView(view, transaction);
  if (relation.kind === "array") dropArray(relation.array, transaction);
  transaction.isVisible = true;
  return `dropped ${[...views.map((view) => view.name), ...(relation.kind === "array" ? [name.text] : [])].join(", ")}`;
}

function dropView({ id, chunks }: ViewEntry, transaction: Transaction): void {
  transaction.record({ kind: "drop", id });
  for (const { copy, checkpoint } of chunks.values()) {
    transaction.garbage.copies.push(copy);
    if (checkpoint !== undefined) transaction.garbage.checkpoints.push(checkpoint);
  }
}

function dropArray({ id, chunks, directory }: ArrayEntry, transaction: Transaction): void {
  const { catalog, workspaces } = transaction.context;
  transaction.record({ kind: "drop", id });
  workspaces.delete(id);
  for (const { runs } of chunks.values()) for (const run of runs) transaction.garbage.runs.push(run.id);
  if (directory !== undefined) dropArray(catalog.array(directory), transaction);
}

export function set({ name, value: term }: SetSetting, binding: Binding, transaction: Transaction): string {
  const { sql } = binding;
  const settings = Object.entries(SETTINGS.shape);
  const names = settings.map(([known]) => known);
  const [, allowed] =
    settings.find(([known]) => known === name.text) ??
    sql.refuse(
      name,
      `there is no setting ${name.text}${suggestion(name.text, names) || `; there are ${names.join(", ")}`}`,
    );
  const given = term.kind === "column" ? term.name.text : new TermBinder(binding, new Scope(sql)).bind(term);
  const value = typeof given === "string" ? given : given.kind === "literal" ? given.value : undefined;
  const checked = allowed.safeParse(typeof value === "string" ? value.toLowerCase() : value);
  if (!checked.success || value === undefined)
    return sql.refuse(
      term,
      `${name.text} cannot be ${sql.of(term)}: ${checked.error?.issues[0].message ?? "it is no constant"}`,
    );
  transaction.record({ kind: "setting", name: name.text, value: checked.data });
  return `${name.text} is now ${checked.data}`;
}
