import { isDeepStrictEqual } from "node:util";
import { must } from "../../../shared/base/errors.ts";
import { BY_POSITION, type Layout, MOST_Z_COLUMNS } from "../../../shared/compute/layouts/layout.ts";
import { fieldsOf, indexOfName } from "../../../shared/data/schema.ts";
import { suggestion } from "../../catalog/index.ts";
import { alteredArray, type Binding, refuseRepeats, type SetLayout } from "../../sql/index.ts";
import type { Database, Outcome } from "../../storage/index.ts";
import { buildAll } from "../catch-up.ts";
import { takeSample } from "../workload/samples.ts";
import type { ArrayLayouts } from "./array-layouts.ts";
import { buildQdTree } from "./build-qd-tree.ts";
import { describeLayout } from "./describe.ts";
import type { Layouts } from "./layouts.ts";

/** Copies the array into the layout while batches and reads go on, and then switches to it in one commit. */
export async function setLayout(
  statement: SetLayout,
  binding: Binding,
  layouts: Layouts,
  database: Database,
  signal?: AbortSignal,
): Promise<Outcome> {
  const array = alteredArray(statement.name, binding, "only an array has a layout");
  const own = must(layouts.of(array.id), "an array's layouts");
  const layout = await bindLayout(statement, binding, own, database);
  const obstacle = layout && layout.kind !== "position" && layouts.obstacleFor(own.array, true);
  if (obstacle) binding.sql.refuse(statement.layout, obstacle, "limit");

  while (own.changing) await own.changing;
  // The next review takes the room again, if there is still none.
  if (own.current.isFreed) own.setWaiting(false);
  const changing = layout ? pin(own, layout, database, signal) : own.switchTo(own.current, false);
  own.changing = changing.catch(() => undefined).finally(() => (own.changing = undefined));
  const version = await changing.finally(() => own.changing);
  const now = describeLayout(own.current.layout, array);
  const message = layout
    ? `pinned the layout of ${array.name}: ${now}`
    : `the layout of ${array.name} is no longer pinned; it is ${now}`;
  return { version, message };
}

async function pin(own: ArrayLayouts, layout: Layout, database: Database, signal?: AbortSignal): Promise<number> {
  own.aimAt(isDeepStrictEqual(layout, own.current.layout) ? own.current.layout : layout);
  const copy = own.next ?? own.current;
  try {
    await database.readAll(({ transaction, catalog }) =>
      buildAll(copy, [...catalog.array(own.array.id).chunks.values()], transaction, signal),
    );
    return await own.switchTo(copy, true);
  } finally {
    own.aimAt(own.current.layout);
  }
}

/** Undefined for `AUTO`. */
async function bindLayout(
  { name, layout: term }: SetLayout,
  { sql }: Binding,
  own: ArrayLayouts,
  database: Database,
): Promise<Layout | undefined> {
  const fields = fieldsOf(own.array.schema);
  refuseRepeats(term.columns, sql);
  const names = fields.map((field) => field.name);
  const columns = term.columns.map((column) => {
    const hint = suggestion(column.text, names);
    const place = indexOfName(fields, column.text);
    return place >= 0 ? place : sql.refuse(column, `${name.text} has no column ${column.text}${hint}`);
  });
  switch (term.kind) {
    case "auto":
      return undefined;
    case "position":
      return BY_POSITION;
    case "sorted":
      if (columns.length > 1) sql.refuse(term, "SORTED BY takes one column; for several, write ZORDER");
      return { kind: "sorted", column: columns[0] };
    case "zorder":
      if (columns.length < 2 || columns.length > MOST_Z_COLUMNS)
        sql.refuse(term, `ZORDER takes 2 to ${MOST_Z_COLUMNS} columns; for one, write SORTED BY`);
      return { kind: "zorder", columns };
    case "qdtree": {
      const { few } = await database.readAll(({ transaction }) => takeSample(transaction, own.array.id));
      const root = buildQdTree(few, own.conditions);
      const why = `a Qd-tree is built from the latest queries of ${name.text}, and none has a comparison with a constant that would let it skip rows`;
      return root ? { kind: "qdtree", root } : sql.refuse(term, why, "conflict");
    }
  }
}
